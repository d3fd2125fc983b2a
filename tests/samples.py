"""Synthetic captures and templates, made once."""

from functools import cache

import palmcore
from palmcore import synthetic

hand = cache(synthetic.hand)


@cache
def palm(person, sample=0):
    return palmcore.extract(synthetic.palm_crop(person, sample), cropped=True)
