"""Features to scores."""

from palmcore.matching.pairs import Explanation, compare, explain
from palmcore.matching.references import References, compare_all

__all__ = ["Explanation", "References", "compare", "compare_all", "explain"]
