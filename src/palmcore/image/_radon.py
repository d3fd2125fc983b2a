"""The Radon transform."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from palmcore import _ext
from palmcore.errors import PalmcoreError
from palmcore.image._stack import as_images

_SAMPLES_A_CALL = 1 << 28  # Returning to Python this often lets a long stack be interrupted.


def radon(image: ArrayLike, angles: ArrayLike | None = None) -> NDArray[np.float32]:
    """Sum an image along parallel rays at each angle.

    The result is that of scikit-image's ``radon(circle=False, preserve_range=True)``, to float32
    rounding. Angles that differ only by quarter turns and mirroring share their work, so evenly
    spaced ones are up to four times as fast as arbitrary ones.

    Parameters
    ----------
    image : array of shape (rows, columns) or (images, rows, columns)
        It turns about the pixel ``(rows // 2, columns // 2)`` and is 0 outside.
    angles : array of shape (angles,), optional
        In degrees; 0 sums each column. The default is 0, 1, ... 179.

    Returns
    -------
    float32 array of shape (bins, angles) or (images, bins, angles)
        There are ``ceil(sqrt(2) * max(rows, columns))`` bins, one pixel apart.

    Examples
    --------
    >>> radon([[1, 2], [3, 4]], [0])[:, 0].tolist()
    [4.0, 6.0, 0.0]
    """
    images = as_images(image)
    degrees = _as_angles(np.arange(180) if angles is None else angles)
    bins = _ext.radon.bins(*images.shape[-2:])
    stack = images.reshape(-1, *images.shape[-2:])
    sinograms = np.empty((len(stack), len(degrees), bins), np.float32)
    step = 1 + _SAMPLES_A_CALL // (bins * bins * len(degrees) + 1)
    for start in range(0, len(stack), step):
        _ext.radon.project(stack[start : start + step], degrees, sinograms[start : start + step])
    return sinograms.reshape(*images.shape[:-2], len(degrees), bins).swapaxes(-1, -2)


def _as_angles(angles: ArrayLike) -> NDArray[np.float64]:
    try:
        degrees = np.ascontiguousarray(angles, dtype=np.float64)
        if degrees.ndim == 1 and np.isfinite(degrees).all():
            return degrees
    except (TypeError, ValueError):
        pass
    raise PalmcoreError(f"angles must be a list of finite numbers of degrees, not {angles!r}")
