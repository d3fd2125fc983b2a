import numpy as np
from numpy.typing import NDArray

def sample(
    image: NDArray[np.float32 | np.uint8],
    first: complex,
    step: complex,
    taps: int,
    out: NDArray[np.float32],
) -> None: ...
