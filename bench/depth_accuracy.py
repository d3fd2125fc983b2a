"""3-D accuracy on synthetic scans: ``python bench/depth_accuracy.py [--embossed] [--palms N]``.

The paper's protocol: learn on the first session's ten scans of each palm, enroll one of them, and
probe with the second session's ten. With --embossed, each scan's creases are those of a real
capture in tongji-roi, under PALMCORE_DATA. The exit status is 1 if a target is missed.
"""

import argparse
import os
import resource
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import cdist

from palmcore import compare_all, depth, extract_depth
from palmcore.evaluation import eer
from palmcore.learn import OLDA, RankSVM
from palmcore.methods import GlobalShape
from palmcore.synthetic import scan
from palmcore.template import build_template


def shape_only(template):
    shape = np.frombuffer(template.to_bytes(), np.int8, 64, template._layout.shape)
    return build_template("depth", {}, shape)


def real_creases(palm, sample):
    """The dark lines of a Tongji crop, as grooves about as deep as a real scan's."""
    name = f"session{sample // 10 + 1}/{10 * palm + sample % 10 + 1:05}.bmp"
    path = Path(os.environ["PALMCORE_DATA"], "tongji-roi", name)
    light = np.log1p(np.asarray(Image.open(path).convert("L"), np.float32))
    dark = np.maximum(gaussian_filter(light, 6) - gaussian_filter(light, 1), 0)
    return np.rot90(0.08 * dark / dark.std())


def rates(scores, mated):
    """The share of probes whose own palm is not alone in first place, and the EER."""
    missed = scores[mated] <= np.where(mated, -np.inf, scores).max(axis=1)
    return missed.mean(), eer(scores[mated].clip(-1e9), scores[~mated].clip(-1e9))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--embossed", action="store_true")
    parser.add_argument("--palms", type=int, default=400)
    options = parser.parse_args()
    method, features, templates, plain = GlobalShape(), ([], []), ([], []), ([], [])
    for palm, sample in np.ndindex(options.palms, 20):
        creases = real_creases(palm, sample) if options.embossed else None
        region = depth.find_region(scan(palm, sample, view="region", creases=creases))
        features[sample // 10].append(method.extract(region))
        if sample == 0 or sample >= 10:
            templates[sample // 10].append(extract_depth(region))
            plain[sample // 10].append(depth.global_features(region))
    (training, probes), palms = features, np.repeat(np.arange(options.palms), 10)
    mated = palms[:, None] == np.arange(options.palms)

    def row(name, scores):
        error, equal = rates(scores, mated)
        print(f"| {name} | {np.isfinite(scores).mean():.1%} | {error:.2%} | {equal:.3%} |")
        return error, equal

    print(f"Synthetic{', with real creases' * options.embossed}: {options.palms} palms × 20 scans")
    print("| Comparison | Penetration | Rank-1 error | EER |\n|---|---|---|---|")
    known, asked = (np.array([each.shape for each in part]) for part in features)
    raw = row("Raw global features", -cdist(plain[1], plain[0], "seuclidean"))
    row("The same, of the smoothed region", -cdist(asked, known[::10], "seuclidean"))
    olda = OLDA(15).fit(known, palms)
    row("OLDA space, Γ = 15", -cdist(olda.transform(asked), olda.transform(known[::10])))
    started = time.perf_counter()
    RankSVM().fit(olda.transform(known), palms)
    seconds = time.perf_counter() - started

    method.fit(training, palms).enroll(training[::10], palms[::10]).scheme = "exhaustive"
    dice, errors = row("Dice, exhaustive", method.compare(probes)), {}
    for method.scheme in ("coarse", "ranksvm"):
        for method.penetration in (0.29, 0.2, 0.1, 0.05):
            scores = method.compare(probes)
            errors[method.scheme, method.penetration] = row(f"Dice, {method.scheme}", scores)[0]
    shapes = [[shape_only(each) for each in session] for session in templates]
    row("Default, shape only", compare_all(shapes[1], shapes[0]))
    scores = compare_all(templates[1], templates[0])
    default = row("Default", scores)
    for score in (20, 30, 40):
        print(f"Non-mated pairs that score {score} or more: {np.mean(scores[~mated] >= score):.4%}")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"RankSVM fitted in {seconds:.1f} s; the whole run's peak memory was {peak:.2f} GB")

    targets = {"the default has at most half of Dice's EER": default[1] <= dice[1] / 2}
    if not options.embossed:
        targets |= {
            "the raw EER is 10 to 15%": 0.1 <= raw[1] <= 0.15,
            "the coarse scheme's error is under 1.3%": errors["coarse", 0.29] < 0.013,
            "RankSVM's error is under 1.3%": errors["ranksvm", 0.29] < 0.013,
            "RankSVM fits in 30 s and 1 GB": seconds < 30 and peak < 1,
        }
    for target, met in targets.items():
        print(f"{'met' if met else 'MISSED'}: {target}")
    return not all(targets.values())


if __name__ == "__main__":
    sys.exit(main())
