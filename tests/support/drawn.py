"""Drawn objects that fool a search, and photos of them."""

from functools import cache
from itertools import count

import numpy as np

from benchmarks.drawn_sets import KINDS
from benchmarks.snapshots import photographed
from bestfirst_cli.samples.artwork import paint, palette
from tests.support.pictures import picture


@cache
def family(kind, seed=0):
    """Flat pictures that share a design."""
    random = np.random.default_rng(seed)
    art = (paint(480, 480, palette(random.random(), random), random) for _ in count())
    return KINDS[kind](random, art)


def photo_of(flat, seed=0):
    """A JPEG."""
    return photographed(flat, picture(seed, (60, 48)), np.random.default_rng(seed), share=0.45)
