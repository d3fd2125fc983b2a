"""The line code, which serves creases and veins alike."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from palmcore import _ext
from palmcore.errors import CaptureError, PalmcoreError
from palmcore.quality import Measures

INVALID = -8

_LEAST_COVERAGE = 0.25
_MOST_REDUNDANCY = 20
_LEAST_STRUCTURE = 0.13

_FREQUENCY = np.hypot(np.fft.fftfreq(64)[:, None], np.fft.rfftfreq(64))
# The half-plane spectrum stands for each frequency twice, but for its first and last columns.
_COPIES = np.broadcast_to(np.r_[1, [2] * 31, 1], _FREQUENCY.shape).astype(np.float32)
_COARSE = _COPIES * (_FREQUENCY < 0.2)


class LineCode(NamedTuple):
    """(64, 64) levels from -7 (a dark line) to 7, with -8 where not valid, and their measures."""

    levels: NDArray[np.int8]
    measures: Measures


def line_code(crop: ArrayLike, mask: ArrayLike | None = None) -> LineCode:
    """Code a palm region, whatever its brightness and contrast.

    Parameters
    ----------
    crop : array (128, 128)
        Grey levels, with black at 0.
    mask : bool array (128, 128), optional
        True where the crop shows the palm.

    Raises
    ------
    CaptureError
        If the crop is flat, only noise, or a regular pattern.
    """
    pixels = np.ascontiguousarray(crop, np.float32)
    valid = np.ones(pixels.shape, bool) if mask is None else np.ascontiguousarray(mask, bool)
    if not pixels.shape == valid.shape == (128, 128):
        raise PalmcoreError(f"crop and mask must be 128×128, not {pixels.shape} and {valid.shape}")
    if not np.abs(pixels).max() < 1e30:
        raise CaptureError("not-finite", "the crop holds NaN or infinity; replace those values")
    levels, contrast = np.empty((64, 64), np.int8), np.empty((64, 64), np.float32)
    _ext.linecode.encode(pixels, valid.view(np.uint8), levels, contrast)
    return LineCode(levels, _checked(_measure(levels, contrast)))


def _measure(levels: NDArray[np.int8], contrast: NDArray[np.float32]) -> Measures:
    valid = levels != INVALID
    strengths = np.sort(contrast[valid])
    spectrum = np.fft.rfft2((levels * valid).astype(np.float32))
    power = spectrum.real**2 + spectrum.imag**2
    total = float((power * _COPIES).sum())
    if not total:
        return Measures(0, 1, 0, 0)
    return Measures(
        coverage=len(strengths) / levels.size,
        redundancy=len(strengths) * float((power * power * _COPIES).sum()) / total**2 / 2,
        structure=float((power * _COARSE).sum()) / total,
        contrast=float(strengths[len(strengths) // 2]),
    )


def _checked(measures: Measures) -> Measures:
    if measures.coverage < _LEAST_COVERAGE:
        raise CaptureError(
            "featureless",
            f"only {measures.coverage:.0%} of the palm region shows any lines; "
            "show the whole palm, and avoid glare and darkness",
        )
    if measures.redundancy > _MOST_REDUNDANCY:
        raise CaptureError(
            "patterned",
            "the palm region shows a regular pattern or smooth shading instead of a palm's lines; "
            "focus on a bare palm, under steady light",
        )
    if measures.structure < _LEAST_STRUCTURE:
        raise CaptureError(
            "featureless", "the palm region shows noise instead of a palm's lines; use more light"
        )
    return measures
