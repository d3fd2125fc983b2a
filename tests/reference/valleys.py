"""The hand kernel's choice of valleys in NumPy."""

import numpy as np

_PALM = (np.linspace(-0.5, 0.5, 5) + 1j * np.linspace(0.2, 1.2, 5)[:, None]).ravel()
_SIDES = np.array([[-1], [1]]) * np.arange(0.5, 1.55, 0.05) + 0.3j
_PEG = (np.array([-0.12, 0, 0.12]) - np.array([[0.25j], [0.38j]])).ravel()
_BY_PEG = np.array([[-1], [1]]) * np.arange(0.18, 0.45, 0.05)
_ALONG_NOTCH = np.array([0.3, 0.55, 0.8])
_BESIDE_GAP = np.array([[-1j], [1j]]) * np.arange(0.05, 0.65, 0.08)
_ACROSS_GAP = np.array([[-1j], [1j]]) * np.arange(0.05, 0.95, 0.08)
_ALONG_GAP = np.array([-0.12, 0.08, 0.16, 0.24])


def best_pair(field, levels, notches):
    """The least misfit of any pair of notches, and the pair."""
    left, right = _pairs(notches)
    misfit = _palm_misfit(field, notches, left, right)
    misfit += _finger_misfit(field, levels, notches, left, right)
    best = misfit.argmin()
    return misfit[best], left[best], right[best]


def excess(value, low, high, tolerance):
    """The squared number of tolerances by which a value lies outside its usual range."""
    beyond = np.maximum(np.maximum(low - value, value - high), 0) / tolerance
    return beyond * beyond


def _pairs(notches):
    """The pairs of notches that open the same way and lie as far apart as their reach suits."""
    left, right = np.nonzero(notches.reach[:, None] == notches.reach)
    span = notches.tip[right] - notches.tip[left]
    size = np.abs(span) / notches.reach[left]
    possible = (size > 2.6) & (size < 4.8)
    for side in (left, right):
        possible &= np.abs(_lean(notches.direction[side], span)) < 1.3
    return left[possible], right[possible]


def _lean(direction, span):
    """A direction's angle, in radians clockwise, from the way that the fingers would point."""
    return np.angle(direction * 1j * span.conj())


def _finger_misfit(field, levels, notches, left, right):
    """How badly the notches fit a hand whose outer finger valleys are each of these pairs."""

    def haze_at(points):
        """The median of each row of three, from 0 for clear background to 1 for skin."""
        values = np.sort(np.fmax(_sample(field, points), levels[0]))[:, 1]
        return np.asarray((values - levels[0]) / (levels[1] - levels[0]))

    tip, direction = notches.tip, notches.direction
    sharpness, reach = notches.sharpness, notches.reach
    span = (tip[right] - tip[left])[:, None]
    place = (tip - tip[left, None]) / span - 0.5
    aside, below, lean = np.abs(place.real), place.imag, _lean(direction, span)
    pair = np.arange(len(left))

    # The gaps are narrow, and point away from the palm or fan out.
    outward = np.stack([-lean[pair, left], lean[pair, right]])
    narrowness = sharpness[np.stack([left, right])]
    misfit = (excess(outward, -0.2, 0.65, 0.2) + excess(narrowness, 0.72, 1, 0.2)).sum(axis=0)

    # Clear background shows through them, as it does not at pegs, in shadows or in noise.
    haze = haze_at(tip[:, None] + (direction * reach)[:, None] * _ALONG_NOTCH)
    murk = np.minimum(excess(haze, 0, 0.1, 0.1), 2)
    misfit += murk[left] + murk[right]

    # The middle–ring valley lies between them, unless a scanner's peg makes a wide notch of it.
    lean = np.abs(lean)
    as_middle = excess(aside, 0, 0.07, 0.04) + excess(below, -0.22, -0.05, 0.05)
    as_middle += excess(lean, 0, 0.5, 0.2) + murk / 2
    origin = tip[left, None] + span / 2
    pegged = haze_at((origin + span * _PEG).reshape(-1, 3)).reshape(-1, 2).min(axis=1) < 0.65

    def inner_fingers(length):
        places = origin[:, None] + span[:, None] * (_BY_PEG - 1j * length)
        return (_sample(field, places) > 0).any(axis=2).all(axis=1)

    pegged &= inner_fingers(0.15)
    as_middle = as_middle.min(axis=1, initial=6, where=reach * 10 > np.abs(span))
    misfit += np.where(pegged, np.minimum(as_middle, 2 - inner_fingers(0.22)), as_middle)

    # The only other valley is the thumb's, well below them.
    gap = (reach >= reach[left, None]) & (sharpness > 0.5) & (lean < 1.4) & (haze < 0.15)
    beyond = (aside > 0.6) & (aside < 1.7) & (np.abs(below) < 0.55)
    between = (aside > 0.2) & (aside < 0.38) & (np.abs(below + 0.2) < 0.4) & (sharpness > 0.9)
    misfit += 4 * (gap & (beyond | between & ~pegged[:, None])).any(axis=1)
    misfit += ~((np.abs(aside - 0.85) < 0.35) & (np.abs(below - 1) < 0.35)).any(axis=1)
    return np.asarray(misfit)


