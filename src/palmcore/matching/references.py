"""Scoring probes against many templates."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from palmcore import _ext
from palmcore._parallel import count_workers, ordered_map
from palmcore.errors import PalmcoreError
from palmcore.matching.pairs import layout_of, shape_of, shared_bands
from palmcore.matching.shape import shape_scores
from palmcore.template import SHAPE_BYTES, Layout, Template, read_layout

# Few enough that growing one is quick and that a search stays interruptible, and enough that
# preparing the probe for each costs little.
_SHELF_ROWS = 16384
# About a millisecond's work, below which a thread costs more than it saves.
_LEAST_TASK = 1000


class _Shelf:
    """The bytes of templates that have one layout, a row each."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.count = 0
        self.data = np.empty((0, layout.size), np.uint8)
        self.rows = np.empty(0, np.intp)

    def append(self, templates: list[bytes], rows: list[int]) -> None:
        start, end = self.count, self.count + len(rows)
        if end > len(self.rows):
            room = min(max(end, 2 * start), _SHELF_ROWS)
            self.data, self.rows = _grown(self.data, room), _grown(self.rows, room)
        self.data[start:end].reshape(-1)[:] = np.frombuffer(b"".join(templates), np.uint8)
        self.rows[start:end] = rows
        self.count = end

    def scores(self, probe: Template, slots: NDArray[np.intp]) -> NDArray[np.float64]:
        bands = shared_bands(probe._layout, self.layout)
        if not bands:
            shapes = self.data[slots, (start := self.layout.shape or 0) : start + SHAPE_BYTES]
            return shape_scores(shape_of(probe), shapes.view(np.int8))
        total = np.zeros(len(slots))
        for band in bands:
            offset = self.layout.bands[band]
            _ext.elastic.add_scores(probe._record(band), self.data, offset, slots, total)
        return total / len(bands)


