"""The line code: how much darker or lighter each cell is than its surroundings, in 15 levels."""

from libc.math cimport fabsf
from libc.stdint cimport int8_t, uint8_t
from libc.string cimport memset

cdef enum:
    INVALID = -8


cdef void halve(const float* crop, float* cells) noexcept nogil:
    """From 128 by 128 to 64 by 64 with the 6-tap binomial filter, repeating the edges."""
    cdef float[132] line
    cdef const float* rows[6]
    cdef float five = 5, ten = 10, scale = 1.0 / 1024  # literals would widen to double
    cdef int y, x, tap
    for y in range(64):
        for tap in range(6):
            rows[tap] = crop + 128 * min(max(2 * y + tap - 2, 0), 127)
        for x in range(128):
            line[x + 2] = (
                rows[0][x] + rows[5][x] + five * (rows[1][x] + rows[4][x])
                + ten * (rows[2][x] + rows[3][x])
            )
        line[0] = line[1] = line[2]
        line[130] = line[131] = line[129]
        for x in range(64):
            cells[64 * y + x] = (
                line[2 * x] + line[2 * x + 5] + five * (line[2 * x + 1] + line[2 * x + 4])
                + ten * (line[2 * x + 2] + line[2 * x + 3])
            ) * scale


cdef void blur(const float* cells, float far, float near, float* out) noexcept nogil:
    """Filter both ways with the taps (far, near, the rest, near, far), repeating the edges."""
    cdef float[68] line
    cdef const float* rows[5]
    cdef float middle = 1 - 2 * (far + near)
    cdef int y, x, tap
    for y in range(64):
        for tap in range(5):
            rows[tap] = cells + 64 * min(max(y + tap - 2, 0), 63)
        for x in range(64):
            line[x + 2] = (
                far * (rows[0][x] + rows[4][x]) + near * (rows[1][x] + rows[3][x])
                + middle * rows[2][x]
            )
        line[0] = line[1] = line[2]
        line[66] = line[67] = line[65]
        for x in range(64):
            out[64 * y + x] = (
                far * (line[x] + line[x + 4]) + near * (line[x + 1] + line[x + 3])
                + middle * line[x + 2]
            )


cdef void find_valid(const uint8_t* mask, uint8_t* valid) noexcept nogil:
    """True for the cells at least three cells from a masked pixel and one from the edge."""
    cdef uint8_t[68][68] whole
    cdef uint8_t[68] column
    cdef const uint8_t* pixel
    cdef int y, x
    memset(whole, 1, sizeof(whole))
    for y in range(64):
        pixel = mask + 256 * y
        for x in range(64):
            whole[y + 2][x + 2] = (
                pixel[2 * x] & pixel[2 * x + 1] & pixel[2 * x + 128] & pixel[2 * x + 129]
            )
    memset(valid, 0, 64 * 64)
    for y in range(1, 63):
        for x in range(68):
            column[x] = (
                whole[y][x] & whole[y + 1][x] & whole[y + 2][x] & whole[y + 3][x] & whole[y + 4][x]
            )
        for x in range(1, 63):
            valid[64 * y + x] = (
                column[x] & column[x + 1] & column[x + 2] & column[x + 3] & column[x + 4]
            )


def encode(
    const float[:, ::1] crop, const uint8_t[:, ::1] mask, int8_t[:, ::1] code,
    float[:, ::1] contrast,
):
    """Code a 128 by 128 crop as 64 by 64 levels from -7 to 7, with -8 where it is not valid.

    `contrast` receives each cell's local line strength as a share of its brightness.
    """
    cdef float[64 * 64] lines
    cdef float[64 * 64] surround
    cdef float[64 * 64] strength
    cdef uint8_t[64 * 64] valid
    cdef float* local = &contrast[0, 0]
    cdef int8_t* levels = &code[0, 0]
    cdef float level
    cdef int n
    with nogil:
        find_valid(&mask[0, 0], valid)
        halve(&crop[0, 0], lines)
        blur(lines, 1.0 / 32, 1.0 / 4, surround)
        for n in range(64 * 64):
            lines[n] = lines[n] - surround[n] if valid[n] else 0
            strength[n] = fabsf(lines[n])
        blur(strength, 1.0 / 16, 1.0 / 4, local)
        for n in range(64 * 64):
            level = <float>2.8 * lines[n] / (local[n] + <float>1e-20)
            level = min(max(level, <float>-7), <float>7)
            local[n] /= fabsf(surround[n]) + <float>1e-20
            # Below this, what is left is rounding: glare, or a flat fill.
            levels[n] = (
                <int>(level + <float>7.5) - 7 if valid[n] & (local[n] > <float>5e-5) else INVALID
            )
