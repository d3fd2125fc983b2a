"""The hand kernel's steps other than the choice of valleys, in NumPy."""

import numpy as np
from scipy import ndimage
from skimage.measure import find_contours

from tests.reference.valleys import excess


def at(values, places):
    return ndimage.map_coordinates(values, [places.imag, places.real], float, 1, cval=np.nan)


def window(values, centre, step, size, taps=1):
    offsets = (np.arange(size * taps) + 0.5) / taps - size / 2
    samples = at(values, centre + step * (offsets + 1j * offsets[:, None]))
    return samples.reshape(size, taps, size, taps).mean(axis=(1, 3))


def two_levels(ordered, cap):
    ordered = np.minimum(ordered, ordered[int(cap * len(ordered))]).astype(float)
    splits = range(1, len(ordered))
    split = min(splits, key=lambda n: n * ordered[:n].var() + ordered[n:].var() * len(ordered[n:]))
    return ordered[(split - 1) // 5], ordered[split:].mean()


def has_light_border(grey):
    border = np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])
    return border.mean() > grey[::4, ::4].mean()


def levels(field):
    ordered = np.sort(field[::6, ::6], axis=None)
    edge = np.searchsorted(ordered, 0)
    return ordered[edge // 5], ordered[(edge + len(ordered) - 1) // 2]


def texture_misfit(field, origin, span):
    palm = window(field, origin + 0.7j * span, span / 31, 32)
    around = (palm[:-8, 4:-4] + palm[8:, 4:-4] + palm[4:-4, 8:] + palm[4:-4, :-8]) / 4
    skin, steps = np.sort(palm[palm == palm]), []
    for side in (-0.5, 0.5):
        near = window(field, origin + span * (side - 0.05j), span / 30, 13)
        slopes = np.hypot(near[2:, 1:-1] - near[:-2, 1:-1], near[1:-1, 2:] - near[1:-1, :-2])
        steps.append(np.sort(np.fmax(slopes, 0), axis=None)[-12])
    crispness = min(steps) / (np.nanmean(np.abs(palm[4:-4, 4:-4] - around)) + 1e-6)
    shading = (skin[-len(skin) // 20] - skin[len(skin) // 20]) / np.ptp(levels(field))
    return (
        excess(crispness, 7, np.inf, 1.6)
        + min(excess(shading, 0, 0.55, 0.15), 3)
        + min(excess(np.mean(skin < 0), 0, 0.02, 0.03), 3)
    )


def width(field, origin, span):
    lines = at(field, origin + span * (0.3j + np.outer([-1, 1], 0.5 + np.arange(40) / 50)))
    edges = (lines > 0).argmin(axis=1)
    return (0.98 + edges.sum() / 50) * abs(span) * (lines[[0, 1], edges] <= 0).all()


def valley_floor(cue, valley, left, right):
    step = (right - left) / 100
    near = window(cue, valley, step, 56)
    ordered = np.sort(near[11:44, 11:44], axis=None)
    seen = np.count_nonzero(ordered == ordered)
    gap, skin = ordered[seen // 50], ordered[seen * 2 // 3]
    contours = find_contours(np.fmax(near, gap), gap + (skin - gap) / 5)
    outlines = [(each - 27.5) @ (1j, 1) for each in contours]
    outline = min(outlines, key=lambda points: np.abs(points).min())
    stretch = (np.abs(outline) > 22).cumsum()
    points = valley + step * outline[stretch == stretch[np.abs(outline).argmin()]]
    heights = np.abs(points - ((left + right) / 2 + 150j * step))
    return np.average(points, weights=np.maximum(heights.min() + 4 * abs(step) - heights, 0))


def cut(grey, cue, level, centre, side):
    def square(values, size):
        return window(values, centre, side / size, size, 1 + (abs(side) > 1.25 * size))

    crop = square(grey, 128)
    return np.fmax(crop, 0), ~np.isnan(crop) & (square(cue, 32) > level).repeat(4, 0).repeat(4, 1)
