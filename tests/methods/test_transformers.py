import numpy as np
import pytest
from skimage.feature import canny
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.preprocessing import FunctionTransformer

from palmcore import methods
from palmcore.image import radon

IMAGES = np.random.default_rng(0).random((35, 20, 20), dtype=np.float32)
WIDTHS = {
    methods.Enhancer(size=9): 81,
    methods.Thumbnails(size=5): 25,
    methods.RadonFeatures(n_angles=4, size=10): 60,
    methods.RadonEigenvalues(n_angles=12): 12,
    methods.MFRATFeatures(grid=3): 54,
}


@pytest.mark.parametrize("prototype", WIDTHS, ids=repr)
def test_stacks_and_flat_rows_give_each_image_the_same_features(prototype):
    before = IMAGES.copy()
    transformer = clone(prototype)
    features = transformer.fit_transform(IMAGES)
    assert (features.shape, features.dtype) == ((35, WIDTHS[prototype]), np.float32)
    np.testing.assert_array_equal(clone(prototype).fit_transform(IMAGES.reshape(35, -1)), features)
    np.testing.assert_allclose(transformer.transform([IMAGES[33]])[0], features[33], atol=1e-4)
    np.testing.assert_array_equal(IMAGES, before)


@pytest.mark.parametrize("prototype", WIDTHS, ids=repr)
def test_bad_input_gets_scikit_learns_errors(prototype):
    transformer = clone(prototype)
    with pytest.raises(NotFittedError):
        transformer.transform(IMAGES)
    with pytest.raises(ValueError, match="no square image"):
        transformer.fit(np.ones((2, 7)))
    transformer.fit(IMAGES)
    for bad, message in [
        (IMAGES * np.nan, "NaN"),
        (IMAGES[:, :10], "200 features"),
        (IMAGES.reshape(35, 10, 40), r"shape \(10, 40\)"),
        (IMAGES[:0], "0 sample"),
    ]:
        with pytest.raises(ValueError, match=message):
            transformer.transform(bad)


def test_eigenvalues_are_those_of_the_padded_sinogram():
    sinogram = radon(canny(IMAGES[0], 1, 0.6, 0.8, use_quantiles=True))
    square = np.pad(sinogram, [(0, 180 - len(sinogram)), (0, 0)])
    expected = np.sort(abs(np.linalg.eigvals(square)))[::-1]
    features = methods.RadonEigenvalues().fit_transform(IMAGES[:1])[0]
    np.testing.assert_allclose(np.pad(features, (0, 180 - len(features))), expected, atol=1e-3)


def test_pooled_mfrat_peaks_at_a_lines_place_and_direction():
    image = np.zeros((1, 64, 64))
    image[0, :, 11:13] = -1
    pooled = methods.MFRATFeatures(grid=8).fit_transform(image).reshape(6, 8, 8)
    direction, _, column = np.unravel_index(pooled.argmax(), pooled.shape)
    assert (direction, column) == (3, 1)


def test_fused_parts_count_by_weight_and_not_by_unit():
    rows = IMAGES[:, 0]
    parts = [("a", "passthrough"), ("b", FunctionTransformer(lambda x: 900 * x + 7)), ("c", "drop")]
    fusion = methods.FeatureFusion(parts, transformer_weights={"a": 0.75})
    with pytest.raises(NotFittedError):
        fusion.transform(rows)
    a, b = np.hsplit(fusion.fit_transform(rows), 2)
    np.testing.assert_allclose(np.linalg.norm(a, axis=1), 0.6, rtol=1e-5)
    np.testing.assert_allclose(a, 0.75 * b, atol=1e-5)


def test_the_trimmed_border_has_no_effect():
    framed = IMAGES.copy()
    framed[:, 16:] = framed[:, :, :2] = framed[:, :, 18:] = 0
    enhancer = methods.Enhancer(trim=0.2).fit(IMAGES)
    np.testing.assert_array_equal(enhancer.transform(framed), enhancer.transform(IMAGES))
    with pytest.raises(ValueError, match="trim == 1"):
        methods.Enhancer(trim=1).fit(IMAGES)
