"""Estimates of the least time that this machine could take for a job.

Each gives a name and either seconds, or a function whose time is the estimate.
"""

import os
import subprocess
import sys
from functools import cache
from timeit import repeat

import numpy as np
from threadpoolctl import threadpool_limits

# Five poses' transforms and the nearby signs take about 6,700 operations on 32-byte vectors.
PAIR_BYTES = 6700 * 32


@cache
def peak_rate():
    """Bytes of vector arithmetic a second on one core, from BLAS's float32 matrix product."""
    square = np.ones((1024, 1024), np.float32)
    with threadpool_limits(1):
        return 4 * 2 * 1024**3 / min(repeat(lambda: square @ square, number=1, repeat=10))


def arithmetic(operations, width=4):
    """So many additions or multiplications of numbers `width` bytes wide."""
    return "arithmetic", operations * width / peak_rate()


def pairs(count):
    return arithmetic(count * PAIR_BYTES, 1)


def memory(*arrays):
    """One pass over these arrays, or over so many bytes."""
    data = np.ones(sum(getattr(each, "nbytes", each) for each in arrays) + 1, np.uint8)
    return "one pass", data.max


def disk(folder, size):
    data = bytes(size)

    def write():
        with open(folder / "limit", "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())

    return "synced write", write


def python(code, folder=None):
    return lambda: subprocess.run([sys.executable, "-c", code], cwd=folder, check=True)


def start_up(modules):
    return "start-up", python(f"import {modules}")
