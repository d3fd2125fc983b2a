"""Labelled synthetic captures from a seed, for tests and demos. They are no measure of accuracy."""

from palmcore.synthetic.hands import Hand, hand, labelled_hands, palm_crop
from palmcore.synthetic.scans import scan

__all__ = ["Hand", "hand", "labelled_hands", "palm_crop", "scan"]
