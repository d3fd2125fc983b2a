"""Input checks for the transforms that take one grey image or a stack of them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from palmcore.errors import PalmcoreError

MAX_SIDE = 8192
MAX_VALUE = 1e30  # leaves room for sums in float32


def as_images(image: ArrayLike) -> NDArray[np.float32]:
    """Contiguous float32 of shape (rows, columns) or (images, rows, columns)."""
    try:
        array = np.asarray(image)
    except ValueError as error:
        raise PalmcoreError(f"the images of a stack must have one shape: {error}") from error
    if array.dtype.kind not in "buif":
        raise PalmcoreError(f"an image must hold real numbers, not {array.dtype}")
    if array.ndim not in (2, 3) or 0 in array.shape[-2:]:
        raise PalmcoreError(
            f"expected a grey image (rows, columns) or a stack of them, not shape {array.shape}"
        )
    if array.ndim == 3 and array.shape[2] in (3, 4) and array.shape[1] > 16:
        raise PalmcoreError(f"shape {array.shape} looks like a colour image: pass one band")
    if max(array.shape[-2:]) > MAX_SIDE:
        raise PalmcoreError(f"shape {array.shape} is over the limit of {MAX_SIDE} pixels a side")
    if array.dtype.kind == "f" and array.size:
        for extreme in (float(array.min()), float(array.max())):
            if not abs(extreme) <= MAX_VALUE:
                raise PalmcoreError(
                    f"an image's values must be finite and within ±{MAX_VALUE}, not {extreme}"
                )
    return np.ascontiguousarray(array, dtype=np.float32)
