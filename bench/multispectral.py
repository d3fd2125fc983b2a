"""The tables of Rajagopal and Manoharan, with palmcore's methods beside the paper's claims.

``python bench/multispectral.py`` prints them all; ``--help`` shows how to ask for fewer.
PALMCORE_DATA names the folder of sets.
"""

import argparse
import os
from pathlib import Path

import numpy as np

from palmcore._parallel import ordered_map
from palmcore.errors import PalmcoreError
from palmcore.evaluation import DefaultMethod, evaluate, load_dataset, split
from palmcore.methods import METHODS
from palmcore.methods.matchers import palm_crops

SETS = {"casia-ms": (("850",), 4), "polyu-nir": ((), 6)}  # bands, most enrolled
GROUPS = ("left", "right", "both", "second-half")
NAMES = (
    "default",
    "kpca-radon",
    "mfrat",
    "kpca",
    "radon",
    "eigenvalues",
    "ordinal-code",
    "competitive-code",
)

# The paper's tables 1 to 8, in percent, by images enrolled. Its EERs name no hand.
CLAIMED = ("MFRT + KPCA", "MFRT", "KPCA", "Ordinal Code", "Competitive Code")
CLAIMS = {
    ("casia-ms", "left"): (
        "94.31 98.22 98.36 99.82",
        "94.12 96.33 98.46 98.71",
        "94.15 97.44 98.22 98.82",
        "91.00 96.33 97.67 98.78",
        "84.67 93.00 95.33 95.75",
    ),
    ("casia-ms", "right"): (
        "95.37 98.32 98.46 99.81",
        "96.25 97.38 98.40 98.90",
        "95.45 97.52 98.62 98.82",
        "93.33 95.17 97.83 98.91",
        "87.83 93.67 96.17 97.83",
    ),
    ("casia-ms", "both"): (
        "97.37/1.39 98.45/0.68 98.66/0.54 99.88/0.23",
        "97.25/1.48 97.38/0.87 98.68/0.62 98.88/0.41",
        "96.45/1.62 97.52/0.87 98.72/0.58 98.79/0.38",
        "94.33/3.11 97.17/1.61 98.83/1.00 98.63/1.98",
        "84.83/6.01 93.69/3.11 95.17/2.00 95.30/1.98",
    ),
    ("polyu-nir", "left"): (
        "99.41 99.62 99.70 99.82 99.99 100",
        "97.48 99.43 99.58 99.61 99.81 99.89",
        "98.38 99.53 99.72 99.82 99.96 99.99",
        "91.00 95.00 96.00 97.30 97.93 98.93",
        "85.80 91.42 92.93 94.35 95.80 96.87",
    ),
    ("polyu-nir", "right"): (
        "99.56 99.66 99.72 99.89 99.99 100",
        "98.48 99.49 99.52 99.65 99.81 99.95",
        "99.45 99.60 99.67 99.85 99.99 99.99",
        "91.33 95.50 96.82 97.26 97.86 98.86",
        "85.96 91.42 92.71 93.29 94.67 95.00",
    ),
    ("polyu-nir", "both"): (
        "99.58/0.32 99.70/0.08 99.87/0.04 99.97/0.03 99.99/0.01 100/0.006",
        "98.42/0.68 99.48/0.47 99.62/0.32 99.66/0.21 99.91/0.18 99.96/0.10",
        "99.45/0.62 99.58/0.47 99.80/0.28 99.88/0.18 99.92/0.10 99.97/0.08",
        "91.33/1.43 93.50/1.18 94.82/1.13 95.86/0.81 95.86/0.78 97.86/0.67",
        "85.96/4.48 92.42/2.74 93.11/1.80 93.29/1.38 94.07/1.11 94.50/0.95",
    ),
}


