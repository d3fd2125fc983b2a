import numpy as np
from numpy.typing import NDArray

def trace(
    values: NDArray[np.float32],
    shortest: int,
    seen: NDArray[np.uint8],
    points: NDArray[np.float32],
    ends: NDArray[np.intp],
) -> int: ...
def notches(
    values: NDArray[np.float32],
    points: NDArray[np.float32],
    ends: NDArray[np.intp],
    reaches: NDArray[np.float32],
    scratch: NDArray[np.float32],
    out: NDArray[np.float32],
) -> int: ...
