"""Synthetic 3-D scans of palms.

Lengths are millimetres. A point of the palm is a complex number: the real part runs from the
fingers to the wrist, the imaginary part across, and 0 is the middle of the paper's region.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from palmcore.errors import PalmcoreError, check_count
from palmcore.synthetic.anatomy import scatter

Floats = NDArray[np.floating[Any]]
Points = NDArray[np.complexfloating[Any, Any]]

SESSION = 10  # samples in one capture session

# Each view's (rows, columns), pixel size, and the (row, column) of the palm's middle.
_VIEWS = {
    "frame": ((576, 768), 0.15, (267.5, 433.5)),
    "region": ((200, 200), 0.3, (99.5, 99.5)),
    "hand": ((400, 560), 0.5, (200.0, 330.0)),
}
_SKIN_SIDE, _SKIN_MM = 400, 0.3
_KNOT_MM = 2.4  # The smooth shape is evaluated this far apart, and interpolated.

# Mounds and dips: the centre, the two radii and the height, and how far each varies among palms.
_MOUNDS = np.array(
    [
        [16, 0, 21, 15, -4.8],  # the hollow
        [-8, 0, 9, 22, -0.7],  # the furrow behind the finger pads
        [30, 0, 18, 8, -1.5],  # the channel to the wrist
        [24, -27, 17, 11, 4.0],  # the ball of the thumb
        [22, 28, 19, 11, 3.5],  # the heel
        [-25, 0, 8, 34, 0.7],  # the finger pads
    ]
)
_MOUND_SPREAD = np.array([3.0, 2.0, 0.13, 0.13, 0.22])
# The principal lines, each by its start, control point and end.
_LINES = np.array(
    [
        [-10 + 42j, -6 + 5j, -30 - 14j],
        [-16 - 38j, -6 - 2j, 10 + 26j],
        [-14 - 38j, 0 + 2j, 44 - 4j],
    ]
)
# The outline as capsules: two ends and a radius.
_LIMBS = [
    (-6 + 1j, 20 + 1j, 41),
    (-26 - 27j, -26 + 28j, 14),
    (30 + 0j, 140 + 0j, 29),
    (-30 - 30j, -101 - 48j, 9),
    (-34 - 10j, -116 - 15j, 9),
    (-32 + 11j, -108 + 18j, 8.7),
    (-26 + 31j, -86 + 51j, 8),
    (26 - 24j, -12 - 80j, 11),
]


class _Ripples(NamedTuple):
    """A smooth random field: a sum of plane waves."""

    waves: Points
    phases: Floats
    height: float

    @classmethod
    def draw(cls, rng: np.random.Generator, height: float, length: float) -> "_Ripples":
        return cls(scatter(rng, 16) * 2 * np.pi / length, rng.uniform(0, 2 * np.pi, 16), height)

    def at(self, points: Points) -> Floats:
        angles = (points[..., None] * self.waves).real + self.phases
        field: Floats = np.cos(angles.astype(np.float32)).sum(-1) * (self.height / 8**0.5)
        return field


def scan(
    palm: int,
    sample: int = 0,
    *,
    view: str = "frame",
    pixel_mm: float | None = None,
    rotation: float = 0.0,
    tilt: float = 0.0,
    variation: float = 1.0,
    noise: float = 0.025,
    flaws: float = 1.0,
    creases: ArrayLike | None = None,
) -> NDArray[np.float32]:
    """One scan of one palm: heights in millimetres, NaN where there is no reading.

    Parameters
    ----------
    palm, sample : int
        The seeds of the anatomy and of the capture. Each ten samples are one session, and share
        part of their pose and cupping.
    view : {"frame", "region", "hand"}
        PolyU's 576×768 frame; the paper's 200×200 region of it, which is far quicker; or a whole
        hand with no background, at 0.5 mm a pixel.
    pixel_mm : float, optional
        Another pixel size for the whole hand.
    rotation, tilt : float
        Degrees by which the hand is turned from fingers-left, and tipped along the columns,
        beyond each capture's own small errors.
    variation : float
        Scales the differences in pose, tilt, cupping and stretch between captures.
    noise : float
        The sensor's standard deviation in millimetres, at 0.3 mm a pixel.
    flaws : float
        Scales the number of spikes and holes.
    creases : (rows, columns) array, optional
        Grooves to emboss in place of the palm's own: their depth in millimetres over the paper's
        region, fingers to the left.
    """
    if view not in _VIEWS:
        raise PalmcoreError(f"view must be one of {', '.join(_VIEWS)}, not {view!r}")
    check_count("palm", palm, least=0)
    check_count("sample", sample, least=0)
    if pixel_mm is not None and (view != "hand" or not 0.1 <= pixel_mm <= 4):
        raise PalmcoreError(f"pixel_mm is for view='hand', from 0.1 to 4, not {pixel_mm!r}")
    if not abs(tilt) <= 70:
        raise PalmcoreError(f"tilt must be within 70 degrees, not {tilt!r}")
    shape, usual, middle = _VIEWS[view]
    pitch = pixel_mm or usual
    rows, columns = (
        np.arange(round(size * usual / pitch)) * pitch - centre * usual
        for size, centre in zip(shape, middle, strict=True)
    )
    (row_knots, down), (column_knots, across) = _spline(rows), _spline(columns)
    sensor = column_knots / np.cos(np.radians(tilt)) + 1j * row_knots[:, None]
    rng = np.random.default_rng([palm, 31, sample])
    session = np.random.default_rng([palm, 32, sample // SESSION])
    knots, smooth = _posed(
        palm, sensor * np.exp(1j * np.radians(rotation)), rng, session, variation
    )
    if tilt:
        knots, smooth = _tipped(knots, smooth, column_knots, np.radians(tilt))
    along, sideways, heights = (
        down @ field.astype(np.float32) @ across.T for field in (knots.real, knots.imag, smooth)
    )
    heights -= rng.uniform(0.75, 1.15) * _grooves(palm, along, sideways, creases)
    if view != "region":
        heights -= _rounded_edge(along + 1j * sideways)
    heights += rng.standard_normal(heights.shape, np.float32) * (noise * max(1, 0.3 / pitch))
    _spoil(heights, rng, pitch, flaws)
    return np.asarray(heights, np.float32)


def _spline(positions: Floats) -> tuple[Floats, Floats]:
    """Knots that span the positions, and the cubic B-spline weights (positions, knots)."""
    knots = np.arange(positions[0] - 2 * _KNOT_MM, positions[-1] + 3 * _KNOT_MM, _KNOT_MM)
    gap = np.abs(positions[:, None] - knots).astype(np.float32) / _KNOT_MM
    far, near = np.maximum(2 - gap, 0), np.maximum(1 - gap, 0)
    return knots, (far * far * far - 4 * near * near * near) / 6


def _posed(
    palm: int,
    sensor: Points,
    rng: np.random.Generator,
    session: np.random.Generator,
    variation: float,
) -> tuple[Points, Floats]:
    """The point of the palm under each point of the sensor, and its height without the creases."""
    shift, turn, slope, (cupping,) = np.split(
        variation * (0.85 * scatter(rng, 4) + 0.5 * scatter(session, 4)), 4
    )
    stretch = _Ripples.draw(rng, 0.16, 90).at(sensor) + 1j * _Ripples.draw(rng, 0.16, 90).at(sensor)
    points = sensor * np.exp(0.004 * turn.real + 0.013j * turn.imag) + 0.5 * shift
    points = points + variation * stretch
    mounds, ripples = _anatomy(palm)
    offsets = points[..., None] - (mounds[:, 0] + 1j * mounds[:, 1])
    spread = (offsets.real / mounds[:, 2]) ** 2 + (offsets.imag / mounds[:, 3]) ** 2
    heights = np.exp(-spread / 2) @ mounds[:, 4] + ripples.at(points)
    heights *= np.exp(0.11 * cupping.real)
    heights += 0.3 * cupping.imag * np.tanh(points.imag / 30) ** 2
    heights += (0.009 * slope * sensor).real + variation * _Ripples.draw(rng, 0.1, 70).at(points)
    return points, heights + rng.normal(20, 2)


def _tipped(
    points: Points, heights: Floats, columns: Floats, angle: float
) -> tuple[Points, Floats]:
    """The same surface, turned about the sensor's vertical and read at the sensor's columns."""
    level = heights.mean()
    turned = (columns / np.cos(angle) + 1j * (heights - level)) * np.exp(1j * angle)
    points, heights = (
        np.array([np.interp(columns, x, row) for x, row in zip(turned.real, field, strict=True)])
        for field in (points, turned.imag + level)
    )
    return points, heights


@lru_cache(maxsize=8)
def _anatomy(palm: int) -> tuple[Floats, _Ripples]:
    rng = np.random.default_rng([palm, 33])
    change = rng.standard_normal(_MOUNDS.shape).clip(-2, 2) * _MOUND_SPREAD
    mounds = np.hstack([_MOUNDS[:, :2] + change[:, :2], _MOUNDS[:, 2:] * np.exp(change[:, 2:])])
    mounds[:, 4] *= np.exp(0.15 * rng.standard_normal())
    return mounds, _Ripples.draw(rng, 0.2, 55)


@lru_cache(maxsize=8)
def _skin(palm: int) -> Floats:
    """The depth of the palm's creases: three principal lines, and many wrinkles."""
    from scipy.ndimage import gaussian_filter

    rng = np.random.default_rng([palm, 34])
    count = 200
    middles = rng.uniform(-55, 55, count) + 1j * rng.uniform(-55, 55, count)
    reach = rng.uniform(3, 13, count) * np.exp(1j * rng.normal(1.2, 0.8, count))
    wrinkles = np.stack([middles - reach, middles + 2 * scatter(rng, count), middles + reach], 1)
    principal = _LINES + 4.5 * scatter(rng, 9).reshape(3, 3)
    skin = np.zeros((_SKIN_SIDE, _SKIN_SIDE), np.float32)
    for lines, width, depth, steps in ((principal, 0.8, 0.45, 600), (wrinkles, 0.6, 0.12, 150)):
        t = np.linspace(0, 1, steps)
        curves = lines @ np.stack([(1 - t) ** 2, 2 * t * (1 - t), t**2])
        depths = depth * rng.lognormal(0, 0.3, (len(lines), 1)) * np.sin(np.pi * t) ** 0.5
        # Ink in proportion to length, so that a groove blurred to this width has this depth.
        ink = (
            depths * np.abs(np.gradient(curves, axis=1)) * (2 * np.pi) ** 0.5 * width / _SKIN_MM**2
        )
        edge = _SKIN_SIDE * _SKIN_MM / 2
        drawn = np.histogram2d(
            curves.imag.ravel(),
            curves.real.ravel(),
            _SKIN_SIDE,
            [(-edge, edge)] * 2,
            False,
            ink.ravel(),
        )[0]
        skin += gaussian_filter(drawn.astype(np.float32), width / _SKIN_MM)
    return skin


