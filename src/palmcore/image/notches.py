"""Outlines, and the notches in them. Points are complex numbers, column + 1j * row."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from palmcore import _ext

# A hand has a few dozen notches; these bound the work on a silhouette that is mostly noise.
_MAX_NOTCHES = 400
_MAX_POINTS = 40_000
_SHORTEST_OUTLINE = 20


class Notches(NamedTuple):
    """Places where the outline bends into the silhouette, a row each.

    A row holds the tip's x and y, the unit vector out of the notch, the cosine of half its
    opening, and how far along the outline those were judged.
    """

    rows: NDArray[np.float32]

    @property
    def tip(self) -> NDArray[np.complex64]:
        return self.rows.view(np.complex64)[:, 0]


def find_notches(
    field: NDArray[np.float32], reaches: Sequence[float]
) -> tuple[NDArray[np.complex64], Notches]:
    """The outline points of `field > 0`, to a fraction of a pixel, and its notches."""
    points = np.empty((min(_MAX_POINTS, 4 * field.size), 3), np.float32)
    ends = np.empty(len(points) // _SHORTEST_OUTLINE, np.intp)
    seen = np.zeros(field.shape, np.uint8)
    ends = ends[: _ext.outline.trace(field, _SHORTEST_OUTLINE, seen, points, ends)]
    rows = np.empty((_MAX_NOTCHES, 6), np.float32)
    scratch = np.empty(len(points), np.float32)
    found = _ext.outline.notches(field, points, ends, np.array(reaches, np.float32), scratch, rows)
    outline = points[: ends[-1] if len(ends) else 0, :2].copy().view(np.complex64)[:, 0]
    return outline, Notches(rows[:found])
