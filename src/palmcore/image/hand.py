"""From a silhouette to the two finger valleys that fix the palm's position, turn and size.

Points are complex numbers, column + 1j * row. Hand geometry is stated in the palm's own frame,
where the valleys are at -0.5 and 0.5 and the imaginary axis runs toward the wrist.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from palmcore.image.notches import Notches, find_notches
from palmcore.image.window import window

# How far along the outline a notch is judged, in pixels; a hand of any size suits one of them.
_REACHES = (40, 28, 20, 14, 10, 7, 5)

_PALM = (np.linspace(-0.5, 0.5, 5) + 1j * np.linspace(0.2, 1.2, 5)[:, None]).ravel()
_SIDES = np.array([[-1], [1]]) * np.arange(0.5, 1.55, 0.05) + 0.3j
_PEG = (np.array([-0.12, 0, 0.12]) - np.array([[0.25j], [0.38j]])).ravel()
_BY_PEG = np.array([[-1], [1]]) * np.arange(0.18, 0.45, 0.05) - 0.15j
_ALONG_NOTCH = np.array([0.3, 0.55, 0.8])
_BESIDE_GAP = 0.25 + np.array([[-1j], [1j]]) * np.arange(0.05, 0.65, 0.08)
_ALONG_GAP = np.array([-0.12, 0.08, 0.16, 0.24])

WORST_FIT = 7.5


@dataclass(frozen=True)
class Hand:
    """What a silhouette shows.

    Attributes
    ----------
    outline, notches : complex arrays
        The points of every outline, and the places that might be valleys.
    valleys : pair of complex, or None
        The index–middle and ring–little valleys, the left one first with the fingers up.
    width : float or None
        The palm's width just below the fingers, if both its sides are in view.
    misfit : float
        How unlike a hand the best pair's surroundings are: under 3 for a plain case.
    """

    outline: NDArray[np.complex64]
    notches: NDArray[np.complex64]
    valleys: tuple[complex, complex] | None
    width: float | None
    misfit: float

    def enlarged(self, factor: int) -> "Hand":
        """The same points in an image that was reduced by `factor` to give the silhouette."""
        offset = (factor - 1) * (0.5 + 0.5j)
        valleys = self.valleys and (
            self.valleys[0] * factor + offset,
            self.valleys[1] * factor + offset,
        )
        outline, notches = self.outline * factor + offset, self.notches * factor + offset
        return Hand(outline, notches, valleys, self.width and self.width * factor, self.misfit)


def find_hand(silhouette: NDArray[Any]) -> Hand:
    """Find the valleys in a bool mask, or in a map that is positive on the hand.

    The valleys should be 15 to 180 pixels apart.
    """
    if silhouette.dtype == bool:
        silhouette = silhouette - np.float32(0.5)
    field = np.ascontiguousarray(silhouette, np.float32)
    outline, notches = find_notches(field, _REACHES)
    nothing = Hand(outline, notches.tip, None, None, np.inf)
    left, right = _pairs(notches)
    if not len(left):
        return nothing
    levels = _levels(field)
    misfit = _palm_misfit(field, notches, left, right)
    hopeful = misfit < WORST_FIT
    left, right = left[hopeful], right[hopeful]
    misfit = misfit[hopeful] + _finger_misfit(field, levels, notches, left, right)
    if not (misfit < WORST_FIT).any():
        return nothing
    best = misfit.argmin()
    first, second = complex(notches.tip[left[best]]), complex(notches.tip[right[best]])
    origin, span = (first + second) / 2, second - first
    total = float(misfit[best]) + _texture_misfit(field, levels, origin, span)
    if not total < WORST_FIT:
        return nothing
    width = _width(field, origin, span)
    return Hand(outline, notches.tip, (first, second), width, total)


def _excess(value: Any, low: float, high: float, tolerance: float) -> Any:
    """The squared number of tolerances by which a value lies outside its usual range."""
    beyond: NDArray[Any] = np.maximum(np.maximum(low - value, value - high), 0) / tolerance
    return beyond * beyond


def _pairs(notches: Notches) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The pairs of notches that open the same way and lie as far apart as their reach suits."""
    left, right = np.nonzero(notches.reach[:, None] == notches.reach)
    span = notches.tip[right] - notches.tip[left]
    size = np.abs(span) / notches.reach[left]
    possible = (size > 2.6) & (size < 4.8)
    for side in (left, right):
        possible &= np.abs(_lean(notches.direction[side], span)) < 1.3
    return left[possible], right[possible]