def _grooves(palm: int, along: Floats, sideways: Floats, creases: ArrayLike | None) -> Floats:
    from scipy.ndimage import map_coordinates

    skin = _skin(palm) if creases is None else np.asarray(creases, np.float32)
    if skin.ndim != 2 or not skin.size:
        raise PalmcoreError(f"creases must be a grid of (rows, columns), not {skin.shape}")
    side = _SKIN_SIDE * _SKIN_MM if creases is None else 60
    places = [
        (position / side + 0.5) * size - 0.5
        for position, size in zip((sideways, along), skin.shape, strict=True)
    ]
    return map_coordinates(skin, places, order=1, mode="nearest")


def _rounded_edge(points: Points) -> Floats:
    """How far the surface has fallen away toward the hand's outline; NaN beyond it."""
    inside = np.full(points.shape, -np.inf, np.float32)
    for start, end, radius in _LIMBS:
        share = ((points - start) / (end - start)).real.clip(0, 1)
        inside = np.maximum(inside, radius - np.abs(points - start - share * (end - start)))
    rim = (8 - inside).clip(0, 8)
    return np.where(inside > 0, 8 - np.sqrt(64 - rim**2), np.nan)


def _spoil(heights: Floats, rng: np.random.Generator, pitch: float, flaws: float) -> None:
    """Add spikes and holes, about three and one to the paper's region."""
    regions = flaws * heights.size * (pitch / 60) ** 2
    spikes = rng.integers(heights.size, size=rng.poisson(3 * regions))
    heights.flat[spikes] += rng.uniform(10, 40, len(spikes)) * rng.choice([-1, 1], len(spikes))
    for row, column in rng.integers(heights.shape, size=(rng.poisson(regions), 2)):
        rows, columns = np.ceil(rng.uniform(0.3, 2.5, 2) / pitch).astype(int)
        heights[row : row + rows, column : column + columns] = np.nan
