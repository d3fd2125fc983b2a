# From a comparison's raw figures to -10 log10(false-match rate).

from libc.stdint cimport uint8_t

# The coarse peaks from which more poses are tried, and from which the blocks are compared.
cdef float PROMISING = 3.55
cdef float GATE = 4.0


cdef inline double coarse_score(float peak) noexcept nogil:
    cdef double x = peak / GATE
    return 13 * x * x * x * x


cdef inline double fine_score(
    float fit, float overlap, const uint8_t* probe, const uint8_t* reference
) noexcept nogil:
    return max(13.0, 20 + 130 * (fit - 0.86))
