# A cheap ranking of many references: the lowest frequencies' phases, at a few poses and shifts.
#
# References lie in groups, one to a byte lane, so one table look-up scores a vector of them.

from libc.math cimport M_PI, cos, lround
from libc.stdint cimport uint8_t, uint16_t

from vector cimport (
    VEC_BYTES, vec, vec_add8, vec_and, vec_held, vec_load, vec_lookup, vec_max8,
    vec_shift_right16, vec_splat, vec_store, vec_table,
)

cdef enum:
    FREQUENCIES = 96
    GROUP = 128  # a group's sketches, 12 kB, stay in the first-level cache
    TRIALS = 58
    RUN = 32  # so many agreements fit a byte


cdef struct Tables:
    uint16_t[TRIALS][FREQUENCIES] starts  # of the row of AGREEMENTS to use, in bytes


cdef int[FREQUENCIES] LOW_ACROSS
cdef int[FREQUENCIES] LOW_DOWN
cdef int[TRIALS] TRIAL_POSE
# How far each trial's shift turns each frequency, in 32nds of a turn.
cdef uint8_t[TRIALS][FREQUENCIES] TRIAL_TURNS
# Agreement from 0 to 7 with each reference phase, for a probe phase in 32nds of a turn.
cdef uint8_t[32][16] AGREEMENTS


cdef void make_shortlist_tables() noexcept:
    cdef int n, k, x, y, pose
    lowest = sorted([
        (x * x + y * y, x, y)
        for y in range(16) for x in range(-15, 16) if (y > 0 or x > 0) and x * x + y * y > 1
    ])
    for k in range(FREQUENCIES):
        _, LOW_ACROSS[k], LOW_DOWN[k] = lowest[k]
    # Shifts of up to 13 pixels upright, and of 4 pixels in the four neighbouring poses.
    trials = [
        (pose, x, y)
        for pose in [UPRIGHT, UPRIGHT - 1, UPRIGHT + 1, UPRIGHT - SCALES, UPRIGHT + SCALES]
        for y in range(-3, 4) for x in range(-3, 4)
        if x * x + y * y <= (10 if pose == UPRIGHT else 1)
    ]
    for n in range(TRIALS):
        TRIAL_POSE[n], x, y = trials[min(n, len(trials) - 1)]
        for k in range(FREQUENCIES):
            TRIAL_TURNS[n][k] = (LOW_ACROSS[k] * x + LOW_DOWN[k] * y) & 31
    for n in range(32):
        for k in range(16):
            AGREEMENTS[n][k] = lround(3.51 + 3.6 * cos(M_PI * (2 * k - n) / 16))


make_shortlist_tables()


cdef inline void write_sketch(const uint8_t* phases, uint8_t* out, int stride) noexcept nogil:
    cdef int k, row
    for k in range(FREQUENCIES):
        row = LOW_ACROSS[k] & 31
        out[k * stride] = (
            phases[32 * (row & 7) + 2 * LOW_DOWN[k] + (row >> 4)] >> (row >> 1 & 4) & 15
        )


cdef void make_tables(const Probe* probe, Tables* tables) noexcept nogil:
    cdef Phases phases
    cdef uint8_t[FREQUENCIES] sketch
    cdef int n, k
    for n in range(TRIALS):
        if n == 0 or TRIAL_POSE[n] != TRIAL_POSE[n - 1]:
            find_pose_phases(probe, TRIAL_POSE[n], &phases)
            write_sketch(<const uint8_t*>&phases, sketch, 1)
        for k in range(FREQUENCIES):
            tables.starts[n][k] = 16 * ((2 * sketch[k] + TRIAL_TURNS[n][k]) & 31)


cdef void rank_lanes(const Tables* tables, const uint8_t* sketches, uint8_t* out) noexcept nogil:
    """Each of four vectors of references' best agreement over the trials, taken two at a time."""
    cdef vec[4] best
    cdef vec[8] totals
    cdef vec[8] sums
    cdef vec first, second, phases
    cdef int pair, run, k, n
    for n in range(4):
        best[n] = vec_splat(0)
    for pair in range(TRIALS // 2):
        for n in range(8):
            totals[n] = vec_splat(0)
        for run in range(FREQUENCIES // RUN):
            for n in range(8):
                sums[n] = vec_splat(0)
            for k in range(run * RUN, run * RUN + RUN):
                first = vec_table(&AGREEMENTS[0][0] + tables.starts[2 * pair][k])
                second = vec_table(&AGREEMENTS[0][0] + tables.starts[2 * pair + 1][k])
                for n in range(4):
                    phases = vec_held(vec_load(sketches + k * GROUP + n * VEC_BYTES))
                    sums[n] = vec_add8(sums[n], vec_lookup(first, phases))
                    sums[n + 4] = vec_add8(sums[n + 4], vec_lookup(second, phases))
            for n in range(8):
                totals[n] = vec_add8(
                    totals[n], vec_and(vec_shift_right16(sums[n], 2), vec_splat(63))
                )
        for n in range(4):
            best[n] = vec_max8(best[n], vec_max8(totals[n], totals[n + 4]))
    for n in range(4):
        vec_store(out + n * VEC_BYTES, best[n])


cdef void add_group_ranks(
    const Tables* tables, const uint8_t* sketches, uint16_t* ranks
) noexcept nogil:
    cdef uint8_t[GROUP] found
    cdef int n
    for n in range(GROUP // (4 * VEC_BYTES)):
        rank_lanes(tables, sketches + 4 * VEC_BYTES * n, found + 4 * VEC_BYTES * n)
    for n in range(GROUP):
        ranks[n] += found[n]
