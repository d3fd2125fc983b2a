import numpy as np
import pytest
from sklearn.metrics import roc_curve

from palmcore.evaluation import eer


def test_eer_of_ten_million_scores(race):
    rng = np.random.default_rng(0)
    mated, non_mated = rng.normal(4, 1, 100_000), rng.normal(0, 1, 9_900_000)
    labels, scores = np.arange(10**7) < len(mated), np.concatenate([mated, non_mated])
    found = {}

    def with_roc_curve():
        fmr, tmr, _ = roc_curve(labels, scores)
        found["peer"] = fmr[np.abs(fmr + tmr - 1).argmin()]

    peers = {"scikit-learn roc_curve": with_roc_curve}
    race("EER of 10 million scores", lambda: eer(mated, non_mated), peers, target=3)
    assert eer(mated, non_mated) == pytest.approx(found["peer"], abs=1e-4)
