"""Plain twins of the 3-D kernels."""

import numpy as np
from scipy import ndimage


def dilate(mask, radius):
    return ndimage.distance_transform_edt(~mask) <= radius if mask.any() else mask


def gradient_mask(depth, threshold, margin=5):
    with np.errstate(invalid="ignore", over="ignore"):
        dy, dx = np.gradient(depth)
        return ~dilate(~np.isfinite(depth) | (dy * dy + dx * dx > threshold**2), margin)


def grow_levels(relief, deepest, n_levels=8):
    relief = relief.astype(float)
    levels = []
    for k in range(1, n_levels + 1):
        high = relief >= relief[deepest] * (n_levels - k) / n_levels
        if k == 1:
            parts = ndimage.label(high, np.ones((3, 3)))[0]
            levels.append(parts == parts[deepest])
        else:
            levels.append(high & dilate(levels[-1], round(35 - 24 * k / n_levels)))
    return np.array(levels)


def radial_lengths(levels, n_rays=32):
    """Cut each ray at every grid line, and look up the middle of each piece."""
    centre, shape = np.argwhere(levels[0]).mean(axis=0), levels.shape[1:]
    lengths = np.zeros((len(levels), n_rays))
    for ray in range(n_rays):
        angle = 2 * np.pi * ray / n_rays
        way = np.array([-np.sin(angle), np.cos(angle)])
        way[np.abs(way) < 1e-9] = 0
        cuts = [(np.arange(shape[i] + 1) - 0.5 - centre[i]) / way[i] for i in (0, 1) if way[i]]
        cuts = np.unique(np.concatenate([[0], *cuts]).clip(0))
        pixels = np.floor(centre + (cuts[1:] + cuts[:-1])[:, None] / 2 * way + 0.5).astype(int)
        kept = (np.diff(cuts) > 1e-9) & ((pixels >= 0) & (pixels < shape)).all(axis=1)
        inside = levels[:, *pixels[kept].T]
        lengths[:, ray] = (inside * cuts[1:][kept]).max(axis=1, initial=0)
    return lengths


def fixed_crop(frame):
    return frame[68:-108, 234:-134].reshape(200, 2, 200, 2).mean(axis=(1, 3))


def global_features(heights, n_levels=8, n_rays=32):
    valid = gradient_mask(heights, 1)
    plane = np.float32(heights[64:136, 5:35][valid[64:136, 5:35]].mean(dtype=float))
    relief = np.where(valid, plane - heights, np.nan)
    searched = np.full(heights.shape, np.nan)
    searched[40:160, 64:190] = relief[40:160, 64:190]
    searched[40:65, 64:99] = searched[134:160, 64:99] = np.nan
    deepest = np.unravel_index(np.nanargmax(searched), searched.shape)
    levels = grow_levels(relief, deepest, n_levels)
    return np.r_[relief[deepest], levels.sum(axis=(1, 2)), radial_lengths(levels, n_rays).ravel()]


def mean_curvature(heights):
    def filtered(image, down, across):
        rows = ndimage.correlate1d(image, down, axis=0)
        return ndimage.correlate1d(rows, across, axis=1)[3:-3, 3:-3]

    binomial, level = np.array([1, 6, 15, 20, 15, 6, 1]) / 64, np.ones(7) / 7
    slope, bend = np.arange(-3, 4) / 28, 2 * np.array([5, 0, -3, -4, -3, 0, 5]) / 84
    padded = np.pad(heights.astype(float), 6, "reflect", reflect_type="odd")
    f = filtered(padded, binomial, binomial)
    fx, fy, fxy = filtered(f, level, slope), filtered(f, slope, level), filtered(f, slope, slope)
    fxx, fyy = filtered(f, level, bend), filtered(f, bend, level)
    bent = (1 + fx**2) * fyy - 2 * fx * fy * fxy + (1 + fy**2) * fxx
    return -bent / (2 * (1 + fx**2 + fy**2) ** 1.5)


def grey(curvature):
    values = curvature.astype(float)
    return 255 * np.clip(0.5 + (values - np.nanmean(values)) / (8 * np.nanstd(values)), 0, 1)


def crease_bits(curvature):
    return grey(curvature) < 0.7 * np.nanmean(grey(curvature))


def grain(heights, valid, gap):
    def at(dy, dx):
        rows, columns = heights.shape
        return heights[gap + dy : rows - gap + dy : 2, gap + dx : columns - gap + dx].astype(float)

    dips = (at(0, -gap) + at(0, gap) + at(-gap, 0) + at(gap, 0)) / 4 - at(0, 0)
    dips = dips[valid[gap:-gap:2, gap:-gap] & np.isfinite(dips)]
    dips = dips.clip(dips.mean() - 4 * dips.std(), dips.mean() + 4 * dips.std())
    return dips.std(), np.mean((dips - dips.mean()) ** 3) / dips.std() ** 3


def shifted(image, dy, dx):
    rows, columns = image.shape
    return np.pad(image, 64)[64 - dy : 64 - dy + rows, 64 - dx : 64 - dx + columns]


def dice_scores(probe, references, shifts):
    moved = np.array([shifted(probe, dy, dx).ravel() for dy, dx in shifts], np.float32)
    held = references.reshape(len(references), probe.size).astype(np.float32)
    totals = moved.sum(axis=1, dtype=float)[:, None] + held.sum(axis=1, dtype=float)
    return (2 * (moved @ held.T) / np.maximum(totals, 1)).max(axis=0)


def draw(points, faces, shape):
    heights = np.full(shape, -np.inf)
    pixels = np.stack([*np.indices(shape)[::-1], np.ones(shape)], axis=-1)
    for corners in points[faces]:
        shares = pixels @ np.linalg.inv(np.c_[corners[:, :2], np.ones(3)])
        inside = (shares >= -1e-9).all(axis=-1)
        heights = np.where(inside, np.maximum(heights, shares @ corners[:, 2]), heights)
    return heights
