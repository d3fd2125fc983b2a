"""From a labelled set of palms to error rates, score files and a report."""

from palmcore.evaluation.method import Method

__all__ = ["Method"]
