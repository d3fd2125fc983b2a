"""Opening image files under palmcore's limit of size instead of Pillow's.

`PIL.Image.open` warns from 89 megapixels, and only a process-wide setting or filter stops it.
"""

import struct
from importlib import import_module
from typing import IO

from PIL import Image, UnidentifiedImageError

_PLUGINS = ("Jpeg", "Png", "Bmp", "Tiff", "WebP", "Ppm")


def identify(file: IO[bytes]) -> Image.Image:
    """The image with only its header read. Check its size, and then call `load`."""
    prefix = file.read(16)
    for plugin in _PLUGINS:
        import_module(f"PIL.{plugin}ImagePlugin")
        factory, accepts = Image.OPEN[plugin.upper()]
        if accepts and accepts(prefix) is True:
            file.seek(0)
            try:
                image = factory(file, "")
            except (SyntaxError, IndexError, TypeError, struct.error):
                break
            # Where Pillow would refuse, so do we: the host may have lowered its limit on purpose.
            if (limit := Image.MAX_IMAGE_PIXELS) and image.width * image.height > 2 * limit:
                raise Image.DecompressionBombError(f"it has more than {2 * limit:,} pixels")
            return image
    raise UnidentifiedImageError("it is not a readable JPEG, PNG, BMP, TIFF or WebP file")


def load(image: Image.Image) -> None:
    """Decode what `identify` gave."""
    # A TIFF warns again unless its memory is there already, in the size stored before any turn.
    if tags := getattr(image, "tag_v2", None):
        image.im = Image.new(image.mode, (tags[256], tags[257]), None).im
    image.load()
