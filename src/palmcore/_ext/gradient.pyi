from typing import Any

import numpy as np
from numpy.typing import NDArray

def mask(
    depth: NDArray[np.floating[Any]], threshold: float, margin: int, valid: NDArray[np.bool_]
) -> None: ...
def halve(frame: NDArray[np.float32], top: int, left: int, region: NDArray[np.float32]) -> bool: ...
