"""scikit-learn estimators."""

from palmcore.learn.lmkncn import LMKNCN
from palmcore.learn.olda import OLDA
from palmcore.learn.ranksvm import RankSVM

__all__ = ["LMKNCN", "OLDA", "RankSVM"]
