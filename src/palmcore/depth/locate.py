"""The palm of a hand found in a depth map, levelled and resampled to the paper's pitch.

Points of the map are complex numbers, column + 1j * row, as in `palmcore.image.hand`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from palmcore.depth.levels import gradient_mask
from palmcore.depth.segment import CLIFF, Floats, Found, bulge_of, segment
from palmcore.depth.surface import PITCH_MM, DepthRegion
from palmcore.errors import CaptureError
from palmcore.io.depth import REGION_SHAPE

_COARSEST_PIXEL_MM = 0.8  # A crease is about 2 mm wide.
_SPAN_MM = (22, 90)  # between the outer valleys, from a small child's to beyond any adult's
_BELOW_VALLEYS_MM = 38
_STEEPEST_DEGREES = 55
_CAMERA_BLUR_MM = 2.0


def region_of_map(
    depth: NDArray[np.float32], pixel_mm: float, values: str | None, fine: bool
) -> DepthRegion:
    """The palm region of a depth map in millimetres, with NaN for no reading."""
    hand = segment(depth, pixel_mm)
    if not _SPAN_MM[0] < (span := abs(hand.right - hand.left) * pixel_mm) < _SPAN_MM[1]:
        raise CaptureError(
            "wrong-scale",
            f"the outer finger valleys are {span:.0f} mm apart, where about 45 is usual: check the "
            f"pixel size of {pixel_mm:.3g} mm",
        )
    fine = fine and pixel_mm <= _COARSEST_PIXEL_MM
    if values is None:
        values = "heights" if bulge_of(depth, hand) > 0 else "distances"
    surface, origin = _palm_surface(depth, hand, pixel_mm, fine)
    heights, places = _levelled(surface, hand.left - origin, hand.right - origin, pixel_mm)
    corners = places[[0, 0, -1, -1], [0, -1, -1, 0]] + origin
    return DepthRegion.of(heights, values, fine, np.stack([corners.real, corners.imag], axis=1))


def _palm_surface(
    depth: Floats, hand: Found, pixel_mm: float, fine: bool
) -> tuple[Floats, complex]:
    """The hand alone in a window about the palm, ready to resample, and the window's origin."""
    across = hand.right - hand.left
    middle = (hand.left + hand.right) / 2 + 1j * across / abs(across) * _BELOW_VALLEYS_MM / pixel_mm
    rows, columns = (
        np.arange(max(0, int(at - 60 / pixel_mm)), min(size, int(at + 60 / pixel_mm)))
        for at, size in zip((middle.imag, middle.real), depth.shape, strict=True)
    )
    inside = hand.silhouette[rows // hand.step][:, columns // hand.step]
    surface = np.where(inside, depth[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1], np.nan)
    blur = (PITCH_MM / 3 if fine else _CAMERA_BLUR_MM) / pixel_mm
    if blur > 0.5:
        known = gradient_mask(surface, max(CLIFF * pixel_mm, 1), 0)
        weight = ndimage.gaussian_filter(known.astype(np.float32), blur)
        total = ndimage.gaussian_filter(np.where(known, surface, 0), blur)
        surface = total / np.where(weight > 0.5, weight, np.nan)
    return surface, complex(columns[0], rows[0])


def _levelled(
    surface: Floats, left: complex, right: complex, pixel_mm: float
) -> tuple[NDArray[np.float32], NDArray[np.complexfloating[Any, Any]]]:
    """The region as seen square-on to its own best plane, and where its points lie in the map."""
    offsets = (np.arange(REGION_SHAPE[0]) - (REGION_SHAPE[0] - 1) / 2) * PITCH_MM
    # Millimetres toward the wrist, and along the valleys: leftward, with the fingers up.
    along, sideways = offsets + _BELOW_VALLEYS_MM, -offsets[:, None]
    start, slope, level = (left + right) / 2, 0j, 0.0

    def read(places: Any) -> Floats:
        return ndimage.map_coordinates(surface, [places.imag, places.real], order=1, cval=np.nan)

    def plane_at(places: Any) -> Any:
        return level + (slope.conjugate() * (places - start)).real * pixel_mm

    def on_plane(step: int) -> Any:
        normal = np.array([-slope.real, -slope.imag, 1]) / np.hypot(abs(slope), 1)
        across = right - left
        first = np.array([across.real, across.imag, (slope.conjugate() * across).real])
        first /= np.linalg.norm(first)
        second = np.cross(normal, first)
        spread = along[::step] * complex(*second[:2]) + sideways[::step] * complex(*first[:2])
        return start + spread / pixel_mm

    for _ in range(3):
        places = on_plane(8).ravel()
        slope, level = _fit_plane((places - start) * pixel_mm, read(places))
    if (tilt := np.degrees(np.arctan(abs(slope)))) > _STEEPEST_DEGREES:
        raise CaptureError(
            "tilted", f"the palm is tilted by {tilt:.0f}°: face it to the sensor, and check unit_mm"
        )
    # Relief displaces a point of a tilted palm sideways, by its height along the normal.
    places, secant = on_plane(1), np.hypot(abs(slope), 1)
    rough = np.nan_to_num(read(places) - plane_at(places)).clip(-15, 15)
    places = places - ndimage.uniform_filter(rough, 15) * slope / secant**2 / pixel_mm
    return ((read(places) - plane_at(places)) / secant).astype(np.float32), places


def _fit_plane(places: Any, depths: Floats) -> tuple[complex, float]:
    """The slope and the depth at 0 of the plane through the points, spikes apart."""
    terms = np.stack([places.real, places.imag, np.ones(len(places))], axis=1)
    kept = np.isfinite(depths)
    if (share := kept.mean()) < 0.25:
        raise CaptureError(
            "no-depth", f"only {share:.0%} of the palm has valid depth: bring all of it into view"
        )
    for _ in range(2):
        plane = np.linalg.lstsq(terms[kept], depths[kept])[0]
        misses = np.abs(terms @ plane - depths)
        kept = misses <= 6 * np.median(misses[kept])
    return complex(*plane[:2]), float(plane[2])
