"""Whether two machines agree: ``write FILE`` on one, then ``check FILE`` on the other."""

import sys

import numpy as np

import palmcore
from palmcore import depth, image, matching, synthetic


def make_inputs():
    captures = [(person, sample) for person in range(4) for sample in range(2)]
    hands = np.array([synthetic.hand(*capture).image for capture in captures])
    return {
        "hands": hands,
        "crops": np.array([synthetic.palm_crop(*capture) for capture in captures]),
        "scans": np.array([synthetic.scan(*capture, view="region") for capture in captures]),
        "stored": as_array(map(palmcore.extract, hands)),
    }


def as_array(templates):
    return np.array([np.frombuffer(template.to_bytes(), np.uint8) for template in templates])


def results(inputs):
    crops = inputs["crops"]
    stored = [palmcore.Template.from_bytes(row.tobytes()) for row in inputs["stored"]]
    regions = [depth.find_region(scan) for scan in inputs["scans"]]
    return {
        "scores of stored templates": palmcore.compare_all(stored, stored),
        "shortlist": matching.References(stored).shortlist(stored[0], 4),
        "templates of hands": as_array(map(palmcore.extract, inputs["hands"])),
        "templates of crops": as_array(palmcore.extract_many(crops, cropped=True)),
        "templates of scans": as_array(map(palmcore.extract_depth, regions)),
        "dice": matching.DiceIndex(np.tile(crops > 128, (40, 1, 1))).scores(crops[0] > 120),
        "radon": image.radon(crops[0]),
        "mfrat": np.array(image.mfrat(crops[0])),
        "curvature codes": np.array([depth.curvature_code(region) for region in regions]),
        "global features": np.array([depth.global_features(region) for region in regions]),
    }


def check(saved):
    agreed = True
    for name, ours in results(saved).items():
        theirs = saved[name]
        close = np.allclose(ours, theirs, rtol=1e-9, atol=0)
        differing = np.count_nonzero(ours != theirs)
        print(f"{name}: {differing} of {ours.size} values differ{'' if close else ': FAILED'}")
        agreed &= close
    return agreed


if __name__ == "__main__":
    action, path = sys.argv[1:]
    if action == "write":
        inputs = make_inputs()
        np.savez(path, **inputs, **results(inputs))
    else:
        sys.exit(not check(np.load(path)))
