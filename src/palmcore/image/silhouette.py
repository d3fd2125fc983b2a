"""Telling the hand from its background.

No one threshold suits every camera, so several are tried, likeliest first, and hand geometry
decides which was right.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from palmcore.image.hand import Hand, find_hand

# The longer side at which hands are sought. The second is for a hand that is small in its frame.
_WORKING_SIZES = (320, 900)


@dataclass(frozen=True)
class Cue:
    """A quantity that is higher on the hand than behind it: brightness, darkness or redness."""

    name: str
    background: float = 0.0
    hand: float = 0.0

    def measure(self, image: Image.Image) -> NDArray[np.float32]:
        if self.name == "redness":
            red, green, blue = np.moveaxis(np.asarray(image, np.float32), 2, 0)
            return np.asarray((red - blue) * 255 / (red + green + blue + 30))
        values = grey_levels(image)
        return values if self.name == "brightness" else 255 - values

    def level(self, share: float) -> np.float32:
        """The value that lies this share of the way from the background to the hand."""
        return np.float32(self.background + share * (self.hand - self.background))


@dataclass(frozen=True)
class Sighting:
    """The most hand-like silhouette of an image, with its points in the image's pixels."""

    hand: Hand
    cue: Cue
    share: float


def grey_levels(image: Image.Image) -> NDArray[np.float32]:
    return np.asarray(image.convert("F") if image.mode == "RGB" else image, np.float32)


def find_silhouette(image: Image.Image) -> Sighting:
    """Search an image of mode L, RGB or F. The sighting's hand has no valleys if none shows."""
    sightings: list[Sighting] = []
    for factor in dict.fromkeys(max(1, round(max(image.size) / size)) for size in _WORKING_SIZES):
        for cue, values, share in _guesses(image.reduce(factor)):
            hand = find_hand(values - cue.level(share)).enlarged(factor)
            sightings.append(Sighting(hand, cue, share))
            # Among many guesses one fits by chance, so a later one must fit clearly better.
            best = sightings[np.argmin([s.hand.misfit + n**0.5 / 2 for n, s in enumerate(sightings)])]
            # The more guesses have failed to do better, the less is asked of the best.
            if best.hand.misfit < min(1 + 0.7 * len(sightings), 5):
                return best
        if best.hand.valleys:
            break
    return best


def _guesses(image: Image.Image) -> Iterator[tuple[Cue, NDArray[np.float32], float]]:
    grey = grey_levels(image)
    border = np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])
    names = ["brightness", "darkness"]
    if border.mean() > grey[::4, ::4].mean():
        names.reverse()
    if image.mode == "RGB":
        # Shadows on a light background are dark, as the hand is, but they are not red.
        names.insert(0 if names[0] == "darkness" else 1, "redness")

    measured = []
    for name in names:
        values = grey if name == "brightness" else Cue(name).measure(image)
        # Capping the top twentieth keeps bright clutter from passing for the hand.
        measured.append((cue := Cue(name, *_two_levels(values, 0.95)), values))
        for share in (0.22, 0.35, 0.1):
            yield cue, values, share
    for cue, values in measured:
        for share in (0.55, 0.75):
            yield cue, values, share
    for cue, values in measured:
        yield Cue(cue.name, *_two_levels(values, 0.999)), values, 0.4


def _two_levels(values: NDArray[np.float32], cap: float) -> tuple[float, float]:
    """The background's and the hand's levels by Otsu's method, with values capped at a quantile.

    The background's is taken low in its class, which also holds clutter and shaded fingers.
    """
    ordered = np.sort(values[::4, ::4], axis=None).astype(np.float64)
    ordered = np.minimum(ordered, ordered[int(cap * len(ordered))])
    if len(ordered) < 2:
        return ordered[0], ordered[0]
    below = np.arange(1, len(ordered))
    sums = ordered.cumsum()
    low, high = sums[:-1] / below, (sums[-1] - sums[:-1]) / below[::-1]
    split = (below * below[::-1] * (high - low) ** 2).argmax()
    return ordered[split // 5], high[split]
