from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage, spatial
from skimage.measure import find_contours

from palmcore import _ext
from palmcore.image.hand import find_hand
from tests.reference import hand as twin
from tests.reference.valleys import best_pair
from tests.samples import hand


def blobs(seed, shape):
    noise = np.random.default_rng(seed).normal(size=shape)
    return ndimage.gaussian_filter(noise, 4).astype(np.float32)


@pytest.mark.parametrize(("seed", "taps"), [(0, 1), (1, 2), (2, 3)])
def test_window_equals_bilinear_sampling(simd, seed, taps):
    values = 128 + 300 * blobs(seed, (70, 91))
    values = values.astype(np.uint8) if seed else values
    centre, step, size = 44.3 + 30.1j, 1.07 * np.exp(1j * (seed + 0.4)), 67
    found = np.empty((size, size), np.float32)
    _ext.warp.sample(values, centre - step * (size - 1) * (0.5 + 0.5j), step, taps, found)
    np.testing.assert_allclose(found, twin.window(values, centre, step, size, taps), atol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_outlines_equal_marching_squares(simd, seed):
    field = np.pad(blobs(seed, (61, 83)), 1, constant_values=-1)
    outline = find_hand(field, 0).outline()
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
    rows = np.frombuffer(_ext.hand.find_hand(field, 0, 0)[-1], np.float32).reshape(-1, 6)
    ((x, y, direction_x, direction_y, sharpness, _),) = rows[rows[:, 5] == 20]
    assert np.hypot(x - 100, y - 100) < 3
    assert abs(complex(direction_x, direction_y) - np.exp(1j * turn)) < 0.15
    assert sharpness == pytest.approx(np.cos(half_opening), abs=0.05)


@pytest.mark.parametrize("seed", range(6))
def test_the_best_pair_equals_its_twin(simd, seed):
    field = blobs(seed, (120, 160))
    if seed < 4:
        picture = hand(seed, rotation=80 * seed, scale=1 + seed / 6, shape=(240, 320)).image
        field = picture - np.float32(60.5)
    misfit, left, right, width, _, records = _ext.hand.find_hand(field, 0, 1e9)
    rows = np.frombuffer(records, np.float32).reshape(-1, 6)
    tip, direction, _ = rows.view(np.complex64).T.astype(complex)
    notches = SimpleNamespace(tip=tip, direction=direction, sharpness=rows[:, 4], reach=rows[:, 5])
    geometry = best_pair(field, twin.levels(field), notches)[0]
    palm = field, (left + right) / 2, right - left
    assert misfit == pytest.approx(geometry + twin.texture_misfit(*palm), abs=2e-3)
    assert width == pytest.approx(twin.width(*palm))


@pytest.mark.parametrize("seed", range(4))
def test_levels_equal_their_twin(simd, seed):
    grey = 100 + 400 * blobs(seed, (41, 50 + seed))
    ordered = np.sort(grey, axis=None)[::7]
    assert _ext.hand.two_levels(ordered, 0.95) == pytest.approx(twin.two_levels(ordered, 0.95))
    for image in grey, -grey:
        assert _ext.hand.has_light_border(image) == twin.has_light_border(image)


@pytest.mark.parametrize("seed", range(4))
def test_close_ups_equal_their_twin(simd, seed):
    capture = hand(seed, rotation=80 * seed, scale=1 + seed / 6)
    grey = capture.image if seed % 2 else capture.image.astype(np.float32)
    left, right = find_hand(grey.astype(np.float32), 60.5).valleys
    floors = [twin.valley_floor(grey, valley, left, right) for valley in (left, right)]
    assert _ext.hand.refine_valleys(grey, left, right) == pytest.approx(floors, abs=0.02)

    # Partly off the hand and, when large, partly out of the frame.
    square = grey, capture.image, 60.5, left, (right - left) * (1 + 2 * seed)
    crop, mask = np.empty((128, 128), np.float32), np.empty((128, 128), bool)
    shown = _ext.hand.cut(*square, crop, mask)
    expected_crop, expected_mask = twin.cut(*square)
    np.testing.assert_allclose(crop, expected_crop, atol=0.05)
    assert np.array_equal(mask, expected_mask)
    assert shown == mask.sum()
