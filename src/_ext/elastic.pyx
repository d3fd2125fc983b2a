"""The elastic comparison: a coarse alignment for every pair, and blocks for those that align."""

from libc.stdint cimport int8_t, uint8_t, uint16_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from vector cimport vec_prefetch

include "fourier.pxi"
include "coarse.pxi"
include "blocks.pxi"
include "probe.pxi"
include "score.pxi"
include "shortlist.pxi"

cdef enum:
    MEASURES = CODE_BYTES + 256  # where a band's record has its measures, after the phases


cdef struct Match:
    double score
    float peak
    bint aligned
    int pose
    int down
    int across


cdef struct Alignment:
    int peak
    int pose
    Plane* middle
    Plane* spare


cdef inline const Measures* measures_of(const uint8_t* record) noexcept nogil:
    return <const Measures*>(record + MEASURES)


cdef inline void try_pose(
    Probe* probe, int pose, const WidePhases* reference, Alignment* best
) noexcept nogil:
    cdef int peak = correlate(pose_phases(probe, pose), reference, best.spare)
    if peak > best.peak:
        best[0] = Alignment(peak, pose, best.spare, best.middle)


cdef inline void try_neighbours(
    Probe* probe, const WidePhases* reference, uint8_t* tried, Alignment* best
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


cdef inline double align(Probe* probe, const uint8_t* record, Match* out) noexcept nogil:
    """Find the pose and, if it passes the gate, the shift. Gives the coarse evidence."""
    cdef WidePhases reference
    cdef Plane[2] middles
    cdef uint8_t[POSES] tried
    cdef Alignment best = Alignment(-1, UPRIGHT, &middles[0], &middles[1])
    cdef int centre = -1, offset
    cdef double evidence, scale = coarse_evidence(
        1.0 / PEAK_UNIT, measures_of(probe.record), measures_of(record)
    )
    memset(tried, 0, sizeof(tried))
    widen_reference(record + CODE_BYTES, &reference)
    tried[UPRIGHT] = True
    try_pose(probe, UPRIGHT, &reference, &best)
    while best.pose != centre:
        centre = best.pose
        try_neighbours(probe, &reference, tried, &best)
        evidence = best.peak * scale
        if evidence < COARSE_GATE:
            break
        for offset in range(0, CODE_BYTES + 64, 64):
            vec_prefetch(record + offset)
    out.peak, out.pose = best.peak / <float>PEAK_UNIT, best.pose
    if evidence >= COARSE_GATE:
        locate_peak(best.middle, best.peak, &out.down, &out.across)
    return evidence


cdef bint compare_one(
    Probe* probe, const uint8_t* record, Match* out, Blocks* blocks
) noexcept nogil:
    """Compare with one reference. False if memory ran out."""
    cdef const Measures* ours = measures_of(probe.record)
    cdef const Measures* theirs = measures_of(record)
    cdef int8_t[64 * 64] code
    cdef const uint8_t* canvas
    cdef double evidence = align(probe, record, out), score
    out.aligned = False
    if evidence < COARSE_GATE:
        score = coarse_score(evidence)
    else:
        canvas = pose_canvas(probe, out.pose)
        if canvas == NULL:
            return False
        canvas += out.down * CANVAS + out.across
        unpack(record, code)
        screen_blocks(canvas, code, blocks)
        evidence = screen_evidence(blocks.fit, blocks.overlap, evidence)
        if evidence < SCREEN_GATE:
            score = screen_score(evidence)
        else:
            match_blocks(canvas, code, blocks)
            out.aligned = True
            score = fine_score(blocks.fit, ours, theirs)
    out.score = less_pattern(score, ours, theirs)
    return True


cdef bint score_records(
    const uint8_t* record, const uint8_t* references, Py_ssize_t stride, const Py_ssize_t* rows,
    Py_ssize_t count, double* scores,
) noexcept nogil:
    """Add each chosen reference's score to `scores`. False if memory ran out."""
    cdef Probe* probe = new_probe(record)
    cdef Blocks blocks
    cdef Match found
    cdef Py_ssize_t n, offset
    cdef bint working = probe != NULL
    for n in range(count):
        for offset in range(CODE_BYTES, MEASURES + 64, 64):
            vec_prefetch(references + stride * rows[min(n + 1, count - 1)] + offset)
        working = working and compare_one(probe, references + stride * rows[n], &found, &blocks)
        if not working:
            break
        scores[n] += found.score
    free_probe(probe)
    return working


def add_scores(
    const uint8_t* record, const uint8_t[:, ::1] references, Py_ssize_t offset,
    const Py_ssize_t[::1] rows, double[::1] scores,
):
    """Add to `scores` a band record's score against the one at `offset` in each chosen row."""
    cdef bint done
    with nogil:
        done = score_records(
            record, &references[0, offset], references.shape[1], &rows[0], rows.shape[0],
            &scores[0],
        )
    if not done:
        raise MemoryError


def explain(
    const uint8_t* record, const uint8_t* reference, float[:, ::1] moves, float[::1] supports
):
    """How a pair was scored. For an aligned pair, fills in each block's move and support."""
    cdef Probe* probe = new_probe(record)
    cdef Blocks blocks
    cdef Match found = Match(0, 0, False, UPRIGHT, 0, 0)
    cdef int block, shift
    cdef bint done = probe != NULL and compare_one(probe, reference, &found, &blocks)
    free_probe(probe)
    if not done:
        raise MemoryError
    for block in range(64 * found.aligned):
        supports[block] = blocks.best[block]
        for shift in range(SHIFTS):
            if blocks.support[shift][block] == 16 * blocks.best[block] > 0:
                moves[block, 0] = 2 * (shift % WINDOW - REACH)
                moves[block, 1] = 2 * (shift // WINDOW - REACH)
    return {
        "score": found.score,
        "peak": found.peak,
        "aligned": found.aligned,
        "turn": pose_turn(found.pose),
        "scale": pose_scale(found.pose),
        "shift": (2 * found.across, 2 * found.down),
        "fit": blocks.fit if found.aligned else 0.0,
        "overlap": blocks.overlap if found.aligned else 0.0,
    }


def write_sketches(
    const uint8_t[:, ::1] references, Py_ssize_t offset, Py_ssize_t start, Py_ssize_t end,
    uint8_t[:, :, ::1] sketches,
):
    """Fill in sketches[row // 128, :, row % 128] from the band records at `offset` in some rows."""
    cdef Py_ssize_t row
    with nogil:
        for row in range(start, end):
            write_sketch(
                &references[row, offset + CODE_BYTES], &sketches[row // GROUP, 0, row % GROUP], GROUP
            )


def add_ranks(const uint8_t* record, const uint8_t[:, :, ::1] sketches, uint16_t[::1] ranks):
    """Add to each row's rank its sketch's agreement with a band record, from 0 to 224."""
    cdef Probe* probe = new_probe(record)
    cdef Tables* tables = <Tables*>malloc(sizeof(Tables))
    cdef Py_ssize_t group
    try:
        if probe == NULL or tables == NULL:
            raise MemoryError
        with nogil:
            make_tables(probe, tables)
            for group in range(ranks.shape[0] // GROUP):
                add_group_ranks(tables, &sketches[group, 0, 0], &ranks[group * GROUP])
    finally:
        free(tables)
        free_probe(probe)


def phases(const uint8_t* code):
    """The phases that follow a packed line code in its band's record."""
    cdef Probe* probe = new_probe(code)
    cdef Phases found
    if probe == NULL:
        raise MemoryError
    find_pose_phases(probe, UPRIGHT, &found)
    free_probe(probe)
    return (<char*>&found)[:sizeof(found)]


include "template.pxi"
