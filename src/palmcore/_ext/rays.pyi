import numpy as np
from numpy.typing import NDArray

def measure(levels: NDArray[np.bool_], lengths: NDArray[np.float64]) -> bool: ...
