"""Labelled synthetic captures from a seed, for tests and demos. They are no measure of accuracy."""

from palmcore.synthetic.hands import Hand, hand, labelled_hands, palm_crop

__all__ = ["Hand", "hand", "labelled_hands", "palm_crop"]
