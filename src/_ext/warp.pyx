"""Sampling a turned and scaled window of an image."""

from libc.math cimport NAN
from libc.stdint cimport uint8_t
from libc.string cimport memcpy

cdef enum:
    RUN = 64


ctypedef fused Pixel:
    uint8_t
    float


cdef inline void add_run(
    const Pixel* pixels, int rows, int columns, float x, float y, float step_x, float step_y,
    int first, int count, float weight, float* out,
) noexcept nogil:
    """Add weighted bilinear samples along a line. Only the middle loop does not vectorise."""
    cdef int[RUN] corners
    cdef float[RUN] across
    cdef float[RUN] down
    cdef Pixel[2 * RUN] upper
    cdef Pixel[2 * RUN] lower
    cdef float at_x, at_y, above, below
    cdef float last_x = columns - 1, last_y = rows - 1, zero = 0
    cdef int n, left, top
    cdef bint inside
    for n in range(count):
        at_x, at_y = x + (first + n) * step_x, y + (first + n) * step_y
        inside = (at_x >= zero) & (at_x <= last_x) & (at_y >= zero) & (at_y <= last_y)
        at_x, at_y = at_x if inside else zero, at_y if inside else zero
        left, top = min(<int>at_x, columns - 2), min(<int>at_y, rows - 2)
        corners[n] = top * columns + left
        across[n] = at_x - left
        down[n] = at_y - top if inside else <float>NAN
    for n in range(count):
        memcpy(&upper[2 * n], pixels + corners[n], 2 * sizeof(Pixel))
        memcpy(&lower[2 * n], pixels + corners[n] + columns, 2 * sizeof(Pixel))
    for n in range(count):
        above = upper[2 * n] + across[n] * (upper[2 * n + 1] - upper[2 * n])
        below = lower[2 * n] + across[n] * (lower[2 * n + 1] - lower[2 * n])
        out[n] += weight * (above + down[n] * (below - above))


def sample(
    const Pixel[:, ::1] image, float x, float y, float step_x, float step_y, int taps,
    float[:, ::1] out,
):
    """Fill `out` with means of `taps` by `taps` bilinear samples; NaN outside the image.

    (x, y) is the first pixel's centre and (step_x, step_y) the move to the next column.
    """
    cdef int rows = image.shape[0], columns = image.shape[1]
    cdef int row, column, tap, run, width = out.shape[1]
    cdef float u, v, weight = 1.0 / (taps * taps)
    cdef bint has_area = rows > 1 and columns > 1
    with nogil:
        for row in range(out.shape[0]):
            for column in range(width):
                out[row, column] = 0 if has_area else NAN
            for tap in range(taps * taps * has_area):
                u = (tap % taps + 0.5) / taps - 0.5
                v = (tap // taps + 0.5) / taps - 0.5 + row
                for run in range((width + RUN - 1) // RUN):
                    add_run(
                        &image[0, 0], rows, columns, x + u * step_x - v * step_y,
                        y + u * step_y + v * step_x, step_x, step_y, run * RUN,
                        min(RUN, width - run * RUN), weight, &out[row, run * RUN],
                    )
