"""The 2D geometric test of `auto`, from matches to a few numbers for each likely object."""

from dataclasses import dataclass

import numpy as np

from bestfirst_common.geometry.candidates import shortlist, strongest
from bestfirst_common.geometry.gains import inlier_gains
from bestfirst_common.geometry.refit import refit
from bestfirst_common.geometry.similarity import best_seeds
from bestfirst_common.geometry.tally import tally
from bestfirst_common.index.matches import Matches
from bestfirst_proto.arrays import Floats, Ints
from bestfirst_proto.options import Options

SHORTLIST = 48
REFITS = 16


@dataclass(frozen=True)
class Evidence:
    """For k objects, best first: the score, and the best fit of one of its views."""

    objects: Ints
    scores: Floats
    views: Ints
    photos: Ints
    query_from_view: Floats
    """(k, 3, 3)."""
    shapes: Ints
    """0 for unknown, 1 for solid and 2 for flat."""


def gather_evidence(matches: Matches, weights: Floats, options: Options) -> Evidence:
    candidates = shortlist(matches, weights, max(SHORTLIST, 4 * options.top))
    links, starts = candidates.links, candidates.starts
    seeds, supports = best_seeds(links, starts)
    chosen = strongest(supports, max(REFITS, 3 * options.top))
    transforms, inliers, bounds = refit(links, starts, seeds, chosen)
    pairs = matches.pairs[links["row"][seeds[chosen]]]
    fits, scores = tally(
        pairs["object"].copy(),
        np.zeros(len(chosen), np.float32),
        links["feature"][inliers["link"]],
        inlier_gains(links, inliers),
        bounds,
        len(matches.features),
    )
    return Evidence(
        pairs["object"][fits],
        scores,
        pairs["view"][fits],
        matches.features.photos[pairs["feature"][fits]],
        transforms[fits],
        np.zeros(len(fits), np.int8),
    )
