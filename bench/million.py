"""A gallery of a million synthetic templates: ``python bench/million.py FOLDER [COUNT]``.

The first run builds the gallery; later ones measure it, as a new process, on one thread. Each
distractor is a patchwork of 4 quarters from 400 synthetic palms, so that no two are alike.
"""

import resource
import sys
import time
from pathlib import Path
from statistics import median

START = time.perf_counter()

import numpy as np  # noqa: E402

import palmcore  # noqa: E402
from palmcore.synthetic import palm_crop  # noqa: E402
from palmcore.template import build_template  # noqa: E402

MATES, DONORS, STEP = 50, 400, 50_000


def palm(person, sample=0):
    return palmcore.extract(palm_crop(person, sample), cropped=True)


def distractors(count):
    donors = [palm(1000 + person) for person in range(DONORS)]
    codes, measures = [each.code() for each in donors], donors[0].measures()
    for a, b, c, d in np.random.default_rng(0).integers(DONORS, size=(count, 4)).tolist():
        code = codes[a].copy()
        code[:32, 32:], code[32:, :32] = codes[b][:32, 32:], codes[c][32:, :32]
        code[32:, 32:] = codes[d][32:, 32:]
        yield build_template("image", {"": (code, measures)})


def build(path, count):
    made, seconds = distractors(count - MATES), 0
    with palmcore.Gallery(path) as gallery:
        gallery.enroll_many((f"mate {person}", palm(person)) for person in range(MATES))
        for start in range(MATES, count, STEP):
            batch = [
                (f"distractor {i}", next(made)) for i in range(start, min(start + STEP, count))
            ]
            seconds += timed(gallery.enroll_many, batch)[0]
    print(f"Enrolled {count:,} in {seconds:.1f} s. Run again to measure.")


def timed(function, *arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def measure(path):
    probe = palm(0, 1)
    with palmcore.Gallery(path, create=False) as gallery, palmcore.Gallery(path) as other:
        ranking = gallery.search(probe, penetration=0.02)
        print(f"First search of {ranking.searched:,}: {time.perf_counter() - START:.1f} s")
        exact, double = (timed(gallery.search, probe, workers=n)[0] for n in (1, 2))
        print(f"Exact search: {exact:.2f} s; {exact / double:.2f}x as fast on two threads")
        probes = [palm(person, 1) for person in range(MATES)]
        for share in (0.02, 0.005, 0.001):
            runs = [timed(gallery.identify, each, penetration=share) for each in probes[:20]]
            seconds = median(run[0] for run in runs)
            found = sum(bool(m and m.identity == f"mate {i}") for i, (_, m) in enumerate(runs))
            print(
                f"Penetration {share}: {1000 * seconds:.0f} ms, {exact / seconds:.0f}x exact; "
                f"found {found} of {len(runs)}"
            )
        enrol = timed(other.enroll, "late", palm(999))[0]
        search, match = timed(gallery.identify, palm(999, 1), penetration=0.001)
        remove = timed(other.remove, match.identity)[0]
        print(
            f"From another connection, enroll: {1000 * enrol:.1f} ms, the search after it: "
            f"{1000 * search:.0f} ms, remove: {1000 * remove:.1f} ms"
        )
    size = ranking.searched * len(probe.to_bytes())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
    print(
        f"Peak memory: {peak / size:.2f}x the templates' bytes; "
        f"file: {path.stat().st_size / size:.2f}x"
    )


if __name__ == "__main__":
    count = int(sys.argv[2]) if len(sys.argv) > 2 else 1_000_000
    path = Path(sys.argv[1], f"synthetic-{count}.db")
    if path.exists():
        measure(path)
    else:
        build(path, count)
