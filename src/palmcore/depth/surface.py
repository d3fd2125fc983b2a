"""A palm region in 3-D, and how to tell which way up its values are."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from palmcore import _ext
from palmcore.depth.levels import gradient_mask
from palmcore.errors import CaptureError

PITCH_MM = 0.3
NOISE_GRADIENT = 1.0

# Creases give a grain of 0.04 to 0.1 mm with a skew near 1; smooth palms give under 0.01 mm.
_GRAIN_GAP, _LEAST_GRAIN_MM, _CLEAR_SKEW = 4, 0.012, 0.4
_LEAST_VALID = 0.25


@dataclass(frozen=True, eq=False)
class DepthRegion:
    """The palm in a scan, fingers to the left.

    Attributes
    ----------
    heights : float32 array
        Millimetres toward the sensor, NaN where there is no reading. It is 200×200 at 0.3 mm a
        point, or 128×128 for a ready crop.
    mask : bool array
        True where the heights are valid.
    fine : bool
        Whether the scan resolves creases.
    corners : (4, 2) array or None
        The region's top left, top right, bottom right and bottom left in the depth map, as
        (row, column). None for a mesh or a ready region.
    """

    heights: NDArray[np.float32]
    mask: NDArray[np.bool_]
    fine: bool = True
    corners: NDArray[np.float64] | None = None

    @classmethod
    def of(
        cls,
        grid: NDArray[np.float32],
        values: str | None,
        fine: bool = True,
        corners: NDArray[np.float64] | None = None,
    ) -> "DepthRegion":
        """Mask a grid's noise, and turn it to heights. `values` of None is worked out."""
        mask = gradient_mask(grid, NOISE_GRADIENT)
        if (share := np.count_nonzero(mask) / mask.size) < _LEAST_VALID:
            raise CaptureError(
                "no-depth",
                f"only {share:.0%} of the palm region has valid depth: the rest is missing or "
                "noisy. Scan again, or check that unit_mm turns the values into millimetres",
            )
        region = cls(grid, mask, fine, corners)
        upright = values == "heights" if values else region._looks_upright()
        return region if upright else cls(-grid, mask, fine, corners)

    def cupping(self) -> float:
        """How far the palm's middle lies under its two sides, in millimetres. Tilt cancels."""
        side = len(self.heights)
        columns, band, apart = slice(side * 2 // 5, side * 9 // 10, 4), side // 14, side * 5 // 16
        top, middle, bottom = (
            (slice(row - band, row + band, 2), columns)
            for row in (side // 2 - apart, side // 2, side // 2 + apart)
        )
        known = self.mask[top] & self.mask[middle] & self.mask[bottom]
        if not (count := np.count_nonzero(known)):
            return 0.0
        sides = self.heights[top][known] + self.heights[bottom][known]
        return float((sides / 2 - self.heights[middle][known]).sum() / count)

    def grain(self) -> tuple[float, float]:
        """The size in millimetres of crease-sized relief, and its skew: positive for grooves."""
        return _ext.curvature.grain(self.heights, self.mask, _GRAIN_GAP)

    def shows_creases(self) -> bool:
        """Whether there is fine relief to match. Smooth surfaces would all look alike."""
        return self.fine and self.grain()[0] > _LEAST_GRAIN_MM

    def _looks_upright(self) -> bool:
        """Creases are grooves, never ridges; failing those, a palm is hollow."""
        size, skew = self.grain()
        if size > _LEAST_GRAIN_MM and abs(skew) > _CLEAR_SKEW:
            return skew > 0
        return self.cupping() >= 0
