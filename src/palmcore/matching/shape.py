"""Comparing scans by their overall shape alone."""

import numpy as np
from numpy.typing import NDArray

# Shape ranks candidates, but is wrong far too often to accept one.
_BEST_SCORE = 10.0
# The squared distance that scores half of that. Among different synthetic palms, no score is
# then commoner than the false-match rate that it stands for.
_HALF_DISTANCE = 2000


def shape_scores(probe: NDArray[np.int8], references: NDArray[np.int8]) -> NDArray[np.float64]:
    """Scores from 0 to 10 for one shape (64,) against several (references, 64)."""
    differences = references.astype(np.int32) - probe
    squared = np.einsum("ij,ij->i", differences, differences)
    return np.asarray(_BEST_SCORE / (1 + (squared / _HALF_DISTANCE) ** 2))
