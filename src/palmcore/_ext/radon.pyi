import numpy as np
from numpy.typing import NDArray

def bins(rows: int, columns: int) -> int: ...
def project(
    images: NDArray[np.float32],
    angles: NDArray[np.float64],
    sinograms: NDArray[np.float32],
) -> None: ...
def export(address: int) -> None: ...
