from typing import Any

import numpy as np
from numpy.typing import NDArray

def grow(
    relief: NDArray[np.floating[Any]],
    row: int,
    column: int,
    levels: NDArray[np.bool_],
    areas: NDArray[np.int64],
) -> None: ...
def relief_below(
    heights: NDArray[np.float32],
    valid: NDArray[np.bool_],
    searched: NDArray[np.bool_],
    plane: float,
    relief: NDArray[np.float32],
) -> int: ...
def cupping(heights: NDArray[np.float32], valid: NDArray[np.bool_]) -> float: ...
def export(address: int) -> None: ...
