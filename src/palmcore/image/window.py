"""Sampling turned and scaled squares. Points are complex numbers, column + 1j * row."""

import numpy as np
from numpy.typing import NDArray

from palmcore import _ext

Pixels = NDArray[np.float32 | np.uint8]


def window(
    values: Pixels, centre: complex, step: complex, size: int, taps: int = 1
) -> NDArray[np.float32]:
    """A square of `size` pixels whose columns are `step` apart; NaN beyond the frame.

    Each pixel is the mean of `taps` by `taps` bilinear samples.
    """
    first = centre - step * (size - 1) * (0.5 + 0.5j)
    out = np.empty((size, size), np.float32)
    _ext.warp.sample(values, first.real, first.imag, step.real, step.imag, taps, out)
    return out


def line(
    values: NDArray[np.float32], first: complex, step: complex, count: int
) -> NDArray[np.float32]:
    """`count` bilinear samples, `step` apart; NaN beyond the frame."""
    out = np.empty((1, count), np.float32)
    _ext.warp.sample(values, first.real, first.imag, step.real, step.imag, 1, out)
    return out.ravel()
