"""From a silhouette to the two finger valleys that fix the palm's position, turn and size.

Points are complex numbers, column + 1j * row. Hand geometry is stated in the palm's own frame,
where the valleys are at -0.5 and 0.5 and the imaginary axis runs toward the wrist.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from palmcore import _ext

# How far along the outline a notch is judged, in pixels; a hand of any size suits one of them.
_REACHES = (40, 28, 20, 14, 10, 7, 5)
_MAX_NOTCHES = 400
_MAX_POINTS = 40_000

_PALM = (np.linspace(-0.5, 0.5, 5) + 1j * np.linspace(0.2, 1.2, 5)[:, None]).ravel()
_SIDEWAYS = np.arange(0.5, 1.55, 0.05)
_PROBES = np.concatenate([_PALM, -_SIDEWAYS + 0.2j, _SIDEWAYS + 0.2j])

GOOD_FIT = 3.5
WORST_FIT = 12.0


@dataclass(frozen=True)
class Hand:
    """What a silhouette shows.

    Attributes
    ----------
    outline, notches : complex arrays
        The points of every outline, and the places that might be valleys.
    valleys : pair of complex, or None
        The index–middle and ring–little valleys, the left one first with the fingers up.
    misfit : float
        How unlike a hand the best pair's surroundings are: under `GOOD_FIT` for a plain case.
    """

    outline: NDArray[np.complex64]
    notches: NDArray[np.complex64]
    valleys: tuple[complex, complex] | None
    misfit: float

    def enlarged(self, factor: int) -> "Hand":
        """The same points in an image that was reduced by `factor` to give the silhouette."""
        offset = (factor - 1) * (0.5 + 0.5j)
        valleys = self.valleys and (
            self.valleys[0] * factor + offset,
            self.valleys[1] * factor + offset,
        )
        return Hand(
            self.outline * factor + offset, self.notches * factor + offset, valleys, self.misfit
        )


def find_hand(silhouette: NDArray[Any]) -> Hand:
    """Find the valleys in a bool mask, or in a map that is positive on the hand.

    The valleys should be 15 to 180 pixels apart.
    """
    if silhouette.dtype == bool:
        silhouette = silhouette - np.float32(0.5)
    field = np.ascontiguousarray(silhouette, np.float32)
    outline, notches = find_notches(field, _REACHES)
    tips = _as_complex(notches[:, :2])
    left, right, misfit = _rate_pairs(field, notches)
    valleys, least = None, float(misfit.min(initial=np.inf))
    if least < WORST_FIT:
        best = misfit.argmin()
        valleys = complex(tips[left[best]]), complex(tips[right[best]])
    return Hand(_as_complex(outline[:, :2]), tips, valleys, least)


def find_notches(
    field: NDArray[np.float32], reaches: Sequence[float]
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Outline rows (x, y, on frame) and notch rows (x, y, direction x and y, sharpness, reach)."""
    points = np.empty((_MAX_POINTS, 3), np.float32)
    ends = np.empty(_MAX_POINTS // 20, np.intp)
    ends = ends[: _ext.outline.trace(field, 20, np.zeros(field.shape, np.uint8), points, ends)]
    notches = np.empty((_MAX_NOTCHES, 6), np.float32)
    scratch = np.empty(_MAX_POINTS, np.float32)
    found = _ext.outline.notches(
        field, points, ends, np.array(reaches, np.float32), scratch, notches
    )
    return points[: ends.max(initial=0)], notches[:found]


def valley_near(field: NDArray[np.float32], place: complex, reach: float) -> complex | None:
    """The upward-opening notch nearest a place, if one is within half of `reach`."""
    notches = find_notches(field, [reach])[1]
    tips = _as_complex(notches[notches[:, 3] < -0.3, :2])
    distances = np.abs(tips - place)
    return complex(tips[distances.argmin()]) if (distances < reach / 2).any() else None


def _as_complex(pairs: NDArray[np.float32]) -> NDArray[np.complex64]:
    return np.ascontiguousarray(pairs).view(np.complex64)[:, 0]


def _excess(value: NDArray[Any], low: float, high: float, tolerance: float) -> NDArray[Any]:
    """The squared number of tolerances by which a value lies outside its usual range."""
    beyond: NDArray[Any] = np.maximum(np.maximum(low - value, value - high), 0) / tolerance
    return beyond * beyond


def _rate_pairs(
    field: NDArray[np.float32], notches: NDArray[np.float32]
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[Any]]:
    """Every pair of notches that could be the outer finger valleys, and its misfit."""
    tip, direction = _as_complex(notches[:, :2]), _as_complex(notches[:, 2:4])
    sharpness, reach = notches[:, 4], notches[:, 5]

    left, right = np.nonzero(reach[:, None] == reach)
    span = tip[right] - tip[left]
    up = -1j * span.conj()
    lean_left, lean_right = np.angle(-direction[left] * up), np.angle(-direction[right] * up)
    size = np.abs(span) / reach[left]
    possible = (size > 2.6) & (size < 4.8) & (np.abs(lean_left) < 1.3) & (np.abs(lean_right) < 1.3)
    left, right, span = left[possible], right[possible], span[possible, None]
    lean_left, lean_right = lean_left[possible], lean_right[possible]
    origin = (tip[left] + tip[right])[:, None] / 2

    # The gaps are narrow, and point away from the palm or fan out.
    misfit = _excess(lean_left, -0.65, 0.2, 0.2) + _excess(lean_right, -0.2, 0.65, 0.2)
    misfit += _excess(sharpness[left], 0.8, 1, 0.15) + _excess(sharpness[right], 0.8, 1, 0.15)

    # The middle–ring valley lies between them, unless a scanner's peg makes a wide notch of it.
    place = (tip - origin) / span
    aside, below = np.abs(place.real), place.imag
    lean = np.abs(np.angle(direction * 1j * span.conj()))
    alike = reach == reach[left, None]
    gap = alike & (sharpness > 0.85)
    as_middle = _excess(aside, 0, 0.07, 0.04) + _excess(below, -0.22, -0.05, 0.05)
    as_middle += _excess(lean, 0, 0.5, 0.2)
    peg = (aside < 0.35) & (np.abs(below + 0.05) < 0.3) & (sharpness < 0.85)
    as_middle = np.where(peg, np.minimum(as_middle, 1.5), as_middle)
    misfit += as_middle.min(axis=1, initial=5, where=reach * 10 > np.abs(span))

    # The only other valley is the thumb's, well below them.
    between = (aside > 0.2) & (aside < 0.38) & (np.abs(below + 0.2) < 0.4)
    beyond = (aside > 0.7) & (aside < 1.7) & (np.abs(below) < 0.55)
    misfit += 4 * (gap & (between | beyond) & (lean < 1)).any(axis=1)
    misfit += ~((np.abs(aside - 0.85) < 0.35) & (np.abs(below - 1) < 0.35)).any(axis=1)

    # Below them is a palm, about 1.9 times as wide as they are apart.
    probes = origin + span * _PROBES
    rows, columns = np.rint(probes.imag).astype(np.intp), np.rint(probes.real).astype(np.intp)
    seen = (rows >= 0) & (rows < field.shape[0]) & (columns >= 0) & (columns < field.shape[1])
    hand = seen & (field.take(rows * field.shape[1] + columns, mode="clip") > 0)
    palm = len(_PALM)
    misfit += _excess((seen & ~hand)[:, :palm].mean(axis=1), 0, 0.04, 0.08)
    misfit += _excess(seen[:, :palm].mean(axis=1), 0.75, 1, 0.1)
    sides = (len(span), 2, len(_SIDEWAYS))
    steps = np.logical_and.accumulate(hand[:, palm:].reshape(sides), axis=2).sum(axis=2)
    half_width = 0.475 + 0.05 * steps
    framed = steps == seen[:, palm:].reshape(sides).sum(axis=2)
    half_width = np.where(framed, np.maximum(half_width, 0.9), half_width)
    misfit += np.minimum(_excess(half_width, 0.82, 1.13, 0.06), 7).sum(axis=1)
    return left, right, misfit
