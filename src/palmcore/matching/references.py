"""Scoring probes against many templates."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from palmcore._parallel import count_workers, ordered_map
from palmcore.errors import PalmcoreError
from palmcore.matching._room import grown
from palmcore.matching.pairs import layout_of, shared_bands, task_size
from palmcore.matching.shelf import SHELF_ROWS, Shelf
from palmcore.template import Layout, Template, read_layout

_NO_SHELF = -1
_COPIED_AT_ONCE = 128  # templates; they stay in the cache
# The sketches pick this many times a shortlist's rows, and the nearby signs choose among those.
_POOL, _NEARBY_WEIGHT = 4, 730


class References:
    """Templates packed in memory for searching, in rows numbered by order of arrival.

    Any number of threads may score at once, but not while one extends or discards.
    """

    def __init__(self, templates: Iterable[Template | bytes] = ()) -> None:
        self._shelves: list[Shelf] = []
        self._open_shelves: dict[bytes, int] = {}
        self._count, self._any_discarded = 0, False
        # Where each row lies. A discarded one is on no shelf.
        self._shelf_of, self._slot_of = np.zeros(0, np.int32), np.zeros(0, np.int32)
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
        if count > len(self._shelf_of):
            room = max(count, 2 * self._count)
            self._shelf_of, self._slot_of = grown(self._shelf_of, room), grown(self._slot_of, room)
        for layout, (datas, rows) in groups.items():
            self._shelve(layout, datas, np.array(rows))
        self._count = count

    def _shelve(self, layout: Layout, datas: list[bytes], rows: NDArray[np.intp]) -> None:
        start = 0
        while start < len(rows):
            number = self._open_shelves.get(layout.header)
            if number is None or self._shelves[number].count == SHELF_ROWS:
                room = min(len(rows), SHELF_ROWS) if number is None else SHELF_ROWS
                number = self._open_shelves[layout.header] = len(self._shelves)
                self._shelves.append(Shelf(layout, room))
            shelf = self._shelves[number]
            part = slice(start, start + min(SHELF_ROWS - shelf.count, _COPIED_AT_ONCE))
            self._shelf_of[rows[part]] = number
            self._slot_of[rows[part]] = shelf.append(datas[part], rows[part])
            start = part.stop

    def discard(self, rows: ArrayLike) -> None:
        """Leave rows out of every later search. The other rows keep their numbers."""
        self._shelf_of[self._checked(rows)] = _NO_SHELF
        self._any_discarded = True

    def scores(
        self, probe: Template, rows: ArrayLike | None = None, workers: int = 1
    ) -> NDArray[np.float64]:
        """The scores that `compare` gives, for every row or for the chosen ones.

        A discarded row scores -inf, and so does one that cannot be compared with the probe,
        such as a scan's. If that leaves nothing, the cause is raised.
        """
        wanted = slice(self._count) if rows is None else self._checked(rows)
        shelf_of, slot_of = self._shelf_of[wanted], self._slot_of[wanted]
        scores = np.full(len(shelf_of), -np.inf)
        threads = count_workers(workers)
        size = task_size(len(scores), threads)

        def tasks() -> Iterator[tuple[Shelf, NDArray[np.intp]]]:
            for number, shelf in self._comparable(probe).items():
                places = (shelf_of == number).nonzero()[0]
                for start in range(0, len(places), size):
                    yield shelf, places[start : start + size]

        def fill(task: tuple[Shelf, NDArray[np.intp]]) -> None:
            shelf, places = task
            scores[places] = shelf.scores(probe, slot_of[places].astype(np.intp))

        for _ in ordered_map(fill, tasks(), threads if len(scores) > size else 1):
            pass
        return scores

    def shortlist(self, probe: Template, count: int) -> NDArray[np.intp]:
        """The `count` rows likeliest to match, in rising order, found cheaply.

        The ranking reaches about 13 pixels of misplacement in a crop's 128.
        """
        shelves = self._comparable(probe).values()
        if not shelves or count < 1:
            return np.empty(0, np.intp)
        ranks = [shelf.ranks(probe) for shelf in shelves]
        if self._any_discarded:
            for shelf, found in zip(shelves, ranks, strict=True):
                found *= self._live(shelf)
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

    def _comparable(self, probe: Template) -> dict[int, Shelf]:
        layout, shelves, mismatch = layout_of(probe), {}, None
        for number, shelf in enumerate(self._shelves):
            try:
                shared_bands(layout, shelf.layout)
                shelves[number] = shelf
            except PalmcoreError as error:
                mismatch = error if self._live(shelf).any() else mismatch
        if mismatch and not any(self._live(shelf).any() for shelf in shelves.values()):
            raise mismatch
        return shelves

    def _live(self, shelf: Shelf) -> NDArray[np.bool_]:
        return np.not_equal(self._shelf_of[shelf.rows[: shelf.count]], _NO_SHELF)
