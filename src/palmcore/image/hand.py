"""From a silhouette to the two finger valleys that fix the palm's position, turn and size.

Points are complex numbers, column + 1j * row. Hand geometry is stated in the palm's own frame,
where the valleys are at -0.5 and 0.5 and the imaginary axis runs toward the wrist.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from palmcore import _ext
from palmcore.errors import PalmcoreError
from palmcore.image.notches import find_notches
from palmcore.image.window import line, window

# How far along the outline a notch is judged, in pixels; a hand of any size suits one of them.
_REACHES = (40, 28, 20, 14, 10, 7, 5)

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
    if silhouette.ndim != 2 or not silhouette.size:
        raise PalmcoreError(f"a silhouette is (rows, columns), not of shape {silhouette.shape}")
    if silhouette.dtype == bool:
        silhouette = silhouette - np.float32(0.5)
    field = np.ascontiguousarray(silhouette, np.float32)
    outline, notches = find_notches(field, _REACHES)
    nothing = Hand(outline, notches.tip, None, None, np.inf)
    levels = _levels(field)
    area = 4 * int(np.count_nonzero(field[::2, ::2] > 0))
    misfit, left, right = _ext.valleys.best_pair(field, notches.rows, *levels, area, WORST_FIT)
    if misfit >= WORST_FIT:
        return nothing
    first, second = complex(notches.tip[left]), complex(notches.tip[right])
    origin, span = (first + second) / 2, second - first
    total = misfit + _texture_misfit(field, levels, origin, span)
    if not total < WORST_FIT:
        return nothing
    width = _width(field, origin, span)
    return Hand(outline, notches.tip, (first, second), width, total)


def _levels(field: NDArray[np.float32]) -> tuple[float, float]:
    """The field's values on clear background and on skin."""
    ordered = np.sort(field[::6, ::6], axis=None)
    edge = int(np.searchsorted(ordered, 0))
    background, skin = float(ordered[edge // 5]), float(ordered[(edge + len(ordered) - 1) // 2])
    return background, max(skin, background + 1e-3)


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
        (max(7 - crispness, 0) / 1.6) ** 2
        + min((max(shading - 0.55, 0) / 0.15) ** 2, 3)
        + min((max(holes - 0.02, 0) / 0.03) ** 2, 3)
    )


def _width(field: NDArray[np.float32], origin: complex, span: complex) -> float | None:
    steps = 0
    for side in (-1, 1):
        values = line(field, origin + span * (side / 2 + 0.3j), side * span / 50, 40)
        edge = int((values > 0).argmin())
        if not values[edge] <= 0:
            return None
        steps += edge
    return (0.98 + steps / 50) * abs(span)
