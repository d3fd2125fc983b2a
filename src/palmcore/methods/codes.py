"""Competitive Code (Kong and Zhang, 2004) and Ordinal Code (Sun, Tan, Wang and Li, 2005).

Both keep three bits a point and count the bits that agree at the best shift of the whole palm.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft

from palmcore.errors import PalmcoreError
from palmcore.image._stack import as_images
from palmcore.matching.dice import DiceIndex

Code = NDArray[np.bool_]
Spectra = NDArray[Any]

_RADIUS = 17
_PADDED = (128 + 2 * _RADIUS,) * 2
_REACH = 4  # in code points, which are two pixels apart
_SHIFTS = np.array(list(product(range(-_REACH, _REACH + 1), repeat=2)))

# The probe's points: every fourth pixel, and far enough in that no shift loses any.
_SAMPLED = np.zeros((64, 64), bool)
_SAMPLED[_REACH:-_REACH:2, _REACH:-_REACH:2] = True


def competitive_code(crop: ArrayLike, sigma: float = 4.0, wavelength: float = 11.0) -> Code:
    """Which of six even Gabor filters finds the darkest line in a 128×128 region.

    The result has shape (3, 64, 64). Two directions differ in as many bits as they are steps apart.
    """
    winner = _responses(crop, _gabors(sigma, wavelength)).argmin(axis=0)
    return np.array([(winner > bit) & (winner < bit + 4) for bit in range(3)])


def ordinal_code(crop: ArrayLike, length: float = 5.0, width: float = 1.7) -> Code:
    """Which of two crossed Gaussian bars is brighter, at three turns, in a 128×128 region.

    The result has shape (3, 64, 64).
    """
    return _responses(crop, _bars(length, width)) > 0


def code_agreement(probes: Sequence[Code], references: Sequence[Code]) -> NDArray[np.float64]:
    """The share of agreeing bits at the best shift within 8 pixels, as (probes, references)."""
    scores = np.empty((len(probes), len(references)))
    if not scores.size:
        return scores
    index = DiceIndex([_with_complement(code, True) for code in references], _SHIFTS)
    for row, probe in zip(scores, probes, strict=True):
        row[:] = index.scores(_with_complement(probe, _SAMPLED))
    # Every image has one set bit for each bit of its code, so Dice is a multiple of agreement.
    return scores * (1 + _SAMPLED.size / int(_SAMPLED.sum())) / 2


def _with_complement(code: Code, kept: Code | bool) -> Code:
    return (np.concatenate([code, ~code]) & kept).reshape(-1, 64)


def _axes() -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each filter pixel's distance along and across lines at six angles."""
    y, x = np.mgrid[-_RADIUS : _RADIUS + 1, -_RADIUS : _RADIUS + 1]
    turned = (x - 1j * y) * np.exp(-1j * np.pi * np.arange(6) / 6)[:, None, None]
    return turned.real, turned.imag


@lru_cache(maxsize=8)
def _gabors(sigma: float, wavelength: float) -> Spectra:
    along, across = _axes()
    envelope = np.exp(-(along**2 + across**2) / (2 * sigma**2))
    wave = np.cos(2 * np.pi * across / wavelength)
    wave -= np.average(wave, axis=(1, 2), weights=envelope, keepdims=True)
    return fft.rfft2((envelope * wave).astype(np.float32), _PADDED)


@lru_cache(maxsize=8)
def _bars(length: float, width: float) -> Spectra:
    along, across = _axes()
    bars = np.exp(-((along / length) ** 2 + (across / width) ** 2) / 2)
    return fft.rfft2((bars[:3] - bars[3:]).astype(np.float32), _PADDED)


def _responses(crop: ArrayLike, filters: Spectra) -> NDArray[np.float32]:
    image = as_images(crop)
    if image.shape != (128, 128):
        raise PalmcoreError(f"a palm region must be 128×128, not of shape {image.shape}")
    padded = np.pad(image - image.mean(), _RADIUS, mode="reflect")
    # Only every second row is kept, so only those take the second pass.
    columns = fft.ifft(fft.rfft2(padded) * filters, axis=1, overwrite_x=True)[:, 2 * _RADIUS :: 2]
    return np.asarray(fft.irfft(columns)[..., 2 * _RADIUS :: 2], np.float32)
