import copy
import json

import numpy as np
import pytest
from click.testing import CliRunner

from palmcore import CaptureError, PalmcoreError
from palmcore.cli.evaluate import command
from palmcore.matching import shifted_dice
from palmcore.methods import GlobalShape
from palmcore.synthetic import scan

PALMS = [f"palm {palm}" for palm in range(10)]


@pytest.fixture(scope="module")
def scans():
    return [
        [scan(palm, sample, view="region") for sample in (0, 1, 2, 3, 10)] for palm in range(10)
    ]


@pytest.fixture(scope="module")
def fitted(scans):
    method = GlobalShape(n_rays=8, n_levels=2).fit(
        [s for each in scans for s in each[:4]], np.repeat(PALMS, 4)
    )
    return method.enroll([each[0] for each in scans], PALMS)


@pytest.fixture
def method(fitted):
    return copy.copy(fitted)


def test_schemes_skip_pairs_and_leave_the_other_scores_alone(method, scans):
    probes = [method.extract(each[4]) for each in scans]
    method.scheme = "exhaustive"
    every = method.compare(probes)
    assert every[3, 5] == shifted_dice(probes[3].code, method.extract(scans[5][0]).code)
    assert [method.identify(probe).palm for probe in probes] == PALMS
    for method.scheme in ("coarse", "ranksvm"):
        scores = method.compare(probes)
        kept = np.isfinite(scores)
        assert np.array_equal(scores[kept], every[kept])
        assert kept.diagonal().mean() >= 0.8
        assert 0.15 < kept.mean() < 0.45
        assert method.identify(probes[0]).penetration == kept[0].mean()
    assert (kept.sum(axis=1) == 3).all()


def test_a_threshold_can_pass_nobody(method, scans):
    method.scheme, method.threshold = "coarse", 1e-9
    assert method.identify(scans[0][4]) == (None, 0, 0)


def test_other_references_are_used_if_given(method, scans):
    method.scheme = "exhaustive"
    assert method.compare([scans[0][4]], [each[1] for each in scans[::-1]]).argmax() == 9


def test_one_scan_a_palm_is_enough(scans):
    method = GlobalShape(penetration=0.5).fit([each[0] for each in scans], range(10))
    assert sum(method.identify(each[4]).palm == palm for palm, each in enumerate(scans)) >= 8


def test_saving_and_loading(method, scans, tmp_path):
    method.scheme = "coarse"
    method.save(tmp_path / "model")
    loaded, probes = GlobalShape.load(tmp_path / "model"), [each[4] for each in scans]
    assert loaded.identify(probes[0]) == method.identify(probes[0])
    loaded.scheme = method.scheme = "ranksvm"
    assert np.array_equal(loaded.compare(probes), method.compare(probes))
    (tmp_path / "model").write_bytes((tmp_path / "model").read_bytes()[:-50])
    with pytest.raises(PalmcoreError, match="damaged"):
        GlobalShape.load(tmp_path / "model")


def test_crops_serve_only_the_exhaustive_scheme(scans, tmp_path):
    crops = [each[0][36:164, 36:164] for each in scans]
    with pytest.raises(PalmcoreError, match="128×128"):
        GlobalShape().fit(crops, PALMS)
    GlobalShape("exhaustive").fit(crops, PALMS).save(tmp_path / "model")
    assert GlobalShape.load(tmp_path / "model").identify(scans[2][4]).palm == "palm 2"


def test_bad_use_is_named(scans):
    for options in ({"scheme": "fast"}, {"penetration": 30}, {"threshold": -1}, {"n_rays": 0}):
        with pytest.raises(PalmcoreError, match=next(iter(options))):
            GlobalShape(**options)
    with pytest.raises(PalmcoreError, match="call fit"):
        GlobalShape().identify(scans[0][0])
    with pytest.raises(PalmcoreError, match="not 1 for 5"):
        GlobalShape().fit(scans[0], ["a"])
    with pytest.raises(PalmcoreError, match="two palms"):
        GlobalShape().fit(scans[0], ["a"] * 5)
    with pytest.raises(CaptureError, match="too coarse"):
        GlobalShape(pixel_mm=1.5).extract(scan(0, view="hand", pixel_mm=1.5))


@pytest.mark.parametrize("crop", [False, True])
def test_evaluate_gives_the_papers_tables(scans, tmp_path, crop):
    for palm, each in enumerate(scans):
        for name, heights in zip(("I_#_0", "I_#_1", "I_#_2", "I_#_3", "II_#_0"), each, strict=True):
            data = heights[36:164, 36:164] if crop else heights.astype("<f8")
            data.tofile(tmp_path / f"Sub3D_{name.replace('#', str(palm + 1))}.dat")
    arguments = [str(tmp_path), "--method", "global-shape", "--enroll", "4", "--json"]
    result = json.loads(CliRunner().invoke(command, arguments, catch_exceptions=False).stdout)
    assert result["rank1"] >= 0.9
    assert [len(rows) for rows in result["tables"].values()] == ([] if crop else [12, 4, 2, 6, 6])
