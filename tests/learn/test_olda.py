import numpy as np
import pytest
from scipy.linalg import eigh
from sklearn.utils.estimator_checks import parametrize_with_checks

from palmcore.learn import OLDA


@parametrize_with_checks([OLDA()])
def test_estimator_checks(estimator, check):
    check(estimator)


def samples(classes, each, features):
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(classes), each)[1:]
    return rng.normal(size=(classes, features))[y] + rng.normal(size=(len(y), features)), y


def test_it_is_fishers_directions_made_orthonormal():
    X, y = samples(6, 30, 9)
    means = np.array([X[y == label].mean(axis=0) for label in y])
    fisher = eigh(np.cov(means.T), np.cov((X - means).T))[1][:, ::-1]
    expected = np.linalg.qr(fisher[:, :4])[0]
    np.testing.assert_allclose(
        np.abs(OLDA(4).fit(X, y).components_ @ expected), np.eye(4), atol=1e-8
    )


def test_more_features_than_samples_collapse_each_class():
    X, y = samples(5, 4, 300)
    points = OLDA(15).fit_transform(X, y)
    assert points.shape == (19, 4)
    assert len(np.unique(points.round(6), axis=0)) == 5


def test_constant_and_repeated_features_change_nothing():
    X, y = samples(4, 20, 5)
    padded = np.c_[X, X, np.full(len(X), 1e6 / 3)]
    found, expected = OLDA().fit_transform(padded, y), OLDA().fit_transform(X, y)
    np.testing.assert_allclose(found, 2**0.5 * expected, atol=1e-6)


def test_inseparable_classes_are_refused():
    with pytest.raises(ValueError, match="same mean"):
        OLDA().fit(np.ones((4, 3)), [0, 0, 1, 1])