def _palm_misfit(field, notches, left, right):
    """How badly the silhouette below each of these pairs of notches fits a palm."""
    span = (notches.tip[right] - notches.tip[left])[:, None]
    origin = notches.tip[left, None] + span / 2

    # The palm is solid and in view.
    skin = np.sort(_sample(field, origin + span * _PALM), axis=1)
    seen = len(_PALM) - np.isnan(skin).sum(axis=1)
    misfit = excess((skin <= 0).mean(axis=1), 0, 0.04, 0.08)
    misfit += excess(seen / len(_PALM), 0.85, 1, 0.1)

    # It is about 1.9 times as wide as the valleys are apart, unless the frame cuts it.
    sides = _sample(field, origin[:, None] + span[:, None] * _SIDES)
    steps = np.logical_and.accumulate(sides > 0, axis=2).sum(axis=2)
    half_width = 0.475 + 0.05 * steps
    framed = steps == (~np.isnan(sides)).sum(axis=2)
    half_width = np.where(framed, np.maximum(half_width, 0.9), half_width)
    misfit += np.minimum(excess(half_width, 0.77, 1.17, 0.06), 7).sum(axis=1)
    misfit += np.minimum(excess(half_width.sum(axis=1), 1.7, 2.15, 0.15), 2)

    # Both gaps stand out from its own shading, as notches in noise do not.
    both = np.stack([left, right], axis=1)[:, :, None]
    gaps = notches.tip[both] + notches.direction[both] * np.abs(span[:, None]) * _ALONG_GAP
    profile = _sample(field, gaps)
    misfit += np.isnan(profile[..., 2]).sum(axis=1)
    web, floor = profile[..., 0], np.fmin.reduce(profile, axis=2, initial=0)
    pair = np.arange(len(left))
    dim, bright = skin[pair, seen // 4], skin[pair, seen * 3 // 4]
    depth = np.fmax(dim[:, None] - floor, 1e-3)
    misfit += excess(np.fmax(depth.mean(axis=1) / (bright - dim + 1e-3), 0), 2.4, np.inf, 0.7)
    misfit += excess(np.fmax((web - floor) / depth, 0), 0.5, np.inf, 0.15).sum(axis=1)

    # A finger runs along the outer side of each gap, unless the frame cuts it off.
    outward = notches.direction[both] * np.abs(span[:, None])
    root, tip, inner = (
        _sample(field, notches.tip[both] + outward * places)
        for places in (0.25 + _BESIDE_GAP, 0.55 + _BESIDE_GAP, 0.8 - _ACROSS_GAP)
    )
    thumb = (tip <= 0).all(axis=2) & (inner > 0).any(axis=2)
    misfit += np.where(thumb, 9, 6 * (root <= 0).all(axis=2)).sum(axis=1)

    # The hand is most of the silhouette, not a detail of it.
    area = 4 * np.count_nonzero(field[::2, ::2] > 0) / np.abs(span[:, 0]) ** 2
    return np.asarray(misfit + excess(np.log(area + 1), 0, 2.7, 0.4))


def _sample(field, points):
    """The nearest values, and NaN beyond the frame."""
    rows, columns = np.rint(points.imag).astype(np.intp), np.rint(points.real).astype(np.intp)
    seen = (rows >= 0) & (rows < field.shape[0]) & (columns >= 0) & (columns < field.shape[1])
    return np.where(seen, field.take(rows * field.shape[1] + columns, mode="clip"), np.nan)
