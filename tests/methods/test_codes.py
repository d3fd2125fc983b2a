import numpy as np
import pytest

from palmcore.errors import PalmcoreError
from palmcore.methods import code_agreement, competitive_code, ordinal_code


def dark_line(steps):
    y, x = np.mgrid[:128, :128] - 64
    angle = np.deg2rad(30 * steps)
    return abs(x * np.sin(angle) + y * np.cos(angle)) > 2


def test_competitive_bits_count_the_steps_between_directions():
    bits = np.array([competitive_code(dark_line(steps))[:, 32, 32] for steps in range(6)])
    apart = abs(np.arange(6) - np.arange(6)[:, None])
    np.testing.assert_array_equal((bits != bits[:, None]).sum(axis=2), np.minimum(apart, 6 - apart))


@pytest.mark.parametrize("plane", range(3))
def test_an_ordinal_bit_tells_crossed_lines_apart(plane):
    assert not ordinal_code(dark_line(plane))[plane, 32, 32]
    assert ordinal_code(dark_line(plane + 3))[plane, 32, 32]


def test_agreement_is_the_best_share_of_equal_bits(simd):
    probe, other = np.random.default_rng(0).random((2, 3, 64, 64)) < 0.4
    expected = max(
        (probe == np.roll(other, (dy, dx), (1, 2)))[:, 4:-4:2, 4:-4:2].mean()
        for dy in range(-4, 5)
        for dx in range(-4, 5)
    )
    scores = code_agreement([probe], [other, np.roll(probe, (4, -3), (1, 2))])
    np.testing.assert_allclose(scores, [[expected, 1]])


def test_other_sizes_are_refused():
    with pytest.raises(PalmcoreError, match=r"\(64, 64\)"):
        ordinal_code(np.ones((64, 64)))
