"""A run of templates of one layout, as the kernels read them."""

import numpy as np
from numpy.typing import NDArray

from palmcore import _ext
from palmcore.matching._room import grown
from palmcore.matching.pairs import shared_bands
from palmcore.template import Layout, Template

# Few enough that growing one is quick, and enough that preparing the probe for each costs little.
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

    def append(self, templates: list[bytes], rows: NDArray[np.intp]) -> NDArray[np.intp]:
        """Store templates, and give their slots."""
        start, end = self.count, self.count + len(rows)
        if end > len(self.rows):
            self._make_room(min(max(end, 2 * start), SHELF_ROWS))
        self._data[start:end].reshape(-1)[:] = np.frombuffer(b"".join(templates), np.uint8)
        self.rows[start:end] = rows
        for band, offset in self.layout.bands.items():
            _ext.elastic.write_sketches(self._data, offset, start, end, self._sketches[band])
        self.count = end
        return np.arange(start, end)

    def scores(self, probe: Template, slots: NDArray[np.intp]) -> NDArray[np.float64]:
        scores = np.empty(len(slots))
        _ext.elastic.compare_rows(probe.to_bytes(), self._data, slots, scores)
        return scores

    def nearby(self, probe: Template, slots: NDArray[np.intp]) -> NDArray[np.float64]:
        """The share of fine signs that agree near their places: a second rough figure."""
        bands, total = shared_bands(probe._layout, self.layout), np.zeros(len(slots))
        for band in bands:
            offset = self.layout.bands[band]
            _ext.elastic.add_nearby(probe._record(band), self._data, offset, slots, total)
        return total / max(len(bands), 1)

    def ranks(self, probe: Template) -> NDArray[np.uint16]:
        """For every slot a rough figure from 1 up, which is higher for a likelier match."""
        bands = shared_bands(probe._layout, self.layout)
        if not bands:
            return (1 + 8 * self.scores(probe, np.arange(self.count))).astype(np.uint16)
        total = np.zeros(-(-self.count // _GROUP) * _GROUP, np.uint16)
        for band in bands:
            _ext.elastic.add_ranks(probe._record(band), self._sketches[band], total)
        return total[: self.count] // len(bands) + 1
