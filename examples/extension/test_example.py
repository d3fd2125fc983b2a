"""The two extensions get what palmcore's Python functions get."""

import best_match
import numpy as np
import palm_blocks
import pytest

import palmcore
from palmcore import depth, image, matching, synthetic


def template(person, sample):
    return palmcore.extract(synthetic.palm_crop(person, sample), cropped=True)


def test_best_match():
    probe, references = template(2, 1), [template(person, 0) for person in range(4)]
    stored = tuple(reference.to_bytes() for reference in references)
    assert best_match.find(probe.to_bytes(), stored) == (2, palmcore.compare(probe, references[2]))
    with pytest.raises(ValueError, match="reference 1: the template is damaged"):
        best_match.find(probe.to_bytes(), (stored[0], stored[1][:-1]))


def test_dice():
    probe, reference = np.random.default_rng(0).random((2, 128, 128)) < 0.2
    assert palm_blocks.dice(probe, reference) == matching.shifted_dice(probe, reference)


def test_contours():
    y, x = np.mgrid[-60:61, -70:81]
    relief = (50 - np.hypot(y, 0.8 * x)).astype(np.float32)
    levels, lengths = palm_blocks.contours(relief, 60, 70)
    assert np.array_equal(levels, depth.grow_levels(relief, (60, 70)))
    assert np.array_equal(lengths, depth.radial_lengths(levels))
    with pytest.raises(ValueError, match="no hollow"):
        palm_blocks.contours(relief, 0, 0)


def test_sinogram():
    crop, angles = synthetic.palm_crop(0).astype(np.float32), np.arange(0.0, 180, 7)
    assert np.array_equal(palm_blocks.sinogram(crop, angles), image.radon(crop, angles))