class Scored:
    """A method that learns nothing, with its scores worked out once for every table."""

    def __init__(self, method, features, captures, most):
        def usable(side):
            return [each for each in side if not isinstance(features[each], PalmcoreError)]

        probes = usable(split(captures, "first", 1).probes)
        references = usable(split(captures, "first", most).references)
        self.extract = method.extract
        self.rows = {id(features[each]): row for row, each in enumerate(probes)}
        self.columns = {id(features[each]): column for column, each in enumerate(references)}
        enrolled = [features[each] for each in references]
        batches = (
            [features[each] for each in probes[start : start + 500]]
            for start in range(0, len(probes), 500)
        )
        self.scores = np.vstack(
            list(ordered_map(lambda batch: method.compare(batch, enrolled), batches, -1))
        )

    def compare(self, probes, references):
        rows = [self.rows[id(each)] for each in probes]
        return self.scores[np.ix_(rows, [self.columns[id(each)] for each in references])]


def for_each(function, captures):
    """``{capture: function(capture)}``, with the error in place of a refused one."""

    def attempt(capture):
        try:
            return function(capture)
        except PalmcoreError as error:
            return error.with_traceback(None)

    return dict(zip(captures, ordered_map(attempt, captures, -1), strict=True))


def palms_of(group, palms):
    if group in ("both", "second-half"):
        return palms if group == "both" else palms[len(palms) // 2 :]
    # PolyU names no hand, but the thumb lies as on CASIA's left hands in its odd-numbered palms.
    left = [int(palm) % 2 == 1 if palm.isdigit() else palm.endswith("l") for palm in palms]
    return [palm for palm, is_left in zip(palms, left, strict=True) if is_left == (group == "left")]


def features_of(method, captures, crops):
    """Each capture's features. `crops` keeps the regions, which all but the default share."""
    if isinstance(method, DefaultMethod):
        return for_each(lambda each: method.extract(each.source, False), captures)
    if not crops:
        crops.update(for_each(lambda each: palm_crops(each.source, False), captures))
    usable = [each for each in captures if not isinstance(crops[each], PalmcoreError)]
    return crops | for_each(lambda each: {"": method.describe(crops[each][""])}, usable)


def print_tables(root, folder, groups, names):
    bands, most = SETS[folder]
    dataset = load_dataset(root / folder).select(bands=bands)
    captures, crops = dataset.captures(), {}
    counts = range(1, most + 1)
    rows = {group: {} for group in groups}
    for name in names:
        method = DefaultMethod() if name == "default" else METHODS[name]()
        features = features_of(method, captures, crops)
        if not hasattr(method, "fit"):
            method = Scored(method, features, captures, most)
        for group in groups:
            part = dataset.select(palms=palms_of(group, dataset.palms))
            options = {"cropped": False, "cache": features, "tables": False, "workers": -1}
            results = (evaluate(part, method, enroll=count, **options) for count in counts)
            rows[group][f"`{name}`"] = [f"{100 * r.rank1:.2f} / {100 * r.eer:.3f}" for r in results]
    for group, table in rows.items():
        for name, claims in zip(CLAIMED, CLAIMS.get((folder, group), ()), strict=False):
            table[f"Paper: {name}"] = [cell.replace("/", " / ") for cell in claims.split()]
        print(f"\n{folder}, {group}: rank-1 / EER in percent, by images enrolled\n")
        print("| Method |", " | ".join(map(str, counts)), "|\n" + "|---" * (most + 1) + "|")
        for name, cells in table.items():
            print(f"| {name} |", " | ".join(cells), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--palms", nargs="+", choices=GROUPS, default=GROUPS)
    parser.add_argument("--methods", nargs="+", choices=NAMES, default=NAMES)
    arguments = parser.parse_args()
    if not os.environ.get("PALMCORE_DATA"):
        parser.error("set PALMCORE_DATA to the folder of data sets")
    for folder in arguments.sets:
        print_tables(Path(os.environ["PALMCORE_DATA"]), folder, arguments.palms, arguments.methods)


if __name__ == "__main__":
    main()
