import numpy as np
from numpy.typing import NDArray

def project(
    images: NDArray[np.float32],
    angles: NDArray[np.float64],
    order: NDArray[np.intp],
    sinograms: NDArray[np.float32],
) -> None: ...
