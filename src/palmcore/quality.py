"""How well a capture is likely to match."""

import math
from dataclasses import dataclass
from typing import NamedTuple


class Measures(NamedTuple):
    """What a template keeps about one band's line code.

    Attributes
    ----------
    coverage : float
        The share of the cells that are valid.
    redundancy : float
        How many cells carry the information of one: about 2 for a sharp palm, and more for a
        blurred or patterned one.
    structure : float
        The share of the code's power at wavelengths over 10 pixels. Noise has under 0.12.
    pattern : float
        About the share of the code's power that was stripes or another regular pattern.
    contrast : float
        The typical line strength, as a share of the brightness.
    """

    coverage: float
    redundancy: float
    structure: float
    pattern: float
    contrast: float

    def to_bytes(self) -> bytes:
        levels = (
            255 * self.coverage,
            32 * math.log2(max(self.redundancy, 1)),
            255 * self.structure,
            255 * self.pattern,
            16 * math.log2(max(self.contrast * 2**16, 1)),
        )
        return bytes(min(round(level), 255) for level in levels)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Measures":
        coverage, redundancy, structure, pattern, contrast = data
        return cls(
            coverage / 255,
            2 ** (redundancy / 32),
            structure / 255,
            pattern / 255,
            2 ** (contrast / 16 - 16),
        )


@dataclass(frozen=True)
class Quality:
    """A figure from 0 to 100 that falls as false rejections get likelier, and why, worst first.

    The reasons are "partly hidden", "faint", "blurred", "noisy", "patterned" and "shape only".
    """

    value: float
    reasons: tuple[str, ...]


def rate(measures: Measures) -> Quality:
    """Each factor is roughly the share of a mated score that is left by that fault alone."""
    coverage, redundancy, structure, pattern, contrast = measures
    factors = {
        "partly hidden": coverage / 0.9,
        "faint": 1.1 * contrast / (contrast + 0.0008),
        "blurred": 1.9 - 0.35 * redundancy / max(coverage, 0.25),
        "noisy": (structure - 0.08) / 0.14,
        "patterned": 1.02 - pattern / 2,
    }
    factors = {name: min(max(factor, 0.1), 1) for name, factor in factors.items()}
    reasons = sorted((name for name in factors if factors[name] < 0.8), key=factors.__getitem__)
    return Quality(round(100 * math.prod(factors.values()), 1), tuple(reasons))
