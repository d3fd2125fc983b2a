"""From a 3-D scan to a palm region, and from that to features of its shape and its creases."""

from palmcore.depth.curvature import curvature_code, curvature_image, mean_curvature
from palmcore.depth.levels import gradient_mask, grow_levels, radial_lengths
from palmcore.depth.region import find_region
from palmcore.depth.shape import global_features, relief_of, smoothed
from palmcore.depth.surface import DepthRegion

__all__ = [
    "DepthRegion",
    "curvature_code",
    "curvature_image",
    "find_region",
    "global_features",
    "gradient_mask",
    "grow_levels",
    "mean_curvature",
    "radial_lengths",
    "relief_of",
    "smoothed",
]
