"""From images to templates."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from palmcore._parallel import count_workers, ordered_map
from palmcore.errors import CaptureError, PalmcoreError, attempt
from palmcore.image.linecode import line_code
from palmcore.image.region import find_regions, resize_crop
from palmcore.io.images import ImageSource, open_image
from palmcore.template import Template, build_template, check_band_names

Capture: TypeAlias = ImageSource | Mapping[str, ImageSource]

# A JPEG is decoded at reduced size down to this many pixels on its shorter side, which leaves
# 128 for a palm whose hand is a third of that side long.
_ENOUGH_PIXELS = 1200


def extract(
    source: Capture, *, cropped: bool = False, valleys: ArrayLike | None = None
) -> Template:
    """Make a template from an image of a hand.

    Parameters
    ----------
    source : path, bytes, PIL image, array, or a mapping from band names to those
        One open hand on a plain background. Several bands must be registered: the same view,
        at the same size.
    cropped : bool
        The image is already a palm region, of any size from 48 pixels a side.
    valleys : array-like (2, 2), optional
        The two finger valleys from your own detector: see `palmcore.image.find_region`.

    Raises
    ------
    CaptureError
        If the image is unreadable or shows no usable palm. Its message says what to change.

    Examples
    --------
    >>> import palmcore.synthetic
    >>> extract(palmcore.synthetic.hand(0).image).kind
    'image'
    """
    codes, refusals = {}, []
    for band, region in palm_regions(source, cropped, valleys).items():
        try:
            codes[band] = line_code(*region)
        except CaptureError as refusal:
            refusals.append(refusal)
    if not codes:
        raise refusals[0]
    return build_template("image", codes)


def extract_many(
    sources: Iterable[Capture], *, cropped: bool = False, workers: int = 1
) -> Iterator[Template | PalmcoreError]:
    """Extract from each source in order, lazily. A bad one yields its error and the rest go on.

    `workers` is the number of threads, or -1 for every core.
    """
    if isinstance(sources, str | bytes | Mapping):
        raise PalmcoreError("extract_many takes a list of captures; use extract for one")

    return ordered_map(partial(attempt, extract, cropped=cropped), sources, count_workers(workers))


def palm_regions(
    source: Capture, cropped: bool, valleys: ArrayLike | None = None
) -> dict[str, tuple[NDArray[np.float32], NDArray[np.bool_] | None]]:
    """Each band's crop, and its mask unless it came cropped."""
    if cropped and valleys is not None:
        raise PalmcoreError("a cropped palm has no valleys: pass `cropped` or `valleys`, not both")
    bands = open_bands(source, _ENOUGH_PIXELS if valleys is None else None)
    if cropped:
        return {band: (resize_crop(image), None) for band, image in bands.items()}
    regions = find_regions(list(bands.values()), valleys)
    return {band: (each.crop, each.mask) for band, each in zip(bands, regions, strict=True)}


def open_bands(source: Capture, enough: int | None = None) -> dict[str, Image.Image]:
    """Each band's image, sorted by name. One unnamed image may be reduced as by `open_image`."""
    if not isinstance(source, Mapping):
        return {"": open_image(source, enough)}
    check_band_names(list(source))
    # Reduced decoding would make registered bands differ in size unless all were JPEGs.
    bands = {band: open_image(source[band]) for band in sorted(source)}
    if len({image.size for image in bands.values()}) > 1:
        sizes = ", ".join(f"{band!r} is {im.width}×{im.height}" for band, im in bands.items())
        raise CaptureError("band-sizes", f"a capture's bands must be the same size, but {sizes}")
    return bands
