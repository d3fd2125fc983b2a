"""Scoring one pair of templates."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from palmcore import _ext
from palmcore.errors import PalmcoreError
from palmcore.template import SHAPE_BYTES, Layout, Template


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


def shape_of(template: Template) -> NDArray[np.int8]:
    return np.frombuffer(template.to_bytes(), np.int8, SHAPE_BYTES, template._layout.shape or 0)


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
