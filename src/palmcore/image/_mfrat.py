"""The modified finite Radon transform (Huang, Jia and Zhang, 2008)."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from palmcore import _ext
from palmcore.errors import check_count
from palmcore.image._stack import as_images

MAX_WINDOW = 128
MAX_DIRECTIONS = 180


class LineMaps(NamedTuple):
    """The darkest line at each grid point: its index, and how much darker than its window it is."""

    direction: NDArray[np.uint8]
    energy: NDArray[np.float32]


def mfrat(
    image: ArrayLike, *, size: int = 16, width: int = 4, step: int = 4, n_directions: int = 6
) -> LineMaps:
    """Find the direction and strength of dark lines, such as creases and veins.

    Parameters
    ----------
    image : array of shape (rows, columns) or (images, rows, columns)
        Its edge pixels repeat outside it.
    size, width : int
        The side of the window and the width of the lines through its centre, in pixels. Every
        line has ``size * width`` pixels.
    step : int
        One window is centred on each cell of ``step`` × ``step`` pixels.
    n_directions : int
        Line k lies ``180 k / n_directions`` degrees counter-clockwise from horizontal as displayed.

    Returns
    -------
    direction : uint8 array of shape ([images,] ceil(rows / step), ceil(columns / step))
        The darkest line; the lowest index in a tie.
    energy : float32 array of the same shape
        The window's mean less that line's mean, in the image's units.

    Examples
    --------
    >>> image = np.ones((32, 32))
    >>> image[:, 16:20] = 0
    >>> direction, energy = mfrat(image)
    >>> int(direction[4, 4]), float(energy[4, 4])
    (3, 0.75)
    """
    responses = mfrat_responses(image, size=size, width=width, step=step, n_directions=n_directions)
    *stack, _, rows, columns = responses.shape
    direction = np.empty((*stack, rows, columns), np.uint8)
    energy = np.empty(direction.shape, np.float32)
    cells = rows * columns
    _ext.mfrat.darkest(
        responses.reshape(-1, n_directions, cells),
        direction.reshape(-1, cells),
        energy.reshape(-1, cells),
    )
    return LineMaps(direction, energy)


def mfrat_responses(
    image: ArrayLike, *, size: int = 16, width: int = 4, step: int = 4, n_directions: int = 6
) -> NDArray[np.float32]:
    """The energy of every line of `mfrat`, of shape ([images,] n_directions, rows, columns)."""
    images = as_images(image)
    check_count("size", size, MAX_WINDOW)
    check_count("width", width, size)
    check_count("step", step, MAX_WINDOW)
    check_count("n_directions", n_directions, MAX_DIRECTIONS)
    rows, columns = images.shape[-2:]
    shape = (n_directions, -(-rows // step), -(-columns // step))
    responses = np.empty((*images.shape[:-2], *shape), np.float32)
    _ext.mfrat.responses(
        images.reshape(-1, rows, columns),
        _lines(size, width, n_directions),
        size,
        step,
        responses.reshape(-1, *shape),
    )
    return responses


@lru_cache(maxsize=16)
def _lines(size: int, width: int, n_directions: int) -> NDArray[np.intc]:
    """Each line's indices in the flat window: ``width`` pixels in every column, or every row."""
    along = np.arange(size)[:, None]
    lines = []
    for angle in np.arange(n_directions) * np.pi / n_directions:
        shallow = abs(np.tan(angle)) <= 1
        slope = -np.tan(angle) if shallow else -1 / np.tan(angle)
        first = np.floor(np.round(slope * (along - (size - 1) / 2), 9) + (size - width + 1) / 2)
        across = first.clip(0, size - width) + np.arange(width)
        lines.append(across * size + along if shallow else along * size + across)
    return np.array(lines, dtype=np.intc).reshape(n_directions, -1)
