import numpy as np
import pytest
import skimage.transform

from palmcore.errors import PalmcoreError
from palmcore.image import radon
from tests.reference import radon as reference

SHAPES = [(1, 1), (2, 2), (3, 3), (4, 4), (1, 9), (12, 5), (17, 30), (33, 33), (100, 97)]


@pytest.mark.parametrize("shape", SHAPES)
def test_noise_matches_the_twin_at_any_angle(simd, shape):
    rng = np.random.default_rng(sum(shape))
    image = rng.normal(size=shape)
    angles = np.r_[np.arange(-360, 361, 45), 30, 60, 120, 150, 30, 1e-7, rng.uniform(-720, 720, 9)]
    np.testing.assert_allclose(radon(image, angles), reference.radon(image, angles), atol=5e-4)


@pytest.mark.parametrize("shape", [(4, 4), (7, 10), (48, 41)])
def test_the_defaults_match_scikit_image(shape):
    image = np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8)
    expected = skimage.transform.radon(image, circle=False, preserve_range=True)
    assert np.linalg.norm(radon(image) - expected) < 1e-5 * np.linalg.norm(expected)


def test_a_stack_gives_each_image_its_own_result(simd):
    stack = np.random.default_rng(1).random((3, 9, 28))[:, ::-1, ::2]
    np.testing.assert_array_equal(radon(stack, [10, 80]), [radon(one, [10, 80]) for one in stack])
    assert radon(stack[:0], [0]).shape == (0, 20, 1)
    assert radon(stack, []).shape == (3, 20, 0)


@pytest.mark.parametrize(
    ("image", "angles", "message"),
    [
        (np.ones(4), None, r"shape \(4,\)"),
        (np.ones((0, 4)), None, r"shape \(0, 4\)"),
        (np.ones((64, 64, 3)), None, "colour"),
        (np.ones((1, 9000)), None, "limit"),
        ([[1, 2], [3]], None, "one shape"),
        ([[1j]], None, "complex"),
        ([[np.nan]], None, "nan"),
        ([[-1e300]], None, r"-1e\+300"),
        ([[1]], [np.inf], "inf"),
        ([[1]], [[0]], "angles"),
        ([[1]], "steep", "steep"),
    ],
)
def test_bad_input_is_named(image, angles, message):
    with pytest.raises(PalmcoreError, match=message):
        radon(image, angles)


def test_a_stack_is_the_same_in_one_call_or_several(monkeypatch):
    stack = np.random.default_rng(0).random((5, 9, 9))
    whole = radon(stack, [0, 30])
    monkeypatch.setattr("palmcore.image._radon._SAMPLES_A_CALL", 400)
    assert np.array_equal(radon(stack, [0, 30]), whole)
