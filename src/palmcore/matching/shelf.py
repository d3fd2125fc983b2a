"""A run of templates of one layout, as the kernels read them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from palmcore import _ext
from palmcore.matching.pairs import shape_of, shared_bands
from palmcore.matching.shape import shape_scores
from palmcore.template import SHAPE_BYTES, Layout, Template

# Few enough that growing one is quick and that a search stays interruptible, and enough that
# preparing the probe for each costs little.
SHELF_ROWS = 65536
# The shortlist kernel takes sketches of 96 bytes, in groups of 128 rows.
_GROUP, _SKETCH_BYTES = 128, 96


class Shelf:
    """Templates' bytes, one to a slot, and the row that each has in the whole set."""

    def __init__(self, layout: Layout, room: int) -> None:
        self.layout = layout
        self.count = 0
        self.rows = np.empty(0, np.intp)
        self._data = np.empty((0, layout.size), np.uint8)
        self._sketches = dict.fromkeys(layout.bands, np.empty((0, _SKETCH_BYTES, _GROUP), np.uint8))
        self._make_room(room)

    def _make_room(self, room: int) -> None:
        self._data, self.rows = grown(self._data, room), grown(self.rows, room)
        groups = -(-room // _GROUP)
        self._sketches = {band: grown(old, groups) for band, old in self._sketches.items()}

    def append(self, templates: list[bytes], rows: list[int]) -> None:
        start, end = self.count, self.count + len(rows)
        if end > len(self.rows):
            self._make_room(min(max(end, 2 * start), SHELF_ROWS))
        self._data[start:end].reshape(-1)[:] = np.frombuffer(b"".join(templates), np.uint8)
        self.rows[start:end] = rows
        for band, offset in self.layout.bands.items():
            _ext.elastic.write_sketches(self._data, offset, start, end, self._sketches[band])
        self.count = end

    def scores(self, probe: Template, slots: NDArray[np.intp]) -> NDArray[np.float64]:
        bands = shared_bands(probe._layout, self.layout)
        if not bands:
            shapes = self._data[slots, (start := self.layout.shape or 0) : start + SHAPE_BYTES]
            return shape_scores(shape_of(probe), shapes.view(np.int8))
        scores = self._band_sum(_ext.elastic.add_votes, probe, bands, slots)
        _ext.elastic.fuse_votes(scores, len(bands))
        return scores

    def nearby(self, probe: Template, slots: NDArray[np.intp]) -> NDArray[np.float64]:
        """The share of fine signs that agree near their places: a second rough figure."""
        bands = shared_bands(probe._layout, self.layout)
        return self._band_sum(_ext.elastic.add_nearby, probe, bands, slots) / max(len(bands), 1)

    def _band_sum(
        self,
        add: Callable[..., None],
        probe: Template,
        bands: Sequence[str],
        slots: NDArray[np.intp],
    ) -> NDArray[np.float64]:
        total = np.zeros(len(slots))
        for band in bands:
            add(probe._record(band), self._data, self.layout.bands[band], slots, total)
        return total

    def ranks(self, probe: Template) -> NDArray[np.uint16]:
        """For every slot a rough figure from 1 up, which is higher for a likelier match."""
        bands = shared_bands(probe._layout, self.layout)
        if not bands:
            return (1 + 8 * self.scores(probe, np.arange(self.count))).astype(np.uint16)
        total = np.zeros(-(-self.count // _GROUP) * _GROUP, np.uint16)
        for band in bands:
            _ext.elastic.add_ranks(probe._record(band), self._sketches[band], total)
        return total[: self.count] // len(bands) + 1


def grown(array: NDArray[Any], length: int) -> NDArray[Any]:
    """A longer copy, whose new part is not yet set."""
    longer = np.empty((length, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer
