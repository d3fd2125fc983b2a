"""The elastic comparison: a coarse alignment for every pair, and blocks for those that align."""

from libc.stdint cimport int8_t, uint8_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from vector cimport vec_prefetch

include "fourier.pxi"
include "coarse.pxi"
include "blocks.pxi"
include "probe.pxi"

cdef enum:
    # About 1 pair of different palms in 25 has a peak this high.
    GATE = 41 * PEAK_UNIT // 10


cdef struct Match:
    float peak
    float pose
    float down
    float across
    float fit
    float overlap


cdef struct Alignment:
    int peak
    int pose
    Plane* surface
    Plane* spare


cdef inline void try_pose(
    Probe* probe, int pose, const WidePhases* reference, Alignment* best
) noexcept nogil:
    cdef int peak = correlate(pose_phases(probe, pose), reference, best.spare)
    if peak > best.peak:
        best[0] = Alignment(peak, pose, best.spare, best.surface)


cdef inline void try_neighbours(
    Probe* probe, const WidePhases* reference, bint* tried, Alignment* best
) noexcept nogil:
    """Try the poses one step of turn or of scale from the best."""
    cdef int turn = best.pose // SCALES, scale = best.pose % SCALES, n, pose
    cdef int[4] turns = [turn - 1, turn + 1, turn, turn]
    cdef int[4] scales = [scale, scale, scale - 1, scale + 1]
    for n in range(4):
        pose = turns[n] * SCALES + scales[n]
        if 0 <= turns[n] < TURNS and 0 <= scales[n] < SCALES and not tried[pose]:
            tried[pose] = True
            try_pose(probe, pose, reference, best)


cdef bint compare_one(Probe* probe, const uint8_t* record, Match* out, Blocks* blocks) noexcept nogil:
    """Compare with one reference. False if memory ran out."""
    cdef WidePhases reference
    cdef Plane[2] surfaces
    cdef int8_t[64 * 64] code
    cdef bint[POSES] tried
    cdef Alignment best = Alignment(-1, UPRIGHT, &surfaces[0], &surfaces[1])
    cdef int centre = UPRIGHT, down, across
    cdef const uint8_t* canvas
    memset(tried, 0, sizeof(tried))
    widen_reference(record + CODE_BYTES, &reference)
    tried[UPRIGHT] = True
    try_pose(probe, UPRIGHT, &reference, &best)
    try_neighbours(probe, &reference, tried, &best)
    out[0] = Match(best.peak / <float>PEAK_UNIT, best.pose, 0, 0, 0, 0)
    if best.peak < GATE:
        return True

    for down in range(0, CODE_BYTES, 64):
        vec_prefetch(record + down)
    while best.pose != centre:
        centre = best.pose
        try_neighbours(probe, &reference, tried, &best)
    locate_peak(best.surface, best.peak, &down, &across)
    canvas = pose_canvas(probe, best.pose)
    if canvas == NULL:
        return False
    unpack(record, code)
    out.fit = match_blocks(canvas + down * CANVAS + across, code, blocks)
    out.pose, out.down, out.across, out.overlap = best.pose, down, across, blocks.overlap
    return True


def phases(const uint8_t[::1] code, uint8_t[::1] out):
    cdef Probe* probe = <Probe*>malloc(sizeof(Probe))
    cdef Phases found
    begin_probe(probe, &code[0])
    find_pose_phases(probe, UPRIGHT, &found)
    memcpy(&out[0], &found, sizeof(found))
    free(probe)


def details(const uint8_t[::1] record, const uint8_t[:, ::1] references, float[:, ::1] out):
    cdef Probe* probe = <Probe*>malloc(sizeof(Probe))
    cdef Blocks blocks
    cdef Py_ssize_t n
    begin_probe(probe, &record[0])
    for n in range(references.shape[0]):
        compare_one(probe, &references[n, 0], <Match*>&out[n, 0], &blocks)
    end_probe(probe)
    free(probe)
