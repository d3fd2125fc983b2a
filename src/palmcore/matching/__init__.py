"""Features to scores."""

from palmcore.matching.calibration import Calibration
from palmcore.matching.dice import DiceIndex, shifted_dice, star_shifts
from palmcore.matching.pairs import Explanation, compare, compare_all, explain
from palmcore.matching.references import References

__all__ = [
    "Calibration",
    "DiceIndex",
    "Explanation",
    "References",
    "compare",
    "compare_all",
    "explain",
    "shifted_dice",
    "star_shifts",
]
