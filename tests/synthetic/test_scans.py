import numpy as np
import pytest

from palmcore import PalmcoreError, depth
from palmcore.synthetic import scan


def test_seeds_decide_everything():
    first = scan(3, 1, view="region")
    assert first.tobytes() == scan(3, 1, view="region").tobytes()
    assert first.tobytes() != scan(3, 2, view="region").tobytes()


def test_the_region_is_the_frames_fixed_crop():
    frame, region = (scan(2, view=view, noise=0, flaws=0) for view in ("frame", "region"))
    assert np.std(depth.find_region(frame).heights - region) < 0.02


def test_level_areas_are_like_real_ones():
    real = np.array([1344, 3220, 5351, 7686, 9864, 12189, 15121, 18276])  # a mean of four scans
    areas = [depth.global_features(scan(palm, view="region"))[1:9] for palm in range(20)]
    np.testing.assert_allclose(np.median(areas, axis=0), real, rtol=0.3)


def test_flaws_and_given_creases():
    assert np.isnan(scan(0, view="region", flaws=20)).any()
    plain, grooved = (
        scan(0, view="region", flaws=0, creases=np.full((50, 50), deep)) for deep in (0, 1)
    )
    assert 0.7 < (plain - grooved)[100, 100] < 1.2


@pytest.mark.parametrize(
    "options", [{"view": "side"}, {"sample": -1}, {"pixel_mm": 1}, {"creases": [1]}, {"tilt": 90}]
)
def test_bad_options_are_named(options):
    with pytest.raises(PalmcoreError, match=next(iter(options))):
        scan(0, **options)
