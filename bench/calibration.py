"""Whether scores keep their promise on the real sets: ``python bench/calibration.py``.

PALMCORE_DATA names the folder of sets. Prints the tables of docs/accuracy.md on false-match rates,
faults, quality, tolerance and penetration. It exits with 1 if a rate is over twice its promise.
"""

import os
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

import palmcore
from palmcore.cli.output import progress
from palmcore.evaluation import load_dataset
from palmcore.gallery import threshold
from palmcore.matching import References

BANDS = ("460", "630", "700", "850", "940", "WHT")
SETS = [("casia-ms", band) for band in (*BANDS, "fused")] + [
    (name, "") for name in ("casia-palmprint", "polyu-nir", "polyu-600", "tongji-roi", "loose-roi")
]
Y, X = np.mgrid[:128, :128]
FAULTS = {
    "None": lambda crop: crop,
    "Half black": lambda crop: crop * (X < 64),
    "Glare on the middle": lambda crop: np.where(
        np.maximum(abs(X - 64), abs(Y - 64)) < 35, 255, crop
    ),
    "Blur, σ 2": lambda crop: ndimage.gaussian_filter(crop, 2).round(),
    "Blur, σ 4": lambda crop: ndimage.gaussian_filter(crop, 4).round(),
    "A twentieth of the contrast": lambda crop: (crop / 20 + 100).round(),
    "Stripes": lambda crop: crop + 2 * np.sin(0.7 * X + 0.2 * Y),
    "Chequers": lambda crop: crop + 3 * ((X // 8 + Y // 8) % 2),
    "Grid": lambda crop: crop - 10 * ((X % 24 < 2) | (Y % 24 < 2)),
    "Faint rings": lambda crop: crop + np.sin(0.7 * np.hypot(X - 64, Y - 64)),
    "Rings": lambda crop: crop + 4 * np.sin(0.7 * np.hypot(X - 64, Y - 64)),
}


class Scored:
    """Each palm's first capture against all the other captures."""

    def __init__(self, templates, palms):
        self.palms, first, labels = np.unique(palms, return_index=True, return_inverse=True)
        probes = np.setdiff1d(np.arange(len(palms)), first)
        self.references = [templates[row] for row in first]
        self.probes, self.labels = [templates[row] for row in probes], labels[probes]
        # A refused capture is falsely rejected, and has no non-mated scores.
        self.scores = np.full((len(probes), len(first)), np.nan)
        rows, columns = (
            np.flatnonzero(list(map(usable, ts))) for ts in (self.probes, self.references)
        )
        self.scores[np.ix_(rows, columns)] = palmcore.compare_all(
            filter(usable, self.probes), filter(usable, self.references), workers=-1
        )
        same = self.labels[:, None] == np.arange(len(first))
        self.mated = np.nan_to_num(self.scores[same])
        self.non_mated = self.scores[~same & ~np.isnan(self.scores)]

    def excess(self, score, offset=0.0):
        """The false-match rate at a score, over the promised one."""
        return np.mean(self.non_mated - offset >= score) * 10 ** (score / 10)

    def least_offset(self):
        """What must be taken off every score for this set to keep its promise at 30 and 40."""
        return max(np.quantile(self.non_mated, 1 - 10 ** (-s / 10)) - s for s in (30, 40))


def usable(template):
    return isinstance(template, palmcore.Template)


def table(header, rows):
    print("\n| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def load(root, name, band):
    dataset = load_dataset(root / name).select(bands=[band] if band in BANDS else [])
    paths = [capture.source for capture in dataset.captures()]
    templates = palmcore.extract_many(paths, cropped=name.endswith("roi"), workers=-1)
    palms = [capture.palm for capture in dataset.captures()]
    return paths, list(progress(templates, f"{name} {band}", len(paths))), palms


def rates(sets):
    """Shipped scores, and scores whose one offset was fitted with that set left out."""
    for name, scored in sets.items():
        # A set's other bands show the same palms, so they are left out with it.
        others = [each for other, each in sets.items() if other.split()[0] != name.split()[0]]
        offset = max(each.least_offset() for each in others)
        figures = [scored.excess(s, shift) for shift in (0, offset) for s in (30, 40)]
        yield name, len(scored.non_mated), figures, np.mean(scored.mated < 40)


def other_hands(sets):
    for name in "casia-ms 850", "casia-ms 460", "casia-palmprint":
        scored = sets[name]
        people = np.array([palm[:-2] for palm in scored.palms])
        kin = people[scored.labels, None] == people
        kin[np.arange(len(kin)), scored.labels] = False
        scores = scored.scores[kin]
        shares = (f"{np.mean(each >= 20):.2%}" for each in (scores, scored.non_mated))
        yield name, f"{len(scores):,}", *shares, f"{np.nanmax(scores):.0f}"


def strangers(sets):
    """Half the palms are enrolled, and every probe is identified at the default rate."""
    for name in "tongji-roi", "polyu-nir":
        scored = sets[name]
        half = len(scored.palms) // 2
        scores, known = scored.scores[:, :half], scored.labels < half
        accepted = scores.max(axis=1) >= threshold(1e-3, half)
        named = accepted & (scores.argmax(axis=1) == scored.labels)
        yield (
            name,
            *(f"{each.sum():,} of {len(each):,}" for each in (accepted[~known], named[known])),
        )


def faults(crops, palms):
    for name, spoil in FAULTS.items():
        spoiled = (spoil(crop.astype(float)).clip(0) for crop in crops)
        scored = Scored(list(palmcore.extract_many(spoiled, cropped=True)), palms)
        quality = np.median([each.quality.value for each in filter(usable, scored.probes)])
        excess = (f"{scored.excess(score):.2f}" for score in (30, 40))
        yield name, *excess, f"{np.mean(scored.mated < 40):.1%}", f"{quality:.0f}"


def quality_bins(sets):
    pairs = [
        (min(probe.quality.value, scored.references[label].quality.value), score)
        for scored in sets.values()
        for probe, label, score in zip(scored.probes, scored.labels, scored.mated, strict=True)
        if usable(probe) and usable(scored.references[label])
    ]
    quality, scores = np.array(pairs).T
    for low, high in (0, 80), (80, 90), (90, 101):
        chosen = scores[(quality >= low) & (quality < high)]
        yield f"{low} to {min(high, 100)}", f"{len(chosen):,}", f"{np.mean(chosen < 60):.2%}"


def tolerance(crops):
    references = [palmcore.extract(crop, cropped=True) for crop in crops[::2]]
    for turn, scale, shift in [
        (0, 1, 30), (0, 1, 50), (10, 1, 0), (15, 1, 0), (0, 0.88, 14), (0, 1.12, 14), (0, 1.2, 0),
        (8, 1.1, 10),
    ]:  # fmt: skip
        step = np.exp(-1j * np.radians(turn)) / scale
        start = (1 - step) * (64 + 64j) - shift * (0.8 + 0.6j)
        matrix = step.real, -step.imag, start.real, step.imag, step.real, start.imag
        moved = (
            Image.fromarray(crop).transform((128, 128), Image.AFFINE, matrix, Image.BICUBIC)
            for crop in crops[1::2]
        )
        probes = palmcore.extract_many(moved, cropped=True)
        kept = [
            usable(a) and palmcore.compare(a, b) >= 40
            for a, b in zip(probes, references, strict=True)
        ]
        yield f"{turn}°", scale, shift, f"{np.mean(kept):.1%}"


def penetration(sets):
    """One reference a palm, among 12,000 real templates of another database."""
    for name, scored in sets.items():
        if name.endswith("fused"):
            continue
        other = sets["polyu-nir" if name == "tongji-roi" else "tongji-roi"]
        extra = other.probes + other.references
        if name == "tongji-roi":
            extra += [each for band in BANDS for each in sets[f"casia-ms {band}"].probes]
        packed = References(scored.references + extra)
        chosen = np.arange(0, len(scored.probes), 1 + len(scored.probes) // 2000)
        found = np.nanargmax(scored.scores[chosen], axis=1) == scored.labels[chosen]
        lost = [
            scored.labels[row] not in packed.shortlist(scored.probes[row], len(packed) // 50)
            for row in chosen[found]
        ]
        yield name, len(chosen), sum(lost)


def main(root):
    loaded = {f"{name} {band}".strip(): load(root, name, band) for name, band in SETS}
    sets = {name: Scored(templates, palms) for name, (_, templates, palms) in loaded.items()}
    measured = list(rates(sets))
    table(
        [
            "Set",
            "Non-mated pairs",
            "At 30",
            "At 40",
            "Left out, at 30",
            "Left out, at 40",
            "Mated under 40",
        ],
        (
            (name, f"{count:,}", *(f"{each:.2f}" for each in figures), f"{rejected:.2%}")
            for name, count, figures, rejected in measured
        ),
    )
    table(
        ["Set", "Other-hand pairs", "They reach 20", "All non-mates do", "Highest"],
        other_hands(sets),
    )
    table(["Set", "Strangers accepted", "Enrolled palms named"], strangers(sets))
    paths, _, palms = loaded["tongji-roi"]
    crops = [np.asarray(Image.open(path)) for path in paths[::10]]
    table(
        ["Fault on both crops", "At 30", "At 40", "Mated under 40", "Quality"],
        faults(crops, palms[::10]),
    )
    table(["Quality of the worse capture", "Mated pairs", "Under 60"], quality_bins(sets))
    table(["Turn", "Scale", "Shift, pixels", "Mated pairs reaching 40"], tolerance(crops))
    losses = list(penetration(sets))
    losses.append(("All but loose-roi", *np.sum([row[1:] for row in losses[:-1]], axis=0)))
    table(
        ["Set", "Probes", "Rank-1 lost at 2%, points"],
        ((name, f"{count:,}", f"{100 * lost / count:.2f}") for name, count, lost in losses),
    )
    return int(max(max(figures) for _, _, figures, _ in measured) > 2)


if __name__ == "__main__":
    if not os.environ.get("PALMCORE_DATA"):
        sys.exit(__doc__)
    sys.exit(main(Path(os.environ["PALMCORE_DATA"])))
