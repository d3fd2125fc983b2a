import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from palmcore import CaptureError, PalmcoreError, _ext, depth
from palmcore.synthetic import scan
from tests.reference import depth as twin

FRAME = scan(1)
HEIGHTS = twin.fixed_crop(FRAME)
ROWS, COLUMNS = np.mgrid[:200, :200]
BOWL = ((ROWS - 100) ** 2 + (COLUMNS - 130) ** 2) / 3000


def test_global_features_equal_the_twin(simd):
    region = depth.find_region(FRAME)
    np.testing.assert_allclose(region.heights, HEIGHTS, atol=1e-5)
    for levels, rays in ((8, 32), (4, 8), (16, 64)):
        expected = twin.global_features(region.heights, levels, rays)
        np.testing.assert_allclose(depth.global_features(FRAME, levels, rays), expected, atol=1e-9)


def test_the_deepest_point_is_not_sought_in_the_corners():
    dented = BOWL - 12 * np.exp(-((ROWS - 50) ** 2 + (COLUMNS - 75) ** 2) / 200)
    assert dented.argmin() // 200 < 65
    assert depth.relief_of(dented)[1] == (65, 76)


def test_mean_curvature_equals_its_twin(simd):
    rng = np.random.default_rng(0)
    for shape in [(2, 2), (3, 40), (41, 7), (128, 128)]:
        heights = rng.normal(0, 3, shape).astype(np.float32)
        heights[rng.random(shape) < 0.001] = np.nan
        found = depth.mean_curvature(heights)
        np.testing.assert_allclose(found, twin.mean_curvature(heights), atol=2e-6)


def test_a_sphere_has_the_curvature_of_its_radius():
    dome = np.sqrt(300**2 - (ROWS - 100) ** 2 - (COLUMNS - 100) ** 2)
    np.testing.assert_allclose(depth.mean_curvature(dome)[6:-6, 6:-6], 1 / 300, rtol=0.01)


def test_curvature_kernels_equal_their_twins(simd):
    rng = np.random.default_rng(1)
    for shape in [(9, 12), (31, 17), (128, 128)]:
        values = rng.standard_t(3, shape).astype(np.float32)
        values[rng.random(shape) < 0.02] = np.nan
        bits, grey, valid = np.empty(shape, bool), values.copy(), rng.random(shape) < 0.9
        _ext.curvature.code(values.ravel(), bits.ravel())
        assert np.array_equal(bits, twin.crease_bits(values))
        _ext.curvature.shade(grey.ravel())
        np.testing.assert_allclose(grey, np.nan_to_num(twin.grey(values), nan=127.5), atol=1e-3)
        found = _ext.curvature.grain(values, valid, 2, 2)
        np.testing.assert_allclose(found, twin.grain(values, valid, 2), atol=1e-5)


def test_the_code_is_of_the_middle_of_a_region_or_all_of_a_crop():
    heights = scan(2, view="region", flaws=0)
    crop = heights[36:164, 36:164]
    expected = twin.crease_bits(twin.mean_curvature(heights)[36:164, 36:164])
    assert np.count_nonzero(depth.curvature_code(heights) != expected) <= 2
    expected = twin.crease_bits(twin.mean_curvature(crop))
    assert np.count_nonzero(depth.curvature_code(crop) != expected) <= 2


def test_a_groove_is_set_in_the_code_and_dark_in_the_upright_image():
    grooved = BOWL - 0.4 * np.exp(-((COLUMNS - 60) ** 2) / 12) * (ROWS > 100)
    code = depth.curvature_code(grooved)
    assert code[75:, 24].all()
    assert not code[:, 35:].any()
    image = depth.curvature_image(grooved)[0]
    assert image[38, :55].max() < 70 < 100 < image[38, 70:].min()


def test_heights_and_distances_give_the_same_features():
    expected = depth.global_features(HEIGHTS)
    np.testing.assert_allclose(depth.global_features(-FRAME), expected, atol=0.01)
    np.testing.assert_allclose(depth.global_features(-BOWL), depth.global_features(BOWL))
    crop = HEIGHTS[36:164, 36:164]
    assert np.array_equal(depth.curvature_code(-crop), depth.curvature_code(crop))


