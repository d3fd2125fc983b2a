"""Scoring pairs of templates."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from palmcore import _ext
from palmcore._parallel import count_workers, ordered_map
from palmcore.errors import PalmcoreError
from palmcore.template import Layout, Template

# Pairs for one thread. The least is about a millisecond's work, below which a thread costs more
# than it saves. The most keeps a search interruptible, and still repays preparing the probe.
LEAST_TASK, MOST_TASK = 1000, 65536
_PREPARATION = 20  # what preparing a probe costs, in pairs


def compare(probe: Template, reference: Template) -> float:
    """How alike two palms are, as -10 log10(false-match rate).

    A score of 40 or more comes from at most 1 in 10,000 pairs of different palms. Several shared
    bands give a mean that favours the higher scores. Swapping the templates changes it a little.

    Raises
    ------
    PalmcoreError
        If one is a scan and the other an image, or they share no band.
    """
    shared_bands(layout_of(probe), layout_of(reference))
    return _ext.elastic.compare(probe.to_bytes(), reference.to_bytes())


def compare_all(
    probes: Iterable[Template], references: Iterable[Template], workers: int = 1
) -> NDArray[np.float64]:
    """The scores that `compare` gives for every pair, as an array (probes, references).

    `workers` is the number of threads, or -1 for every core. The scores do not depend on it.
    """
    if isinstance(probes, Template) or isinstance(references, Template):
        raise PalmcoreError("compare_all takes two lists of templates; use compare for one pair")
    probes, references, threads = list(probes), list(references), count_workers(workers)
    alike: dict[Layout, list[int]] = {}
    for column, reference in enumerate(references):
        alike.setdefault(layout_of(reference), []).append(column)
    for layout in set(map(layout_of, probes)):
        for other in alike:
            shared_bands(layout, other)
    scores = np.empty((len(probes), len(references)))
    width = task_size(len(references), threads if len(probes) < threads else 1)
    height = max(1, LEAST_TASK // (len(references) + _PREPARATION))
    strips = [
        (np.array(part), [references[column].to_bytes() for column in part])
        for columns in alike.values()
        for part in (columns[start : start + width] for start in range(0, len(columns), width))
    ]

    def fill(tile: tuple[int, tuple[NDArray[np.intp], list[bytes]]]) -> None:
        top, (columns, datas) = tile
        found = np.empty(len(datas))
        for row, probe in enumerate(probes[top : top + height], top):
            _ext.elastic.compare_list(probe.to_bytes(), datas, found)
            scores[row][columns] = found

    tiles = product(range(0, len(probes), height), strips)
    for _ in ordered_map(fill, tiles, threads if scores.size > LEAST_TASK else 1):
        pass
    return scores


def task_size(pairs: int, threads: int) -> int:
    """How many of one probe's pairs to give a thread at once."""
    return min(max(LEAST_TASK, -(-pairs // threads)), MOST_TASK)


@dataclass(frozen=True)
class Explanation:
    """How one band of a pair was scored. Lengths are (x, y) in pixels of the 128×128 crop.

    Attributes
    ----------
    score : float
    peak : float
        The coarse alignment's height, in standard deviations of chance.
    aligned : bool
        Whether the pair was promising enough for its blocks to be matched. If not, `moves`,
        `supports`, `fit` and `overlap` are zero.
    turn, scale, shift
        A point p of the reference, from the crop's centre, lies in the probe at p + shift + its
        block's move, turned clockwise by `turn` degrees and multiplied by `scale`.
    moves, supports : float32 (8, 8, 2) and (8, 8)
        Each block's own move, and how well it fits there: about 0.8 by chance.
    fit : float
        The root mean square of the supports.
    overlap : float
        The share of the blocks that show lines in both palms.
    """

    score: float
    peak: float
    aligned: bool
    turn: float
    scale: float
    shift: tuple[int, int]
    moves: NDArray[np.float32]
    supports: NDArray[np.float32]
    fit: float
    overlap: float


def explain(probe: Template, reference: Template, band: str | None = None) -> Explanation:
    """The steps of `compare` for one band, by default the first that the two share."""
    bands = shared_bands(layout_of(probe), layout_of(reference))
    if not bands:
        raise PalmcoreError("a scan that is shape only has no lines to align")
    band = bands[0] if band is None else band
    moves, supports = np.zeros((64, 2), np.float32), np.zeros(64, np.float32)
    found = _ext.elastic.explain(probe._record(band), reference._record(band), moves, supports)
    return Explanation(**found, moves=moves.reshape(8, 8, 2), supports=supports.reshape(8, 8))


def layout_of(template: Template) -> Layout:
    if not isinstance(template, Template):
        raise PalmcoreError(
            f"expected a Template, not {type(template).__name__}; make one with palmcore.extract"
        )
    return template._layout


@lru_cache(maxsize=64)
def shared_bands(probe: Layout, reference: Layout) -> tuple[str, ...]:
    """The bands by which two kinds of template compare; none for scans that compare by shape."""
    if probe.kind != reference.kind:
        raise PalmcoreError("a 3-D scan cannot be compared with an image")
    bands = tuple(band for band in probe.bands if band in reference.bands)
    if not bands and (probe.shape is None or reference.shape is None):
        raise PalmcoreError(
            f"the templates share no band: one has {_listed(probe)}, the other {_listed(reference)}"
        )
    return bands


def _listed(layout: Layout) -> str:
    return ", ".join(repr(band) if band else "an unnamed band" for band in layout.bands) or "none"
