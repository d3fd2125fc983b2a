from typing import Any

import numpy as np
from numpy.typing import NDArray

def add_scores(
    record: bytes,
    references: NDArray[np.uint8],
    offset: int,
    rows: NDArray[np.intp],
    scores: NDArray[np.float64],
) -> None: ...
def score(probe: bytes, reference: bytes) -> float: ...
def explain(
    record: bytes, reference: bytes, moves: NDArray[np.float32], supports: NDArray[np.float32]
) -> dict[str, Any]: ...
def write_sketches(
    references: NDArray[np.uint8], offset: int, start: int, end: int, sketches: NDArray[np.uint8]
) -> None: ...
def add_ranks(record: bytes, sketches: NDArray[np.uint8], ranks: NDArray[np.uint16]) -> None: ...
def phases(code: bytes) -> bytes: ...