@pytest.mark.parametrize("missing", [np.nan, np.inf, 0, -9999, 1e30])
def test_holes_and_spikes_are_masked(missing):
    clean = scan(1, flaws=0) + 300
    spoilt = clean.copy()
    spoilt[201:240, 401:430] = missing
    spoilt[300, 500] += 60
    region = depth.find_region(spoilt)
    assert not region.mask[[75, 116], [90, 133]].any()
    found, expected = depth.global_features(region), depth.global_features(clean)
    assert found[0] == pytest.approx(expected[0], abs=0.05)
    assert np.median(np.abs(found - expected)) < 1
    assert np.mean(depth.curvature_code(region) != depth.curvature_code(clean)) < 0.03
    assert np.isfinite(depth.curvature_image(region)[0]).all()


@pytest.mark.parametrize(
    ("heights", "values", "reason"),
    [
        (np.full((576, 768), np.nan, np.float32), None, "no-depth"),
        (np.zeros((576, 768), np.float32), None, "no-depth"),
        (np.random.default_rng(0).normal(0, 9, (200, 200)), None, "no-depth"),
        (np.where(COLUMNS < 40, np.nan, HEIGHTS), None, "no-reference"),
        (np.ones((200, 200)), None, "no-hollow"),
        (COLUMNS * -0.1, None, "no-hollow"),
        (-BOWL, "heights", "no-hollow"),
        (HEIGHTS, "distances", "no-hollow"),
        (
            -BOWL / 2 - 0.5 * np.exp(-((ROWS - COLUMNS) ** 2) / 16),
            None,
            "no-hollow",
        ),  # The creases say which way up it is.
    ],
)
def test_unusable_surfaces_are_refused(heights, values, reason):
    with pytest.raises(CaptureError) as caught:
        depth.global_features(depth.find_region(heights, values=values))
    assert caught.value.reason == reason


def test_a_crop_has_no_global_features():
    with pytest.raises(PalmcoreError, match="128×128 crop is too small"):
        depth.global_features(HEIGHTS[:128, :128])


def rebuilt(levels):
    """A relief that crosses each contour at its level's height, and is linear between them."""
    inward = [ndimage.distance_transform_edt(level) for level in levels]
    outward = [ndimage.distance_transform_edt(~level) for level in levels]
    relief = np.where(levels[0], 7 + inward[0] / inward[0].max(), -0.1)
    for k in range(1, 8):
        ring = levels[k] & ~levels[k - 1]
        relief[ring] = 7 - k + inward[k][ring] / (inward[k] + outward[k - 1])[ring]
    # The reference rectangle must average zero.
    strip, inside = relief[64:136, 5:35], levels[7, 64:136, 5:35]
    strip[~inside] = -strip[inside].sum() / np.count_nonzero(~inside)
    return relief


def test_real_levels_come_back_from_their_relief(real_data):
    features = []
    for sample in range(1, 5):
        paths = [real_data / f"polyu-levels/hca{sample}-{k}.png" for k in range(1, 9)]
        levels = np.array([Image.open(path).convert("L") for path in paths]) > 127
        features.append(depth.global_features(rebuilt(levels) * 0.6))
        np.testing.assert_allclose(features[-1][1:9], levels.sum(axis=(1, 2)), rtol=0.02)
    for scale in (1, np.std(features, axis=0) + 1):
        distances = np.linalg.norm((np.array(features)[:, None] - features) / scale, axis=2)
        assert distances.argsort(axis=1)[:, 1].tolist() == [1, 0, 3, 2]


def test_smoothing_removes_creases_and_small_holes():
    spoilt = BOWL - 0.4 * np.exp(-((COLUMNS - 120) ** 2) / 8)
    spoilt[100, 150] = spoilt[:60, :60] = np.nan
    smooth = depth.smoothed(spoilt)
    assert smooth.mask[100, 150]
    assert not smooth.mask[:55, :55].any()
    assert np.abs(smooth.heights - BOWL)[80:180, 20:180].max() < 0.1
