"""Comparing scans by their overall shape alone."""

import numpy as np
from numpy.typing import NDArray

from palmcore import _ext


def shape_scores(probe: NDArray[np.int8], references: NDArray[np.int8]) -> NDArray[np.float64]:
    """Scores from 0 to 10 for one shape (64,) against several (references, 64)."""
    scores = np.empty(len(references))
    _ext.elastic.score_shapes(probe, np.ascontiguousarray(references), scores)
    return scores
