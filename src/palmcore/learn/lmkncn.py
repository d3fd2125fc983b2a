"""The local mean k-nearest centroid neighbour classifier (Gou, Yi, Du and Xiong, 2012)."""

from collections.abc import Iterator
from itertools import pairwise
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_scalar, gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from palmcore import _ext

MAX_GRAM_ENTRIES = 1 << 29

# Large enough for BLAS to run at full speed, while a tile of products takes about 32 MB.
QUERIES_A_TILE = 1024
SAMPLES_A_TILE = 4096


class LMKNCN(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Give a query the class whose local mean is nearest.

    In each class the first neighbour is the sample nearest the query, and each later one is the
    unused sample that brings the centroid of those chosen nearest. Ties go to the lower index.

    Parameters
    ----------
    n_neighbors : int
        The samples in a local mean; a smaller class uses all of its own. 1 gives the nearest
        neighbour rule, and the size of the largest class gives the nearest class mean.

    Attributes
    ----------
    classes_ : array of shape (classes,)
    n_features_in_ : int

    Notes
    -----
    Samples fitted as float32 are searched in float32, at twice the speed; all others in float64.
    Each class's Gram matrix is kept, so the squared class sizes may sum to at most 2**29.

    Examples
    --------
    >>> model = LMKNCN(n_neighbors=2).fit([[0], [4], [3], [9]], ["a", "a", "b", "b"])
    >>> model.class_distances([[2.5]]).tolist(), model.predict([[2.5]]).tolist()
    ([[0.5, 3.5]], ['a'])
    """

    def __init__(self, n_neighbors: int = 3) -> None:
        self.n_neighbors = n_neighbors

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Keep the samples X, of shape (samples, features), by their labels y."""
        check_scalar(self.n_neighbors, "n_neighbors", Integral, min_val=1)
        samples, labels = validate_data(self, X, y, dtype=[np.float64, np.float32])
        classes, codes = encode_labels(labels)
        sizes = np.bincount(codes)
        if sizes @ sizes > MAX_GRAM_ENTRIES:
            raise ValueError(
                f"the squared class sizes sum to {sizes @ sizes:,}, over the limit of "
                f"{MAX_GRAM_ENTRIES:,}; the largest class has {sizes.max():,} samples"
            )
        # Dot products lose precision far from the origin. Centring on a sample, unlike on the
        # mean, keeps whole numbers whole and so ties exact.
        samples = samples[np.argsort(codes, kind="stable")]
        remoteness = _squared_norms(samples) - 2 * (samples @ samples.mean(axis=0))
        self._origin = samples[remoteness.argmin()].copy()
        samples -= self._origin
        groups = np.split(samples, np.cumsum(sizes)[:-1])
        self._grams = np.concatenate([(group @ group.T).ravel() for group in groups])
        self._samples, self._sizes, self.classes_ = samples, sizes, classes
        return self

    def class_distances(self, X: ArrayLike) -> NDArray[np.floating]:
        """The Euclidean distance to each class's local mean, of shape (queries, classes)."""
        queries = self._check_queries(X)
        distances = np.empty((len(queries), len(self.classes_)), self._samples.dtype)
        for rows, classes, tile in self._tiles(queries):
            distances[rows, classes] = tile.T
        return distances

    def decision_function(self, X: ArrayLike) -> NDArray[np.floating]:
        """The negated `class_distances`; for two classes, how much nearer the second one is."""
        distances = self.class_distances(X)
        if len(self.classes_) == 2:
            return distances[:, 0] - distances[:, 1]
        distances *= -1
        return distances

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The label of each query's nearest class."""
        queries = self._check_queries(X)
        labels = np.empty(len(queries), self.classes_.dtype)
        for rows, classes, tile in self._tiles(queries):
            if classes.start == 0:
                least = np.full(tile.shape[1], np.inf)
            nearest = tile.min(axis=0)
            nearer = nearest < least
            least[nearer] = nearest[nearer]
            labels[rows][nearer] = self.classes_[classes][tile[:, nearer].argmin(axis=0)]
        return labels

    def _check_queries(self, X: ArrayLike) -> NDArray[Any]:
        check_is_fitted(self, "classes_")
        check_scalar(self.n_neighbors, "n_neighbors", Integral, min_val=1)
        return np.asarray(validate_data(self, X, reset=False))

    def _tiles(self, queries: NDArray[Any]) -> Iterator[tuple[slice, slice, NDArray[np.floating]]]:
        """Distances of shape (classes, queries), a tile at a time, with the slices they cover."""
        sizes, dtype = self._sizes, self._samples.dtype
        sample_at, gram_at = np.r_[0, np.cumsum(sizes)], np.r_[0, np.cumsum(sizes**2)]
        firsts = np.unique(sample_at[:-1] // SAMPLES_A_TILE, return_index=True)[1]
        n_neighbors = min(self.n_neighbors, sizes.max())
        for rows in gen_batches(len(queries), QUERIES_A_TILE):
            centred = (queries[rows] - self._origin).astype(dtype, copy=False)
            norms = _squared_norms(centred)
            for first, stop in pairwise([*firsts, len(sizes)]):
                products = self._samples[sample_at[first] : sample_at[stop]] @ centred.T
                tile = np.empty((stop - first, len(centred)), dtype)
                grams = self._grams[gram_at[first] :]
                _ext.lmkncn.search(products, norms, grams, sizes[first:stop], n_neighbors, tile)
                yield rows, slice(first, stop), tile


def encode_labels(labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The distinct labels, sorted if they can be, and each label's index among them."""
    # scikit-learn's check would refuse bytes and objects, and warn of one sample a class.
    if labels.dtype.kind == "f" and (labels % 1).any():
        check_classification_targets(labels)
    try:
        classes, codes = np.unique(labels, return_inverse=True)
    except TypeError:
        seen: dict[object, int] = {}
        codes = np.array([seen.setdefault(label, len(seen)) for label in labels])
        classes = np.fromiter(seen, dtype=object)
    if len(classes) < 2:
        raise ValueError(f"at least 2 classes are needed, but the data has 1 class: {classes[0]}")
    return classes, codes


def _squared_norms(rows: NDArray[np.floating]) -> NDArray[np.floating]:
    norms: NDArray[np.floating] = np.einsum("ij,ij->i", rows, rows)
    if not norms.max() < np.finfo(rows.dtype).max / (8 * MAX_GRAM_ENTRIES):
        raise ValueError(f"Input X contains a value too large for {rows.dtype}: {abs(rows).max()}")
    return norms
