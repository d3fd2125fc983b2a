import numpy as np
from numpy.typing import NDArray

def search(
    products: NDArray[np.floating],
    query_norms: NDArray[np.floating],
    grams: NDArray[np.floating],
    sizes: NDArray[np.intp],
    n_neighbors: int,
    distances: NDArray[np.floating],
) -> None: ...
