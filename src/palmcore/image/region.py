"""Finding the palm in an image of a hand."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from palmcore.errors import CaptureError, PalmcoreError
from palmcore.image.notches import find_notches
from palmcore.image.silhouette import Sighting, find_silhouette, grey_levels
from palmcore.image.window import Pixels, window
from palmcore.io.images import ImageSource, open_image

SIZE = 128

# The square's side and its gap below the valleys, and a palm's width, in valley distances.
_SIDE = 1.45
_GAP = 0.07
_USUAL_WIDTH = 1.93
_SURROUNDINGS = np.array([-0.95, 0.95]) + np.array([[-0.35j], [1.8j]])
_SMALLEST_SIDE = 48
# Between a palm's and that of fingers, so that a side out of view is taken for the other one.
_UNSEEN_ROUGHNESS = 0.06


@dataclass(frozen=True)
class Region:
    """The palm's central square. Points are (x, y): column, then row, of the upright image.

    Attributes
    ----------
    crop : float32 (128, 128)
        Grey levels from 0 to 255, fingers up and never mirrored.
    mask : bool (128, 128)
        True where the crop shows the hand.
    corners : float (4, 2)
        The crop's top left, top right, bottom right and bottom left corners.
    valleys : float (2, 2)
        The index–middle and ring–little valleys, the one on the crop's left first.
    """

    crop: NDArray[np.float32]
    mask: NDArray[np.bool_]
    corners: NDArray[np.float64]
    valleys: NDArray[np.float64]


def find_region(image: ImageSource, valleys: ArrayLike | None = None) -> Region:
    """Find the palm in an image of one open hand on a plain background.

    Parameters
    ----------
    image : path, bytes, PIL image or array
        The hand may be left or right, at any turn and size, with its fingertips out of frame.
    valleys : array-like (2, 2), optional
        From your own detector: the (x, y) of the index–middle and ring–little valleys, in either
        order. The background may then be anything.

    Raises
    ------
    CaptureError
        If no usable palm shows.

    Examples
    --------
    >>> region = find_region("hand.jpg")  # doctest: +SKIP
    """
    return find_regions([open_image(image)], valleys)[0]


def find_regions(bands: Sequence[Image.Image], valleys: ArrayLike | None = None) -> list[Region]:
    """The same region of each of a capture's registered bands, found in the one that suits best."""
    if valleys is not None:
        left, right = _palm_below(bands[0], *_given_valleys(valleys))
        return [_cut(_CloseUp(band, left, right), _Square(left, right), True) for band in bands]

    sighting, clearest = _clearest(bands)
    if sighting.hand.valleys is None:
        raise _no_valleys(sighting)
    left, right = sighting.hand.valleys
    views = [_CloseUp(band, left, right) for band in bands]
    view = views[clearest]
    cue = view.grey if sighting.cue.name == "brightness" else sighting.cue.measure(view.image)
    left, right = (_refine(view, cue, valley, left, right) for valley in (left, right))
    square = _Square(left, right, sighting.hand.width)
    # Half the silhouette's threshold, so that shade and deep creases still count as hand.
    on_hand = view.palm(cue, square, SIZE // 4) > sighting.cue.level(sighting.share / 2)
    return [_cut(view, square, on_hand.repeat(4, 0).repeat(4, 1)) for view in views]


def _clearest(bands: Sequence[Image.Image]) -> tuple[Sighting, int]:
    """The best sighting of the hand, and the index of the band that gave it."""
    sightings = []
    for band in bands:
        sightings.append(find_silhouette(band))
        if sightings[-1].hand.misfit == 0:
            break
    best = int(np.argmin([sighting.hand.misfit for sighting in sightings]))
    return sightings[best], best


class _Square:
    """The region's centre, and its top side as a vector from left to right."""

    def __init__(self, left: complex, right: complex, width: float | None = None) -> None:
        self.valleys = left, right
        span = right - left
        if width:
            # Spreading the fingers moves the valleys, and tilting narrows the palm: use both.
            span *= min(max(width / abs(span) / _USUAL_WIDTH, 0.8), 1.25) ** 0.5
        self.side = _SIDE * span
        self.centre = (left + right) / 2 + 1j * (_GAP * span + self.side / 2)


def resize_crop(image: Image.Image) -> NDArray[np.float32]:
    """A caller's own palm region as 128 by 128 grey levels."""
    _check_side(min(image.size))
    if max(image.size) > 2 * min(image.size):
        raise CaptureError(
            "not-square", f"a palm region is about square, not {image.width}×{image.height}"
        )
    if image.size != (SIZE, SIZE):
        image = image.reduce(max(1, min(image.size) // (3 * SIZE))).convert("F")
        image = image.resize((SIZE, SIZE), Image.Resampling.BICUBIC)
    return grey_levels(image)


def _check_side(side: float) -> None:
    if side < _SMALLEST_SIDE:
        raise CaptureError(
            "too-small",
            f"the palm is {side:.0f} pixels across and needs {_SMALLEST_SIDE}; "
            "bring the hand nearer or use a higher resolution",
        )


class _CloseUp:
    """The part of an image around the palm, at no more than the resolution that is needed."""

    def __init__(self, image: Image.Image, left: complex, right: complex) -> None:
        side = _SIDE * abs(right - left)
        _check_side(side)
        reach = (left + right) / 2 + (right - left) * _SURROUNDINGS
        low = [max(math.floor(part.min()), 0) for part in (reach.real, reach.imag)]
        high = np.minimum(np.ceil([reach.real.max(), reach.imag.max()]), image.size).astype(int)
        self.factor = max(1, int(side / (1.5 * SIZE)))
        if (high - low).min() < 2 * self.factor:
            raise _out_of_frame()
        self.image = image.reduce(self.factor, (low[0], low[1], high[0], high[1]))
        self.origin = complex(*low) + (self.factor - 1) * (0.5 + 0.5j)
        self.grey: Pixels = np.asarray(self.image) if image.mode == "L" else grey_levels(self.image)

    def window(
        self, values: Pixels, centre: complex, step: complex, size: int, taps: int = 1
    ) -> NDArray[np.float32]:
        """A window on this view's `values`, placed in the whole image's pixels."""
        return window(values, (centre - self.origin) / self.factor, step / self.factor, size, taps)

    def palm(self, values: Pixels, square: _Square, size: int) -> NDArray[np.float32]:
        step = square.side / size
        return self.window(values, square.centre, step, size, 1 + (abs(step) > 1.25 * self.factor))


def _refine(view: _CloseUp, cue: Pixels, valley: complex, left: complex, right: complex) -> complex:
    """Find a valley again, close up and by its own contrast, since light falls off unevenly."""
    size, step = 56, (right - left) / 100
    near = view.window(cue, valley, step, size)
    levels = np.sort(near[size // 5 : -size // 5, size // 5 : -size // 5], axis=None)
    seen = np.count_nonzero(levels == levels)
    gap, skin = levels[seen // 50], levels[seen * 2 // 3]
    # Beyond the frame counts as gap: fingers are often cut off there.
    field = np.fmax(near, gap) - (gap + (skin - gap) / 5)
    outline = find_notches(field, [])[0] - (size - 1) * (0.5 + 0.5j)
    distances = np.abs(outline)
    if not (distances < 11).any():
        return valley
    # Keep to the stretch of outline through the valley, as a neighbouring gap may lie deeper.
    leaves = distances > 22
    leaves[1:] |= np.abs(outline[1:] - outline[:-1]) > 2
    stretch = leaves.cumsum()
    points = valley + outline[stretch == stretch[distances.argmin()]].astype(complex) * step
    # The floor is the part nearest the wrist; its mean is steadier than its extreme.
    heights = np.abs(points - ((left + right) / 2 + 150j * step))
    weights = np.maximum(heights.min() + 4 * abs(step) - heights, 0)
    return complex(weights @ points / weights.sum())


def _cut(view: _CloseUp, square: _Square, on_hand: NDArray[np.bool_] | bool) -> Region:
    crop = view.palm(view.grey, square, SIZE)
    mask = ~np.isnan(crop) & on_hand
    if np.count_nonzero(mask) < mask.size / 2:
        raise _out_of_frame()
    corners = square.centre + square.side / 2 * np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j])
    points = np.array([*square.valleys, *corners]).view(np.float64).reshape(6, 2)
    return Region(np.fmax(crop, 0), mask, corners=points[2:], valleys=points[:2])


def _given_valleys(valleys: ArrayLike) -> tuple[complex, complex]:
    try:
        points = np.asarray(valleys, np.float64)
    except (TypeError, ValueError):
        points = np.empty(0)
    if points.shape != (2, 2) or not (np.abs(points) < 1e6).all():
        raise PalmcoreError(f"valleys must be two (x, y) points in pixels, not {valleys!r}")
    return complex(*points[0]), complex(*points[1])


def _palm_below(image: Image.Image, first: complex, second: complex) -> tuple[complex, complex]:
    """The valleys in the order that puts the palm below them: it is smoother than the fingers."""
    _check_side(_SIDE * abs(second - first))

    def roughness(valleys: tuple[complex, complex]) -> float:
        left, right = valleys
        try:
            view = _CloseUp(image, left, right)
        except CaptureError:
            return _UNSEEN_ROUGHNESS
        span = right - left
        side = view.window(view.grey, (left + right) / 2 + 0.35j * span, span / 20, 30, 4)[10:20]
        steps = np.abs(np.diff(side))
        if np.isnan(steps).mean() > 0.6:
            return _UNSEEN_ROUGHNESS
        return float(np.nanmean(steps) / (np.nanmean(side) + 1e-6))

    return min((first, second), (second, first), key=roughness)


def _out_of_frame() -> CaptureError:
    return CaptureError(
        "out-of-frame", "more than half of the palm is out of view; centre the hand in the frame"
    )


def _no_valleys(sighting: Sighting) -> CaptureError:
    if sighting.cue.hand - sighting.cue.background < 4:
        return CaptureError(
            "no-hand",
            "no hand shows; hold one open hand before a plain darker or lighter background",
        )
    return CaptureError(
        "no-valleys",
        "no open hand shows: the gaps between its fingers were not found; spread the fingers "
        "before a plain background or, if the image is already a palm region, say it is cropped",
    )
