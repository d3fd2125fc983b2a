# Fine comparison: 8 by 8 blocks of the reference each seek their own shift, drawn toward
# their neighbours'.

from libc.math cimport sqrtf
from libc.stdint cimport int8_t, int32_t, uint8_t

from vector cimport (
    VEC_BYTES, vec, vec_add16, vec_dot8, vec_dot16, vec_load, vec_splat16, vec_store,
)

cdef enum:
    REACH = 4  # how far a block may move, in cells
    WINDOW = 2 * REACH + 1
    SHIFTS = WINDOW * WINDOW
    # The probe lies on a canvas wide enough for any coarse shift and block move.
    MARGIN = 32 + REACH
    CANVAS = 64 + 2 * MARGIN
    BLANK = 128


cdef struct Blocks:
    float[SHIFTS][64] support  # each block's agreement with its neighbours', at each shift
    float[64] best
    float overlap  # the share of the blocks that show lines in both palms


cdef void correlate_blocks(
    const uint8_t* probe, const int8_t* reference, float* products
) noexcept nogil:
    """products[shift][block], with `probe` at the canvas cell under the reference's first."""
    cdef int32_t[SHIFTS][128] halves
    cdef vec[8] rows
    cdef vec total, ones = vec_splat16(1)
    cdef const uint8_t* under
    cdef int band, chunk, row, down, across, n
    for band in range(8):
        for chunk in range(64 // VEC_BYTES):
            for row in range(8):
                rows[row] = vec_load(reference + 64 * (8 * band + row) + chunk * VEC_BYTES)
            for down in range(WINDOW):
                under = probe + (8 * band + down - REACH) * CANVAS + chunk * VEC_BYTES - REACH
                for across in range(WINDOW):
                    total = vec_dot8(vec_load(under + across), rows[0])
                    for row in range(1, 8):
                        total = vec_add16(
                            total, vec_dot8(vec_load(under + row * CANVAS + across), rows[row])
                        )
                    vec_store(
                        &halves[down * WINDOW + across][16 * band + chunk * VEC_BYTES // 4],
                        vec_dot16(total, ones),
                    )
    for n in range(SHIFTS * 64):
        products[n] = (<int32_t*>halves)[2 * n] + (<int32_t*>halves)[2 * n + 1]


cdef float match_blocks(const uint8_t* probe, const int8_t* reference, Blocks* out) noexcept nogil:
    """The root mean square of the blocks' best supports."""
    cdef float[SHIFTS][64] products
    cdef float[64] mean
    cdef float[64] gain
    cdef float[64] best
    cdef float[64] has_left
    cdef float[64] has_right
    cdef float[80] own
    cdef float[SHIFTS * 64 + 2] column
    cdef float value, total = 0, overlap = 0, two = 2  # a literal would widen to double
    cdef int shift, block
    correlate_blocks(probe, reference, &products[0][0])

    # A block counts by how far one shift stands out from its others, so that a strong crease,
    # which fits many palms and fits all along itself, is worth no more than fine wrinkles.
    for block in range(64):
        mean[block] = gain[block] = best[block] = 0
        has_left[block], has_right[block] = block & 7 != 0, block & 7 != 7
    for shift in range(SHIFTS):
        for block in range(64):
            mean[block] += products[shift][block]
    for block in range(64):
        mean[block] /= <float>SHIFTS
    for shift in range(SHIFTS):
        for block in range(64):
            value = products[shift][block] - mean[block]
            gain[block] += value * value
    for block in range(64):
        value = gain[block] / SHIFTS
        gain[block] = <float>1 / sqrtf(value + <float>2.2e5)
        mean[block] *= gain[block]
        own[block] = value * gain[block] * gain[block]
    for block in range(64):
        overlap += own[block]

    for block in range(80):
        own[block] = 0
    column[0] = column[SHIFTS * 64 + 1] = 0
    for shift in range(SHIFTS):
        for block in range(64):
            own[8 + block] = products[shift][block] * gain[block] - mean[block]
        for block in range(64):
            column[1 + 64 * shift + block] = own[block] + own[block + 16] + two * own[block + 8]
    for shift in range(SHIFTS):
        for block in range(64):
            value = (
                has_left[block] * column[64 * shift + block]
                + has_right[block] * column[64 * shift + block + 2]
                + two * column[64 * shift + block + 1]
            )
            out.support[shift][block] = value
            best[block] = value if value > best[block] else best[block]
    for block in range(64):
        out.best[block] = best[block] / 16
        total += out.best[block] * out.best[block]
    out.overlap = overlap / 64
    return sqrtf(total / 64)
