import numpy as np
from numpy.typing import NDArray

def sample(
    image: NDArray[np.float32 | np.uint8],
    x: float,
    y: float,
    step_x: float,
    step_y: float,
    taps: int,
    out: NDArray[np.float32],
) -> None: ...