def _grown(array: NDArray[Any], length: int) -> NDArray[Any]:
    grown = np.zeros((length, *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    return grown


class References:
    """Templates packed in memory for searching, in rows numbered by order of arrival.

    Any number of threads may score at once, but not while one extends or discards.
    """

    def __init__(self, templates: Iterable[Template | bytes] = ()) -> None:
        self._shelves: list[_Shelf] = []
        self._open_shelves: dict[bytes, _Shelf] = {}
        self._live = np.zeros(0, bool)
        self._count = 0
        self.extend(templates)

    def __len__(self) -> int:
        """The number of rows, discarded ones included."""
        return self._count

    def extend(self, templates: Iterable[Template | bytes]) -> None:
        """Add templates or their bytes: all of them or, if one is damaged, none."""
        groups: dict[Layout, tuple[list[bytes], list[int]]] = {}
        count = self._count
        for template in templates:
            if isinstance(template, bytes):
                layout, data = read_layout(template), template
            else:
                layout, data = layout_of(template), template.to_bytes()
            group = groups.get(layout) or groups.setdefault(layout, ([], []))
            group[0].append(data)
            group[1].append(count)
            count += 1
        for layout, (datas, rows) in groups.items():
            start = 0
            while start < len(rows):
                shelf = self._open_shelves.get(layout.header)
                if shelf is None or shelf.count == _SHELF_ROWS:
                    self._shelves.append(shelf := _Shelf(layout))
                    self._open_shelves[layout.header] = shelf
                end = start + _SHELF_ROWS - shelf.count
                shelf.append(datas[start:end], rows[start:end])
                start = end
        if count > len(self._live):
            self._live = _grown(self._live, max(count, 2 * self._count))
        self._live[self._count : count] = True
        self._count = count

    def discard(self, rows: ArrayLike) -> None:
        """Leave rows out of every later search. The other rows keep their numbers."""
        self._live[self._checked(rows)] = False

    def scores(
        self, probe: Template, rows: ArrayLike | None = None, workers: int = 1
    ) -> NDArray[np.float64]:
        """The scores that `compare` gives, for every row or for the chosen ones.

        A discarded row scores -inf, and so does one that cannot be compared with the probe,
        such as a scan's. If that leaves nothing, the cause is raised.
        """
        if rows is None:
            scores = np.full(self._count, -np.inf)
            for found, values in self._score(probe, self._live_slots(probe), workers):
                scores[found] = values
            return scores
        wanted, places = np.unique(self._checked(rows), return_inverse=True)
        scores = np.full(len(wanted), -np.inf)
        for found, values in self._score(probe, self._live_slots(probe, wanted), workers):
            scores[np.searchsorted(wanted, found)] = values
        return scores[places]

    def shortlist(self, probe: Template, count: int) -> NDArray[np.intp]:
        """The `count` rows likeliest to match, in rising order."""
        scores = self.scores(probe)
        best = np.argsort(-scores)[:count]
        return np.sort(best[np.isfinite(scores[best])])

    def _checked(self, rows: ArrayLike) -> NDArray[np.intp]:
        numbers = np.asarray(rows).reshape(-1)
        if len(numbers) and not (
            numbers.dtype.kind in "iu" and numbers.min() >= 0 and numbers.max() < self._count
        ):
            raise PalmcoreError(f"rows must be whole numbers from 0 to {self._count - 1}")
        return numbers.astype(np.intp, copy=False)

    def _comparable(self, probe: Template) -> list[_Shelf]:
        layout, shelves, mismatch = layout_of(probe), [], None
        for shelf in self._shelves:
            try:
                shared_bands(layout, shelf.layout)
                shelves.append(shelf)
            except PalmcoreError as error:
                mismatch = error if self._holds_any(shelf) else mismatch
        if mismatch and not any(map(self._holds_any, shelves)):
            raise mismatch
        return shelves

    def _holds_any(self, shelf: _Shelf) -> bool:
        return bool(self._live[shelf.rows[: shelf.count]].any())

    def _live_slots(
        self, probe: Template, wanted: NDArray[np.intp] | None = None
    ) -> Iterator[tuple[_Shelf, NDArray[np.intp]]]:
        """Each comparable shelf, and the places in it of all live rows or of the wanted ones."""
        for shelf in self._comparable(probe):
            rows = shelf.rows[: shelf.count]
            if wanted is None:
                yield shelf, np.flatnonzero(self._live[rows])
                continue
            near = wanted[slice(*np.searchsorted(wanted, [rows[0], rows[-1] + 1]))]
            slots = np.searchsorted(rows, near)
            yield shelf, slots[(rows[slots] == near) & self._live[near]]

    def _score(
        self, probe: Template, chosen: Iterable[tuple[_Shelf, NDArray[np.intp]]], workers: int
    ) -> Iterator[tuple[NDArray[np.intp], NDArray[np.float64]]]:
        threads, shelves = count_workers(workers), list(chosen)
        size = max(_LEAST_TASK, -(-sum(len(slots) for _, slots in shelves) // threads))
        tasks = [
            (shelf, slots[start : start + size])
            for shelf, slots in shelves
            for start in range(0, len(slots), size)
        ]

        def run(task: tuple[_Shelf, NDArray[np.intp]]) -> tuple[Any, Any]:
            shelf, slots = task
            return shelf.rows[slots], shelf.scores(probe, slots)

        return ordered_map(run, tasks, threads if len(tasks) > 1 else 1)


def compare_all(
    probes: Iterable[Template], references: Iterable[Template], workers: int = 1
) -> NDArray[np.float64]:
    """The scores that `compare` gives for every pair, as an array (probes, references).

    `workers` is the number of threads, or -1 for every core. The scores do not depend on it.
    """
    if isinstance(probes, Template) or isinstance(references, Template):
        raise PalmcoreError("compare_all takes two lists of templates; use compare for one pair")
    probes, packed = list(probes), References(references)
    for layout in set(map(layout_of, probes)):
        for shelf in packed._open_shelves.values():
            shared_bands(layout, shelf.layout)
    scores = np.empty((len(probes), len(packed)))
    threads = count_workers(workers)
    if len(probes) < threads:
        threads, within = 1, threads
    else:
        threads, within = threads if scores.size > _LEAST_TASK else 1, 1
    step = max(1, _LEAST_TASK // (len(packed) + 20))

    def fill(start: int) -> None:
        for row, probe in enumerate(probes[start : start + step], start):
            scores[row] = packed.scores(probe, workers=within)

    for _ in ordered_map(fill, range(0, len(probes), step), threads):
        pass
    return scores
