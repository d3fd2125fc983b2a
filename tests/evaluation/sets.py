"""Small data sets whose files hold their own features, and a method that reads them."""

import numpy as np

from palmcore import CaptureError


class Vectors:
    def extract(self, source, cropped):
        paths = source.values() if isinstance(source, dict) else [source]
        words = [word for path in paths for word in path.read_text().split()]
        if words[0] == "refuse":
            raise CaptureError("no-hand", "no hand here")
        return np.array(words, float)

    def compare(self, probes, references):
        return -np.linalg.norm(np.array(probes)[:, None] - np.array(references), axis=2)


def write(root, files):
    """`files` is {name: text}, or just names."""
    for name in files:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(files[name] if isinstance(files, dict) else name)
    return root


def noisy_set(root, palms=12, samples=4, noise=0.8, seed=0):
    """Writes a folder a palm, and returns the (palms, samples, 6) features."""
    rng = np.random.default_rng(seed)
    vectors = rng.normal(size=(palms, 1, 6)) + noise * rng.normal(size=(palms, samples, 6))
    for palm, sample in np.ndindex(palms, samples):
        write(root, {f"p{palm}/{sample}.png": " ".join(map(str, vectors[palm, sample]))})
    return vectors
