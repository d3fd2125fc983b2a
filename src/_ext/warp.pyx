"""Sampling a turned and scaled window of an image."""

from libc.math cimport NAN

cdef enum:
    RUN = 64


cdef struct Image:
    const float* pixels
    int rows
    int columns


cdef inline void add_run(
    Image image, float x, float y, float step_x, float step_y, int first, int count, float weight,
    float* out,
) noexcept nogil:
    """Add weighted bilinear samples along a line. Only the middle loop does not vectorise."""
    cdef int[RUN] corners
    cdef float[RUN] across
    cdef float[RUN] down
    cdef float[RUN][2] upper
    cdef float[RUN][2] lower
    cdef float at_x, at_y, above, below
    cdef float last_x = image.columns - 1, last_y = image.rows - 1, zero = 0
    cdef const float* corner
    cdef int n, left, top
    cdef bint inside
    for n in range(count):
        at_x, at_y = x + (first + n) * step_x, y + (first + n) * step_y
        inside = (at_x >= zero) & (at_x <= last_x) & (at_y >= zero) & (at_y <= last_y)
        at_x, at_y = at_x if inside else zero, at_y if inside else zero
        left, top = min(<int>at_x, image.columns - 2), min(<int>at_y, image.rows - 2)
        corners[n] = top * image.columns + left
        across[n] = at_x - left
        down[n] = at_y - top if inside else <float>NAN
    for n in range(count):
        corner = image.pixels + corners[n]
        upper[n][0], upper[n][1] = corner[0], corner[1]
        lower[n][0], lower[n][1] = corner[image.columns], corner[image.columns + 1]
    for n in range(count):
        above = upper[n][0] + across[n] * (upper[n][1] - upper[n][0])
        below = lower[n][0] + across[n] * (lower[n][1] - lower[n][0])
        out[n] += weight * (above + down[n] * (below - above))


def sample(
    const float[:, ::1] image, float x, float y, float step_x, float step_y, int taps,
    float[:, ::1] out,
):
    """Fill `out` with means of `taps` by `taps` bilinear samples; NaN outside the image.

    (x, y) is the first pixel's centre and (step_x, step_y) the move to the next column.
    """
    cdef Image source = Image(&image[0, 0], image.shape[0], image.shape[1])
    cdef int row, column, tap, run, width = out.shape[1]
    cdef float u, v, weight = 1.0 / (taps * taps)
    cdef bint has_area = source.rows > 1 and source.columns > 1
    with nogil:
        for row in range(out.shape[0]):
            for column in range(width):
                out[row, column] = 0 if has_area else NAN
            for tap in range(taps * taps * has_area):
                u = (tap % taps + 0.5) / taps - 0.5
                v = (tap // taps + 0.5) / taps - 0.5 + row
                for run in range((width + RUN - 1) // RUN):
                    add_run(
                        source, x + u * step_x - v * step_y, y + u * step_y + v * step_x, step_x,
                        step_y, run * RUN, min(RUN, width - run * RUN), weight,
                        &out[row, run * RUN],
                    )
