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

# A frequency is a pattern's if it has 4 times the power of the 150th strongest. A pattern under 2%
# of the power is left alone, and one that leaves under 35% has drowned the palm.
_CEILING, _STRONG = 4, 150
_NEGLIGIBLE, _LEAST_KEPT = 0.02, 0.35

# Each frequency of the half-plane spectrum: its cycles across the code, and how many it stands for.
_RING = np.rint(64 * np.hypot(np.fft.fftfreq(64)[:, None], np.fft.rfftfreq(64))).astype(int).ravel()
_COPIES = np.array([1, *[2] * 31, 1], np.float32)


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
    darkest, lightest = float(pixels.min()), float(pixels.max())
    if not -1e30 < darkest <= lightest < 1e30:
        raise CaptureError("not-finite", "the crop holds NaN or infinity; replace those values")
    levels, contrast = np.empty((64, 64), np.int8), np.empty((64, 64), np.float32)
    _ext.linecode.encode(pixels, valid.view(np.uint8), darkest, lightest, levels, contrast)
    valid = levels != INVALID
    strengths = np.sort(contrast[valid])
    if len(strengths) < _LEAST_COVERAGE * levels.size:
        raise CaptureError(
            "featureless",
            f"only {valid.mean():.0%} of the palm region shows any lines; "
            "show the whole palm, and avoid glare and darkness",
        )
    levels, power, removed = _without_stripes(levels, valid)
    by_wavelength = np.bincount(_RING, (power * _COPIES).ravel())
    total = float(by_wavelength.sum())
    # Curved stripes point every way, but still share one wavelength.
    curved = (by_wavelength[3:-3] - (by_wavelength[:-6] + by_wavelength[6:]) / 2).max() / total
    measures = Measures(
        coverage=len(strengths) / levels.size,
        redundancy=len(strengths) * float((power * power * _COPIES).sum()) / total**2 / 2,
        structure=float(by_wavelength[:13].sum()) / total,
        pattern=removed + 9 * max(float(curved) - 0.033, 0),
        contrast=float(strengths[len(strengths) // 2]),
    )
    if measures.redundancy > _MOST_REDUNDANCY:
        raise _patterned()
    if measures.structure < _LEAST_STRUCTURE:
        raise CaptureError(
            "featureless", "the palm region shows noise instead of a palm's lines; use more light"
        )
    return LineCode(levels, measures)


def _without_stripes(
    levels: NDArray[np.int8], valid: NDArray[np.bool_]
) -> tuple[NDArray[np.int8], NDArray[np.floating], float]:
    """The code without its sharp spectral peaks, its power spectrum, and the share removed.

    Sensor interference, flicker and JPEG blocks hide faint lines, and are alike on every palm.
    """
    spectrum = np.fft.rfft2((levels * valid).astype(np.float32))
    power = spectrum.real**2 + spectrum.imag**2
    total = float(power.sum())
    ceiling = _CEILING * float(np.partition(power, -_STRONG, axis=None)[-_STRONG])
    if float(np.maximum(power - ceiling, 0).sum()) < _NEGLIGIBLE * total:
        return levels, power, 0.0
    gain = np.minimum(ceiling / (power + 1e-3), 1)
    kept = power * gain * gain
    if not kept.sum() > _LEAST_KEPT * total:
        raise _patterned()
    cleaned = np.fft.irfft2(spectrum * gain) * (total / kept.sum()) ** 0.5
    levels = np.where(valid, np.rint(cleaned).clip(-7, 7), INVALID).astype(np.int8)
    # A blurred palm loses some of its longest waves here, which are no pattern.
    return levels, kept, float((power - kept).ravel()[_RING > 8].sum()) / total


def _patterned() -> CaptureError:
    return CaptureError(
        "patterned",
        "the palm region shows a regular pattern or smooth shading instead of a palm's lines; "
        "focus on a bare palm, under steady light",
    )
