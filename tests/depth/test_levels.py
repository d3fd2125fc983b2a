import numpy as np
import pytest
from scipy import ndimage

from palmcore import PalmcoreError
from palmcore.depth import gradient_mask, grow_levels, radial_lengths
from tests.reference import depth as twin

SHAPES = [(2, 2), (3, 70), (70, 3), (31, 33), (40, 59), (64, 64), (50, 128), (90, 157), (200, 200)]


def rough(rng, shape, dtype):
    field = ndimage.gaussian_filter(rng.normal(size=shape), rng.choice([0.5, 2, 8]))
    field = (field - field.mean()) / field.std()
    field[rng.random(shape) < 0.002] = np.nan
    return field.astype(dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_gradient_mask_equals_its_twin(simd, dtype):
    rng = np.random.default_rng(1)
    for shape in SHAPES:
        for margin in (0, 1, 5, 70):
            depth = rough(rng, shape, dtype)
            threshold = float(np.nanpercentile(np.hypot(*np.gradient(depth)), 99.5))
            depth[rng.random(shape) < 0.0005] = -np.inf
            expected = twin.gradient_mask(depth, threshold, margin)
            assert np.array_equal(gradient_mask(depth, threshold, margin), expected)


def test_a_gradient_equal_to_the_threshold_is_valid():
    ramp = np.tile(np.arange(9), (9, 1))
    assert gradient_mask(ramp, 1).all()
    assert not gradient_mask(ramp.T, 0.999).any()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_levels_and_rays_equal_their_twins(simd, dtype):
    rng = np.random.default_rng(2)
    for shape in SHAPES:
        for count, rays in ((1, 3), (8, 32), (16, 8)):
            relief = np.round(rough(rng, shape, dtype) * 16) / 10  # Many points tie with a cut.
            deepest = np.unravel_index(np.nanargmax(relief), shape)
            levels = grow_levels(relief, deepest, count)
            assert np.array_equal(levels, twin.grow_levels(relief, deepest, count))
            expected = twin.radial_lengths(levels, rays)
            np.testing.assert_allclose(radial_lengths(levels, rays), expected, atol=1e-9)


def test_the_first_level_follows_a_maze(simd):
    relief = np.where(np.random.default_rng(3).random((150, 190)) < 0.45, 1.0, -1.0)
    relief[75, 90:100] = 1
    levels = grow_levels(relief, (75, 95), 2)
    assert levels[0].sum() > 5000
    assert np.array_equal(levels, twin.grow_levels(relief, (75, 95), 2))


def test_rays_run_anticlockwise_to_the_outermost_crossing():
    levels = np.zeros((3, 21, 21), bool)
    levels[:2, 10, 10] = True
    levels[1, 10, 20] = levels[1, 4, 10] = levels[1, 10, 7] = True
    assert radial_lengths(levels, 4).tolist() == [[0.5] * 4, [10.5, 6.5, 3.5, 0.5], [0] * 4]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gradient_mask(np.zeros((1, 5)), 1), r"\(1, 5\)"),
        (lambda: gradient_mask(np.zeros((5, 5)), np.nan), "nan"),
        (lambda: gradient_mask(np.zeros((5, 5)), 1, -1), "margin.*-1"),
        (lambda: grow_levels(np.ones((0, 5)), (0, 0)), r"\(0, 5\)"),
        (lambda: grow_levels(np.ones((5, 5)), (5, 0)), "row.*not 5"),
        (lambda: grow_levels(np.ones((5, 5)), 3), "not 3"),
        (lambda: grow_levels(np.ones((5, 5)), (0, 0), 0), "n_levels"),
        (lambda: grow_levels(np.zeros((5, 5)), (0, 0)), "flat"),
        (lambda: grow_levels(np.full((5, 5), np.nan), (0, 0)), "nan"),
        (lambda: radial_lengths(np.zeros((2, 5, 5))), "empty"),
        (lambda: radial_lengths(np.ones((5, 5))), r"\(5, 5\)"),
        (lambda: radial_lengths(np.ones((1, 5, 5)), 2.5), "2.5"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(PalmcoreError, match=message):
        call()
