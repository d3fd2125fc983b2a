import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

from palmcore import methods
from palmcore.errors import CaptureError, PalmcoreError
from palmcore.synthetic import hand, palm_crop

PEOPLE = 6
PALMS = [f"palm {person}" for person in range(PEOPLE)]


@pytest.fixture(scope="module")
def crops():
    return np.array([[palm_crop(person, n) for person in range(PEOPLE)] for n in range(2)])


def test_moved_copies_bring_a_misplaced_probe_nearer(crops):
    probes = np.roll(crops[0], 8, axis=2)
    moved, still = (
        methods.kpca_radon(match__shift=shift).fit(crops[0], PALMS) for shift in (0.11, 0)
    )
    assert moved.predict(probes).tolist() == PALMS
    gains = np.diag(moved.decision_function(probes) - still.decision_function(probes))
    assert gains.min() > 0.2


def test_grid_search_reaches_every_level(crops):
    grid = {
        "enhance__coarse": [3.0],
        "match__features__kpca__project__gamma": [0.5],
        "match__features__mfrat__n_directions": [1, 4],
        "match__features__transformer_weights": [{"kpca": 0, "radon": 0}],
        "match__classifier__n_neighbors": [1],
    }
    search = GridSearchCV(methods.kpca_radon(), grid, cv=2, error_score="raise")
    search.fit(np.concatenate(crops), PALMS * 2)
    assert search.best_score_ == 1
    assert search.best_estimator_["match"].features_["mfrat"].n_directions == 4


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"enhance": "passthrough", "match__n_basis": np.int64(9)},
        {"match__features__kpca": "drop", "match__features__mfrat__size": 8, "enhance__size": 48},
    ],
)
def test_a_saved_pipeline_gives_the_same_scores(crops, tmp_path, parameters):
    pipeline = methods.kpca_radon(**parameters).fit(crops[0], np.array(PALMS, dtype=object))
    methods.save_pipeline(pipeline, tmp_path / "model")
    loaded = methods.load_pipeline(tmp_path / "model")
    np.testing.assert_allclose(
        loaded.decision_function(crops[1]), pipeline.decision_function(crops[1]), atol=1e-5
    )
    assert loaded.classes_.tolist() == PALMS
    with pytest.raises(ValueError, match="features"):
        loaded.predict(crops[1, :, :64])


def test_what_could_not_be_rebuilt_is_not_saved(crops, tmp_path):
    with pytest.raises(NotFittedError):
        methods.save_pipeline(methods.kpca_radon(), tmp_path / "model")
    other = methods.kpca_radon(match__features__kpca__project=PCA(3)).fit(crops[0], PALMS)
    with pytest.raises(PalmcoreError, match="match__features__kpca__project"):
        methods.save_pipeline(other, tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_bad_training_input(crops):
    with pytest.raises(NotFittedError):
        methods.kpca_radon().predict(crops[0])
    with pytest.raises(ValueError, match="1 class"):
        methods.kpca_radon().fit(crops[0], ["a"] * PEOPLE)
    with pytest.raises(ValueError, match="inconsistent numbers"):
        methods.kpca_radon().fit(crops[0], PALMS[1:])
    with pytest.raises(ValueError, match="shift == 3"):
        methods.kpca_radon(match__shift=3).fit(crops[0], PALMS)


@pytest.mark.parametrize(
    "name",
    ["kpca-radon", "kpca", "mfrat", "radon", "eigenvalues", "competitive-code", "ordinal-code"],
)
def test_each_method_finds_the_right_reference(crops, name):
    method = methods.METHODS[name]()
    references = [method.extract(crop, True) for crop in crops[0]]
    # The eigenvalues recognise little but the very same image.
    probes = [method.extract(crop, True) for crop in crops[int(name != "eigenvalues")]]
    if hasattr(method, "fit"):
        method.fit(references, PALMS[::-1])
    assert method.compare(probes, references).argmax(axis=1).tolist() == list(range(PEOPLE))
    with pytest.raises(CaptureError):
        method.extract(np.full((128, 128), 90, np.uint8), True)


def test_whole_hands_in_several_bands():
    def capture(person, sample):
        return {band: hand(person, sample, band=band).image for band in ("grey", "infrared")}

    method = methods.METHODS["kpca-radon"]()
    references = [method.extract(capture(person, 0)) for person in range(2)]
    probe = method.extract(capture(1, 1))
    with pytest.raises(PalmcoreError, match="call fit"):
        method.compare([probe], references)
    method.fit(references, PALMS[:2])
    assert method.compare([probe], references).argmax() == 1
    with pytest.raises(PalmcoreError, match="needs the bands"):
        method.compare([{"grey": probe["grey"]}], references)
