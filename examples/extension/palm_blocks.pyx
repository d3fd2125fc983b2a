# cython: language_level=3
"""palmcore from Cython: its building blocks, called without the GIL."""

from libc.stdint cimport uint8_t
from palmcore_api cimport PALMCORE_OK, palmcore_api, palmcore_import

import numpy as np

cdef const palmcore_api* palmcore = palmcore_import()


cdef int check(int status) except -1 nogil:
    if status != PALMCORE_OK:
        with gil:
            raise ValueError(palmcore.describe(status).decode())
    return 0


def dice(const uint8_t[:, ::1] probe, const uint8_t[:, ::1] reference):
    cdef size_t rows = probe.shape[0], columns = probe.shape[1]
    cdef double score
    if (reference.shape[0], reference.shape[1]) != (rows, columns):
        raise ValueError("the images differ in size")
    with nogil:
        check(palmcore.shifted_dice(&probe[0, 0], &reference[0, 0], rows, columns, NULL, 0, &score))
    return score


def contours(const float[:, ::1] relief, size_t row, size_t column):
    """Eight levels around the deepest point, and the lengths of 32 rays to each."""
    cdef size_t rows = relief.shape[0], columns = relief.shape[1]
    cdef uint8_t[:, :, ::1] levels = np.empty((8, rows, columns), np.uint8)
    cdef double[:, ::1] lengths = np.empty((8, 32))
    cdef uint8_t* grown = &levels[0, 0, 0]
    with nogil:
        check(palmcore.grow_levels(
            &relief[0, 0], rows, columns, row, column, 8, grown, 8 * rows * columns
        ))
        check(palmcore.radial_lengths(grown, 8, rows, columns, 32, &lengths[0, 0], 8 * 32))
    return np.asarray(levels), np.asarray(lengths)


def sinogram(const float[:, ::1] image, const double[::1] angles):
    cdef size_t rows = image.shape[0], columns = image.shape[1], count = angles.shape[0]
    cdef size_t bins = palmcore.radon_bins(rows, columns)
    cdef float[:, ::1] projections = np.empty((count, bins), np.float32)
    with nogil:
        check(palmcore.radon(
            &image[0, 0], rows, columns, &angles[0], count, &projections[0, 0], count * bins
        ))
    return np.asarray(projections).T