def _lean(direction: NDArray[np.complex64], span: NDArray[np.complex64]) -> NDArray[np.float32]:
    """A direction's angle, in radians clockwise, from the way that the fingers would point."""
    return np.angle(direction * 1j * span.conj())


def _levels(field: NDArray[np.float32]) -> tuple[float, float]:
    """The field's values on clear background and on skin."""
    ordered = np.sort(field[::6, ::6], axis=None)
    edge = int(np.searchsorted(ordered, 0))
    background, skin = float(ordered[edge // 5]), float(ordered[(edge + len(ordered) - 1) // 2])
    return background, max(skin, background + 1e-3)


def _finger_misfit(
    field: NDArray[np.float32],
    levels: tuple[float, float],
    notches: Notches,
    left: NDArray[np.intp],
    right: NDArray[np.intp],
) -> NDArray[Any]:
    """How badly the notches fit a hand whose outer finger valleys are each of these pairs."""

    def haze_at(points: NDArray[Any]) -> NDArray[Any]:
        """The median of each row of three, from 0 for clear background to 1 for skin."""
        values = np.sort(np.fmax(_sample(field, points), levels[0]))[:, 1]
        return np.asarray((values - levels[0]) / (levels[1] - levels[0]))

    tip, direction, sharpness, reach = notches
    span = (tip[right] - tip[left])[:, None]
    place = (tip - tip[left, None]) / span - 0.5
    aside, below, lean = np.abs(place.real), place.imag, _lean(direction, span)
    pair = np.arange(len(left))

    # The gaps are narrow, and point away from the palm or fan out.
    outward = np.stack([-lean[pair, left], lean[pair, right]])
    narrowness = sharpness[np.stack([left, right])]
    misfit = (_excess(outward, -0.2, 0.65, 0.2) + _excess(narrowness, 0.72, 1, 0.2)).sum(axis=0)

    # Clear background shows through them, as it does not at pegs, in shadows or in noise.
    haze = haze_at(tip[:, None] + (direction * reach)[:, None] * _ALONG_NOTCH)
    murk = np.minimum(_excess(haze, 0, 0.1, 0.1), 2)
    misfit += murk[left] + murk[right]

    # The middle–ring valley lies between them, unless a scanner's peg makes a wide notch of it.
    lean = np.abs(lean)
    as_middle = _excess(aside, 0, 0.07, 0.04) + _excess(below, -0.22, -0.05, 0.05)
    as_middle += _excess(lean, 0, 0.5, 0.2) + murk / 2
    origin = tip[left, None] + span / 2
    pegged = haze_at((origin + span * _PEG).reshape(-1, 3)).reshape(-1, 2).min(axis=1) < 0.65
    pegged &= (
        (_sample(field, origin[:, None] + span[:, None] * _BY_PEG) > 0).any(axis=2).all(axis=1)
    )
    as_middle = as_middle.min(axis=1, initial=5, where=reach * 10 > np.abs(span))
    misfit += np.where(pegged, np.minimum(as_middle, 1), as_middle)

    # The only other valley is the thumb's, well below them.
    gap = (reach >= reach[left, None]) & (sharpness > 0.5) & (lean < 1.4) & (haze < 0.15)
    beyond = (aside > 0.6) & (aside < 1.7) & (np.abs(below) < 0.55)
    between = (aside > 0.2) & (aside < 0.38) & (np.abs(below + 0.2) < 0.4) & (sharpness > 0.9)
    misfit += 4 * (gap & (beyond | between & ~pegged[:, None])).any(axis=1)
    misfit += ~((np.abs(aside - 0.85) < 0.35) & (np.abs(below - 1) < 0.35)).any(axis=1)
    return np.asarray(misfit)


def _palm_misfit(
    field: NDArray[np.float32], notches: Notches, left: NDArray[np.intp], right: NDArray[np.intp]
) -> NDArray[Any]:
    """How badly the silhouette below each of these pairs of notches fits a palm."""
    span = (notches.tip[right] - notches.tip[left])[:, None]
    origin = notches.tip[left, None] + span / 2

    # The palm is solid and in view.
    skin = np.sort(_sample(field, origin + span * _PALM), axis=1)
    seen = len(_PALM) - np.isnan(skin).sum(axis=1)
    misfit = _excess((skin <= 0).mean(axis=1), 0, 0.04, 0.08)
    misfit += _excess(seen / len(_PALM), 0.85, 1, 0.1)

    # It is about 1.9 times as wide as the valleys are apart, unless the frame cuts it.
    sides = _sample(field, origin[:, None] + span[:, None] * _SIDES)
    steps = np.logical_and.accumulate(sides > 0, axis=2).sum(axis=2)
    half_width = 0.475 + 0.05 * steps
    framed = steps == (~np.isnan(sides)).sum(axis=2)
    half_width = np.where(framed, np.maximum(half_width, 0.9), half_width)
    misfit += np.minimum(_excess(half_width, 0.77, 1.17, 0.06), 7).sum(axis=1)
    misfit += np.minimum(_excess(half_width.sum(axis=1), 1.7, 2.15, 0.15), 2)

    # Both gaps stand out from its own shading, as notches in noise do not.
    both = np.stack([left, right], axis=1)[:, :, None]
    gaps = notches.tip[both] + notches.direction[both] * np.abs(span[:, None]) * _ALONG_GAP
    profile = _sample(field, gaps)
    misfit += np.isnan(profile[..., 2]).sum(axis=1)
    web, floor = profile[..., 0], np.fmin.reduce(profile, axis=2, initial=0)
    pair = np.arange(len(left))
    dim, bright = skin[pair, seen // 4], skin[pair, seen * 3 // 4]
    depth = np.fmax(dim[:, None] - floor, 1e-3)
    misfit += _excess(np.fmax(depth.mean(axis=1) / (bright - dim + 1e-3), 0), 2.4, np.inf, 0.7)
    misfit += _excess(np.fmax((web - floor) / depth, 0), 0.5, np.inf, 0.15).sum(axis=1)

    # A finger runs along the outer side of each gap, unless the frame cuts it off.
    beside = notches.direction[both] * np.abs(span[:, None]) * _BESIDE_GAP
    misfit += 6 * (_sample(field, notches.tip[both] + beside) <= 0).all(axis=2).sum(axis=1)

    # The hand is most of the silhouette, not a detail of it.
    area = 4 * np.count_nonzero(field[::2, ::2] > 0) / np.abs(span[:, 0]) ** 2
    return np.asarray(misfit + _excess(np.log(area + 1), 0, 2.7, 0.4))


def _texture_misfit(
    field: NDArray[np.float32], levels: tuple[float, float], origin: complex, span: complex
) -> float:
    """How unlike smooth skin with crisp edges a palm is. Geometry alone finds hands in clouds."""
    palm = window(field, origin + 0.7j * span, span / 31, 32)
    centre = palm[4:-4, 4:-4]
    around = (palm[:-8, 4:-4] + palm[8:, 4:-4] + palm[4:-4, 8:] + palm[4:-4, :-8]) / 4
    differences = np.abs(centre - around)
    differences, skin = differences[differences >= 0], np.sort(palm[palm == palm])
    if not len(differences):
        return np.inf
    steps = []
    for side in (-0.5, 0.5):
        near = window(field, origin + span * (side - 0.05j), span / 30, 13)
        slopes = np.hypot(near[2:, 1:-1] - near[:-2, 1:-1], near[1:-1, 2:] - near[1:-1, :-2])
        slopes = np.sort(np.fmax(slopes, 0), axis=None)
        steps.append(slopes[-12])
    crispness = min(steps) / (differences.mean() + 1e-6)
    shading = (skin[-len(skin) // 20] - skin[len(skin) // 20]) / (levels[1] - levels[0])
    holes = np.searchsorted(skin, 0) / len(skin)
    return float(
        _excess(crispness, 7, np.inf, 1.6)
        + min(_excess(shading, 0, 0.55, 0.15), 3)
        + min(_excess(holes, 0, 0.02, 0.03), 3)
    )


def _width(field: NDArray[np.float32], origin: complex, span: complex) -> float | None:
    across = np.arange(0.5, 1.3, 0.02)
    values = _sample(field, origin + span * (np.array([[-1], [1]]) * across + 0.3j))
    edges = (values > 0).argmin(axis=1)
    if not (values[[0, 1], edges] <= 0).all():
        return None
    return float(across[edges].sum() - 0.02) * abs(span)


def _sample(field: NDArray[np.float32], points: NDArray[Any]) -> NDArray[np.float32]:
    """The nearest values, and NaN beyond the frame."""
    rows, columns = np.rint(points.imag).astype(np.intp), np.rint(points.real).astype(np.intp)
    seen = (rows >= 0) & (rows < field.shape[0]) & (columns >= 0) & (columns < field.shape[1])
    return np.where(seen, field.take(rows * field.shape[1] + columns, mode="clip"), np.nan)
