import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from palmcore.image._mfrat import _lines


def line_masks(size=16, width=4, n_directions=6):
    masks = np.zeros((n_directions, size * size))
    np.put_along_axis(masks, _lines(size, width, n_directions), 1, axis=1)
    return masks.reshape(-1, size, size)


def mfrat_responses(image, size=16, width=4, step=4, n_directions=6):
    rows, columns = -(-np.array(image.shape) // step)
    start = size + step + (step - size) // 2
    padded = np.pad(image, size + step, mode="edge")[start:, start:]
    windows = sliding_window_view(padded, (size, size))[::step, ::step][:rows, :columns]
    sums = np.einsum("yxij,kij->kyx", windows, line_masks(size, width, n_directions))
    return windows.mean(axis=(2, 3)) - sums / (size * width)
