import numpy as np
import pytest

from palmcore.errors import PalmcoreError
from palmcore.image import mfrat, mfrat_responses
from tests.reference import mfrat as reference


def test_random_settings_match_the_twin(simd):
    rng = np.random.default_rng(0)
    for shape in [(1, 1), (3, 290), (128, 128), *rng.integers(1, 50, (30, 2))]:
        size, step, n_directions = rng.integers(1, [18, 7, 13])
        settings = {"size": size, "width": rng.integers(size) + 1, "step": step}
        settings["n_directions"] = n_directions
        image = rng.normal(size=shape)
        responses = mfrat_responses(image, **settings)
        expected = reference.mfrat_responses(image, **settings)
        np.testing.assert_allclose(responses, expected, atol=1e-5)
        direction, energy = mfrat(image, **settings)
        np.testing.assert_array_equal(direction, responses.argmax(axis=0))
        np.testing.assert_array_equal(energy, responses.max(axis=0))


def test_lines_have_equal_counts_and_pass_through_the_centre():
    masks = reference.line_masks()
    assert (masks.sum(axis=(1, 2)) == 64).all()
    np.testing.assert_array_equal(masks, masks[:, ::-1, ::-1])


@pytest.mark.parametrize("line", range(6))
def test_a_dark_line_gives_its_direction(line):
    y, x = np.mgrid[:36, :36] - 17.5
    angle = np.deg2rad(30 * line)
    direction, energy = mfrat(abs(x * np.sin(angle) + y * np.cos(angle)) > 2)
    assert direction[4, 4] == line
    assert energy[4, 4] > 0.6


def test_stacks_and_flat_images(simd):
    stack = np.random.default_rng(1).integers(0, 256, (3, 21, 40))
    stack[1] = 200
    direction, energy = mfrat(stack)
    np.testing.assert_array_equal(energy, [mfrat(image).energy for image in stack])
    assert not direction[1].any()
    assert not energy[1].any()
    assert mfrat(stack[:0]).direction.shape == (0, 6, 10)


@pytest.mark.parametrize(
    ("name", "value"), [("size", 0), ("width", 17), ("step", 1.5), ("n_directions", 999)]
)
def test_bad_settings_are_named(name, value):
    with pytest.raises(PalmcoreError, match=f"{name} .* not {value}"):
        mfrat(np.ones((8, 8)), **{name: value})
