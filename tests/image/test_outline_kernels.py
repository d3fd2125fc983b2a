from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage, spatial
from skimage.measure import find_contours

from palmcore import _ext
from palmcore.image.notches import find_notches
from palmcore.image.window import window
from tests.reference import valleys as twin
from tests.samples import hand


def blobs(seed, shape):
    noise = np.random.default_rng(seed).normal(size=shape)
    return ndimage.gaussian_filter(noise, 4).astype(np.float32)


@pytest.mark.parametrize(("seed", "taps"), [(0, 1), (1, 2), (2, 3)])
def test_window_equals_bilinear_sampling(simd, seed, taps):
    values = 128 + 300 * blobs(seed, (70, 91))
    values = values.astype(np.uint8) if seed else values
    centre, step, size = 44.3 + 30.1j, 1.07 * np.exp(1j * (seed + 0.4)), 67
    offsets = (np.arange(size * taps) + 0.5) / taps - size / 2
    places = centre + step * (offsets + 1j * offsets[:, None])
    samples = ndimage.map_coordinates(values, [places.imag, places.real], float, 1, cval=np.nan)
    expected = samples.reshape(size, taps, size, taps).mean(axis=(1, 3))
    np.testing.assert_allclose(window(values, centre, step, size, taps), expected, atol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_outlines_equal_marching_squares(simd, seed):
    field = np.pad(blobs(seed, (61, 83)), 1, constant_values=-1)
    outline = find_notches(field, [])[0]
    contours = find_contours(field, 0)
    expected = np.concatenate([each[1:] for each in contours if len(each) > 20])
    found = np.column_stack([outline.imag, outline.real])
    assert len(found) == len(expected)
    assert spatial.KDTree(found).query(expected)[0].max() < 1e-3


@pytest.mark.parametrize("turn", [0.3, 2.0, 4.4])
@pytest.mark.parametrize("half_opening", [0.2, 0.7])
def test_a_wedge_is_one_notch(simd, turn, half_opening):
    y, x = np.mgrid[-100:100, -100:100]
    place = (x + 1j * y) * np.exp(-1j * turn)
    wedge = np.abs(place.imag) * np.cos(half_opening) - place.real * np.sin(half_opening)
    field = np.minimum(wedge, 80 - np.abs(place)).astype(np.float32)
    ((x, y, direction_x, direction_y, sharpness, _),) = find_notches(field, [20])[1].rows
    assert np.hypot(x - 100, y - 100) < 3
    assert abs(complex(direction_x, direction_y) - np.exp(1j * turn)) < 0.15
    assert sharpness == pytest.approx(np.cos(half_opening), abs=0.05)


@pytest.mark.parametrize("seed", range(6))
def test_best_pair_equals_its_twin(simd, seed):
    field = blobs(seed, (120, 160))
    if seed < 4:
        picture = hand(seed, rotation=80 * seed, scale=1 + seed / 6, shape=(240, 320)).image
        field = picture - np.float32(60.5)
    notches = find_notches(field, (28, 20, 14, 10, 7))[1]
    tip, direction, _ = notches.rows.view(np.complex64).T.astype(complex)
    sharpness, reach = notches.rows[:, 4:].T
    named = SimpleNamespace(tip=tip, direction=direction, sharpness=sharpness, reach=reach)
    levels = np.percentile(field, [5, 90])
    area = 4 * np.count_nonzero(field[::2, ::2] > 0)
    misfit, *_ = _ext.valleys.best_pair(field, notches.rows, *levels, area, 1e9)
    assert misfit == pytest.approx(twin.best_pair(field, levels, named)[0], abs=1e-3)
