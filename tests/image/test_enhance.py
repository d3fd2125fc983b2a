import numpy as np
import pytest

from palmcore.errors import PalmcoreError
from palmcore.image import enhance
from palmcore.synthetic import palm_crop


def test_units_and_uneven_light_change_little():
    crop = palm_crop(0).astype(float)
    plain = enhance(crop)
    assert 0.7 < plain.std() < 1
    np.testing.assert_allclose(enhance(crop / 255), plain, atol=1e-2)
    lit = enhance(crop * np.linspace(0.4, 1, 128))
    assert np.corrcoef(lit.ravel(), plain.ravel())[0, 1] > 0.99


@pytest.mark.parametrize("level", [0, 200, -3])
@pytest.mark.parametrize("shape", [(1, 1), (128, 128), (2, 300, 41)])
def test_a_flat_image_of_any_shape_stays_flat(level, shape):
    result = enhance(np.full(shape, level), size=20)
    assert result.shape == (*shape[:-2], 20, 20)
    assert abs(result).max() < 0.05


@pytest.mark.parametrize(("name", "value"), [("size", 0), ("fine", -1), ("window", np.nan)])
def test_bad_settings_are_named(name, value):
    with pytest.raises(PalmcoreError, match=f"not {value}"):
        enhance(np.ones((8, 8)), **{name: value})
