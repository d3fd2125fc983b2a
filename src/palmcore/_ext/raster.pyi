import numpy as np
from numpy.typing import NDArray

def draw(
    points: NDArray[np.float64], faces: NDArray[np.int64], heights: NDArray[np.float32]
) -> None: ...
