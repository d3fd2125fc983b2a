import numpy as np
from numpy.typing import NDArray

def best_pair(
    values: NDArray[np.float32],
    notches: NDArray[np.float32],
    background: float,
    skin: float,
    area: float,
    limit: float,
) -> tuple[float, int, int]: ...
