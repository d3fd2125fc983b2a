"""Finding a hand anywhere in a depth map, and levelling its palm.

Points of the map are complex numbers, column + 1j * row, as in `palmcore.image.hand`.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from palmcore.depth.levels import gradient_mask
from palmcore.depth.surface import PITCH_MM, DepthRegion
from palmcore.errors import CaptureError
from palmcore.image.hand import find_hand
from palmcore.io.depth import REGION_SHAPE

Floats = NDArray[np.floating[Any]]

_COARSEST_PIXEL_MM = 0.8  # A crease is about 2 mm wide.
_SEARCH_PIXEL_MM = 0.9
_CLIFF = 3.0  # A steeper slope parts two things.
_LEAST_AREA_MM2, _HOLE_MM2, _MOST_PARTS = 3000, 60, 6
_HAND_DEPTH_MM = 120
_SPAN_MM = (22, 90)  # between the outer valleys, from a small child's to beyond any adult's
_BELOW_VALLEYS_MM = 38
_PLAIN_FIT = 3
_STEEPEST_DEGREES = 55
_CAMERA_BLUR_MM = 2.0


class Found(NamedTuple):
    """A hand: its silhouette at every `step`-th pixel, and its outer valleys in the whole map."""

    silhouette: NDArray[np.bool_]
    step: int
    left: complex
    right: complex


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
        values = "heights" if _bulge(depth, hand) > 0 else "distances"
    surface, origin = _palm_surface(depth, hand, pixel_mm, fine)
    heights, places = _levelled(surface, hand.left - origin, hand.right - origin, pixel_mm)
    corners = places[[0, 0, -1, -1], [0, -1, -1, 0]] + origin
    return DepthRegion.of(heights, values, fine, np.stack([corners.imag, corners.real], axis=1))


def segment(depth: NDArray[np.float32], pixel_mm: float) -> Found:
    """Part the scene at its gaps and cliffs, and take the part that is most like a hand."""
    step = max(1, min(round(_SEARCH_PIXEL_MM / pixel_mm), min(depth.shape) // 2))
    pitch = step * pixel_mm
    best, least = None, np.inf
    for silhouette in _candidates(np.ascontiguousarray(depth[::step, ::step]), pitch):
        hand = find_hand(ndimage.gaussian_filter(silhouette - np.float32(0.5), 0.8))
        if hand.valleys and hand.misfit < least and _has_fingers(silhouette, *hand.valleys):
            best = Found(silhouette, step, hand.valleys[0] * step, hand.valleys[1] * step)
            least = hand.misfit
        if least < _PLAIN_FIT:
            break
    if best is None:
        raise CaptureError(
            "no-hand",
            "the scan shows no open hand: spread the fingers, hold the hand clear of other things, "
            "and check pixel_mm and unit_mm",
        )
    return best


def _candidates(depth: Floats, pitch: float) -> Iterator[NDArray[np.bool_]]:
    """The large parts of a scene. Either end of a deep one may be a hand on an arm and a body."""
    for part in _parts(gradient_mask(depth, _CLIFF * pitch, 0), pitch, _MOST_PARTS):
        yield _without_holes(part, _HOLE_MM2 / pitch**2)
        low, high = np.percentile(depth[part], [0.5, 99.5])
        if high - low > _HAND_DEPTH_MM:
            for end in (depth < low + _HAND_DEPTH_MM, depth > high - _HAND_DEPTH_MM):
                for piece in _parts(part & end, pitch, 2):
                    yield _without_holes(piece, _HOLE_MM2 / pitch**2)


def _parts(mask: NDArray[np.bool_], pitch: float, most: int) -> Iterator[NDArray[np.bool_]]:
    labels = ndimage.label(mask)[0]
    areas = np.bincount(labels[mask]) * pitch**2
    return (labels == part for part in np.argsort(-areas)[:most] if areas[part] > _LEAST_AREA_MM2)


def _without_holes(mask: NDArray[np.bool_], largest: float) -> NDArray[np.bool_]:
    gaps = ndimage.label(~mask)[0]
    filled: NDArray[np.bool_] = mask | (np.bincount(gaps.ravel()) < largest)[gaps]
    return filled


def _has_fingers(silhouette: NDArray[np.bool_], left: complex, right: complex) -> bool:
    """Whether lines beyond the valleys cross fingers. A body's ragged outline has notches too."""
    lines = np.linspace(-1.2, 1.2, 100) - 1j * np.linspace(0.3, 0.7, 5)[:, None]
    places = (left + right) / 2 + (right - left) * lines
    seen = ndimage.map_coordinates(silhouette, [places.imag, places.real], order=0, mode="nearest")
    return bool(np.median(np.diff(seen).sum(axis=1)) >= 5 and seen.mean() > 0.35)


def _bulge(depth: Floats, hand: Found) -> float:
    """Positive if the values are heights: fingers are round, and bulge toward the sensor."""
    grid = np.where(hand.silhouette, depth[:: hand.step, :: hand.step], np.nan)
    bulge = (
        4 * grid[2:-2, 2:-2] - grid[:-4, 2:-2] - grid[4:, 2:-2] - grid[2:-2, :-4] - grid[2:-2, 4:]
    )
    rows, columns = np.nonzero(np.isfinite(bulge))
    middle, span = (hand.left + hand.right) / 2, abs(hand.right - hand.left)
    near = np.abs((columns + 1j * rows) * hand.step - middle) < 1.5 * span
    return float(bulge[rows[near], columns[near]].clip(-3, 3).sum())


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
        known = gradient_mask(surface, max(_CLIFF * pixel_mm, 1), 0)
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
