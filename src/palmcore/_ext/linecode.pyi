import numpy as np
from numpy.typing import NDArray

def encode(
    crop: NDArray[np.float32],
    mask: NDArray[np.uint8],
    darkest: float,
    lightest: float,
    code: NDArray[np.int8],
    contrast: NDArray[np.float32],
) -> None: ...
