# From a comparison's raw figures to -10 log10(false-match rate).

from libc.stdint cimport uint8_t

# The coarse peak from which a pair's blocks are compared.
cdef float GATE = 4.0


cdef inline double coarse_score(float peak) noexcept nogil:
    return 13 * (peak / GATE) ** 4


cdef inline double fine_score(
    float fit, float overlap, const uint8_t* probe, const uint8_t* reference
) noexcept nogil:
    return max(13.0, 20 + 130 * (fit - 0.86))
