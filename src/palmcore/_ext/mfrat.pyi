import numpy as np
from numpy.typing import NDArray

def responses(
    images: NDArray[np.float32],
    lines: NDArray[np.intc],
    size: int,
    step: int,
    out: NDArray[np.float32],
) -> None: ...
def darkest(
    responses: NDArray[np.float32], direction: NDArray[np.uint8], energy: NDArray[np.float32]
) -> None: ...
