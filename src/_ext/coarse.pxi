# Coarse alignment: phase correlation of two half-size line codes, at every shift at once.

from libc.math cimport M_PI, cos, exp, hypot, lround, sin
from libc.stdint cimport int8_t, int16_t, uint16_t

from vector cimport (
    aligned_row, vec, vec_and, vec_load, vec_lookup_wrapped, vec_max16, vec_or, vec_scale16,
    vec_shift_left16, vec_shift_right16, vec_splat16, vec_store, vec_sub16, vec_table,
)

cdef enum:
    # The height of a correlation peak that is one standard deviation of chance.
    PEAK_UNIT = 880


# A spectrum's phases in sixteenths of a turn: bits 4n to 4n + 3 of words[r] are row r + 8n.
cdef struct Phases:
    uint16_t[8][16] words


# One phase to each high byte, ready to index a table.
cdef struct WidePhases:
    aligned_row lanes[32]


cdef int8_t[16] COSINES
cdef int8_t[16] SINES
cdef aligned_row WEIGHTS[32]
cdef Plane SHIFT_COSTS


cdef inline int signed_index(int index) noexcept nogil:
    return ((index + 16) & 31) - 16


cdef void make_coarse_tables() noexcept:
    cdef int row, lane
    cdef double frequency
    for lane in range(16):
        COSINES[lane] = lround(127 * cos(M_PI * lane / 8))
        SINES[lane] = lround(127 * sin(M_PI * lane / 8))
        for row in range(32):
            # The lowest frequencies are alike in all palms, and bending spoils the highest.
            frequency = hypot(signed_index(row), lane) / 32
            WEIGHTS[row][lane] = lround(54 * exp(-(frequency / 0.42) ** 2) * (frequency > 0.04))
            SHIFT_COSTS.real[row][lane] = shift_cost(signed_index(row), lane)
            SHIFT_COSTS.imag[row][lane] = shift_cost(signed_index(row), lane - 16)


cdef int shift_cost(int down, int across) noexcept:
    """Small shifts are likelier, so a far peak must be higher to win."""
    return lround(0.8 * PEAK_UNIT * min(hypot(down, across) / 6, 1))


make_coarse_tables()


cdef void find_phases(Plane* image, Phases* phases) noexcept nogil:
    """Quantise the phases of an image's conjugate spectrum. Overwrites the image."""
    cdef int16_t[512] sectors
    cdef int16_t x, y, across, down, sector, steep, shallow
    cdef int n
    to_spectrum(image)
    for n in range(512):
        x, y = (<int16_t*>image)[n], (<int16_t*>image)[512 + n]
        across, down = max(x, <int16_t>-x), max(y, <int16_t>-y)
        # 27146 / 65536 is the tangent of a sixteenth of a turn.
        shallow, steep = across * 27146 >> 16, down * 27146 >> 16
        sector = <int16_t>(down > shallow) + <int16_t>(down > across) + <int16_t>(steep > across)
        # Reflect the first quadrant's sector into the right one.
        sectors[n] = sector ^ (x >> 15 & 7) ^ (y >> 15 & 15)
    for n in range(128):
        (<uint16_t*>phases)[n] = (
            sectors[n] | sectors[128 + n] << 4 | sectors[256 + n] << 8 | sectors[384 + n] << 12
        )


cdef inline void widen(const void* phases, uint16_t extra, WidePhases* wide) noexcept nogil:
    cdef vec words, nibble = vec_splat16(0x0F00), added = vec_splat16(extra)
    cdef vec[4] moved
    cdef int chunk, n
    for chunk in range(128 // LANES):
        words = vec_load(<const char*>phases + 2 * LANES * chunk)
        moved[0], moved[1] = vec_shift_left16(words, 8), vec_shift_left16(words, 4)
        moved[2], moved[3] = words, vec_shift_right16(words, 4)
        for n in range(4):
            vec_store(
                <uint16_t*>wide + 128 * n + LANES * chunk, vec_or(vec_and(moved[n], nibble), added)
            )


cdef inline void widen_probe(const void* phases, WidePhases* wide) noexcept nogil:
    widen(phases, 0, wide)


cdef inline void widen_reference(const void* phases, WidePhases* wide) noexcept nogil:
    # A whole turn keeps differences positive, and the low byte's top bit makes its look-up zero.
    widen(phases, 0x1080, wide)


cdef inline Pair phasor(
    const WidePhases* probe, const WidePhases* reference, int row, int lane
) noexcept nogil:
    cdef vec weight = vec_load(&WEIGHTS[row][lane])
    cdef vec angle = vec_sub16(
        vec_load(&reference.lanes[row][lane]), vec_load(&probe.lanes[row][lane])
    )
    return Pair(
        vec_scale16(vec_lookup_wrapped(vec_table(COSINES), angle), weight),
        vec_scale16(vec_lookup_wrapped(vec_table(SINES), angle), weight),
    )


cdef int correlate(
    const WidePhases* probe, const WidePhases* reference, Plane* middle
) noexcept nogil:
    """The highest correlation less its shift's cost. `middle` keeps what `locate_peak` needs."""
    cdef Pair[8] eight
    cdef Pair net
    cdef vec best = vec_splat16(0)
    cdef int16_t[LANES] peaks
    cdef int16_t peak = 0
    cdef int chunk, lane, row, n
    for chunk in range(16 // LANES):
        lane = chunk * LANES
        for row in range(8):
            begin_transform(
                phasor(probe, reference, row, lane), phasor(probe, reference, row + 8, lane),
                phasor(probe, reference, row + 16, lane), phasor(probe, reference, row + 24, lane),
                row, lane, middle,
            )
    turn_to_rows(middle)
    for chunk in range(16 // LANES):
        for row in range(4):
            end_transform(middle, row, chunk * LANES, eight)
            for n in range(8):
                net = minus(eight[n], load(&SHIFT_COSTS, row + 4 * n, chunk * LANES))
                best = vec_max16(best, vec_max16(net.real, net.imag))
    vec_store(peaks, best)
    for lane in range(LANES):
        peak = max(peak, peaks[lane])
    return peak


cdef void locate_peak(const Plane* middle, int peak, int* down, int* across) noexcept nogil:
    """The first shift, in line-code cells, at which `correlate` found its peak."""
    cdef Plane surface
    cdef const int16_t* values = <const int16_t*>&surface
    cdef const int16_t* costs = <const int16_t*>&SHIFT_COSTS
    cdef int16_t n, first = 1023
    finish_columns(middle, &surface)
    for n in range(1024):
        first = min(first, n if <int16_t>(values[n] - costs[n]) == <int16_t>peak else <int16_t>1023)
    down[0] = 2 * signed_index(first >> 4 & 31)
    across[0] = 2 * ((first & 15) - 16 * (first >> 9))
