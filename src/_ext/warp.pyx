"""Sampling a turned and scaled window of an image."""

from libc.math cimport NAN


def sample(
    const float[:, ::1] image, float x, float y, float step_x, float step_y, Py_ssize_t taps,
    float[:, ::1] out,
):
    """Fill `out` with means of `taps` by `taps` bilinear samples; NaN outside the image.

    (x, y) is the first pixel's centre and (step_x, step_y) the move to the next column.
    The image has at least two rows and columns.
    """
    cdef Py_ssize_t row, column, down, across
    cdef int left, top, columns = image.shape[1], rows = image.shape[0]
    cdef float u, v, at_x, at_y, inside_x, inside_y, upper, lower, weight = 1.0 / (taps * taps)
    cdef const float* pixels = &image[0, 0]
    cdef float* line
    with nogil:
        for row in range(out.shape[0]):
            line = &out[row, 0]
            for column in range(out.shape[1]):
                line[column] = 0
            for down in range(taps):
                v = row + (down + 0.5) / taps - 0.5
                for across in range(taps):
                    u = (across + 0.5) / taps - 0.5
                    at_x = x + u * step_x - v * step_y
                    at_y = y + u * step_y + v * step_x
                    for column in range(out.shape[1]):
                        inside_x = at_x + column * step_x
                        inside_y = at_y + column * step_y
                        if not (0 <= inside_x <= columns - 1 and 0 <= inside_y <= rows - 1):
                            line[column] = NAN
                            continue
                        left = min(<int>inside_x, columns - 2)
                        top = min(<int>inside_y, rows - 2)
                        inside_x -= left
                        inside_y -= top
                        left += top * columns
                        upper = pixels[left] + inside_x * (pixels[left + 1] - pixels[left])
                        left += columns
                        lower = pixels[left] + inside_x * (pixels[left + 1] - pixels[left])
                        line[column] += weight * (upper + inside_y * (lower - upper))
