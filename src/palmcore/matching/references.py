"""Scoring probes against many templates."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from palmcore._parallel import count_workers, ordered_map
from palmcore.errors import PalmcoreError
from palmcore.matching._room import grown
from palmcore.matching.pairs import layout_of, shared_bands, task_size
from palmcore.matching.shelf import SHELF_ROWS, Shelf
from palmcore.template import Layout, Template, read_layout

_COPIED_AT_ONCE = 128  # templates; they stay in the cache
# The sketches pick this many times a shortlist's rows, and the nearby signs choose among those.
_POOL, _NEARBY_WEIGHT = 4, 500


class References:
    """Templates packed in memory for searching, in rows numbered by order of arrival.

    Any number of threads may score at once, but not while one extends or discards.
    """

    def __init__(self, templates: Iterable[Template | bytes] = ()) -> None:
        self._shelves: list[Shelf] = []
        self._open_shelves: dict[bytes, Shelf] = {}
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
                if shelf is None or shelf.count == SHELF_ROWS:
                    self._shelves.append(
                        shelf := Shelf(layout, SHELF_ROWS if shelf else min(len(rows), SHELF_ROWS))
                    )
                    self._open_shelves[layout.header] = shelf
                end = start + min(SHELF_ROWS - shelf.count, _COPIED_AT_ONCE)
                shelf.append(datas[start:end], rows[start:end])
                start = end
        if count > len(self._live):
            self._live = grown(self._live, max(count, 2 * self._count))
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
        wanted = self._checked(rows)
        places: slice | NDArray[np.intp] = slice(None)
        if not (wanted[1:] > wanted[:-1]).all():
            wanted, places = np.unique(wanted, return_inverse=True)
        scores = np.full(len(wanted), -np.inf)
        for found, values in self._score(probe, self._live_slots(probe, wanted), workers):
            scores[np.searchsorted(wanted, found)] = values
        return scores[places]

    def shortlist(self, probe: Template, count: int) -> NDArray[np.intp]:
        """The `count` rows likeliest to match, in rising order, found cheaply.

        The ranking reaches about 13 pixels of misplacement in a crop's 128.
        """
        shelves = self._comparable(probe)
        if not shelves or count < 1:
            return np.empty(0, np.intp)
        ranks = [shelf.ranks(probe) for shelf in shelves]
        if not self._live[: self._count].all():
            for shelf, found in zip(shelves, ranks, strict=True):
                found *= self._live[shelf.rows[: shelf.count]]
        # A sample gives the rank that the pool reaches, without sorting every row.
        sample = np.sort(np.concatenate([found[::32] for found in ranks]), kind="stable")
        least = max(int(sample[-min(len(sample), _POOL * count // 32 + 8)]), 1)
        pools = [np.flatnonzero(found >= least) for found in ranks]
        if sum(map(len, pools)) < count:
            pools = [np.flatnonzero(found) for found in ranks]
        rows, merits = [], []
        for shelf, found, pool in zip(shelves, ranks, pools, strict=True):
            rows.append(shelf.rows[pool])
            merits.append(found[pool] + _NEARBY_WEIGHT * shelf.nearby(probe, pool))
        pooled = np.concatenate(rows)
        if len(pooled) > count:
            pooled = pooled[np.argpartition(np.concatenate(merits), -count)[-count:]]
        return np.sort(pooled)

    def _checked(self, rows: ArrayLike) -> NDArray[np.intp]:
        numbers = np.asarray(rows).reshape(-1)
        if len(numbers) and not (
            numbers.dtype.kind in "iu" and numbers.min() >= 0 and numbers.max() < self._count
        ):
            raise PalmcoreError(f"rows must be whole numbers from 0 to {self._count - 1}")
        return numbers.astype(np.intp, copy=False)

    def _comparable(self, probe: Template) -> list[Shelf]:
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

    def _holds_any(self, shelf: Shelf) -> bool:
        return bool(self._live[shelf.rows[: shelf.count]].any())

    def _live_slots(
        self, probe: Template, wanted: NDArray[np.intp] | None = None
    ) -> Iterator[tuple[Shelf, NDArray[np.intp]]]:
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
        self, probe: Template, chosen: Iterable[tuple[Shelf, NDArray[np.intp]]], workers: int
    ) -> Iterator[tuple[NDArray[np.intp], NDArray[np.float64]]]:
        threads, shelves = count_workers(workers), list(chosen)
        size = task_size(sum(len(slots) for _, slots in shelves), threads)
        tasks = [
            (shelf, slots[start : start + size])
            for shelf, slots in shelves
            for start in range(0, len(slots), size)
        ]

        def run(task: tuple[Shelf, NDArray[np.intp]]) -> tuple[Any, Any]:
            shelf, slots = task
            return shelf.rows[slots], shelf.scores(probe, slots)

        return ordered_map(run, tasks, threads if len(tasks) > 1 else 1)
