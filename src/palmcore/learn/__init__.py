"""scikit-learn estimators."""

from palmcore.learn.olda import OLDA
from palmcore.learn.ranksvm import RankSVM

__all__ = ["OLDA", "RankSVM"]
