import numpy as np
from numpy.typing import NDArray

def encode(
    crop: NDArray[np.float32],
    mask: NDArray[np.bool_],
    code: NDArray[np.int8],
    plain: NDArray[np.float32],
) -> tuple[int, float]: ...
def describe(spectrum: NDArray[np.float32]) -> tuple[float, float, float, float, float]: ...
