"""The two tests of a `match`: the agreement is not chance, and not just a shared mark."""

import math
from operator import mul

import numpy as np
from numba import njit

from bestfirst_common.geometry.coverage import COVERAGE_CUES, coverage_cues
from bestfirst_common.geometry.fits import Fits, log_features_of
from bestfirst_common.geometry.gains import FIT_CUES
from bestfirst_common.index.matches import Matches
from bestfirst_proto.arrays import Floats, Ints

VERDICT_CUES = (
    "constant",
    "log_features",
    "log_objects",
    "earned",  # log of what the inliers of all the object's fits earn
    *FIT_CUES,
    *COVERAGE_CUES,
)

LEAST_EARNED = 3.0
LEAST_INLIERS = 4
"""Below either of these there is no `match`, whatever the cues."""

CONFINED = 1.0
CONFINED_PATIENCE = 248
"""With less than CONFINED nats beyond a mark, wait this many features: a logo's come first."""

Cues = tuple[float, ...]


def passes(cues: Cues, test: Floats) -> bool:
    """`test` is the calibration's `not_chance` or `not_mark`."""
    return bool(sum(map(mul, cues, test.tolist())) > 0)


def is_premature(cues: Cues, feature_count: int) -> bool:
    """Whether too few features have come to tell a small object from a mark."""
    is_confined = cues[VERDICT_CUES.index("beyond_mark")] < math.log1p(CONFINED)
    return is_confined and feature_count < CONFINED_PATIENCE


@njit(cache=True)
def worth_a_test(best_fits: Ints, scores: Floats, priors: Floats, bounds: Ints) -> Ints:
    """The ranks of the objects that have earned enough, from enough inliers."""
    ranks, count = np.empty(len(best_fits), np.int64), 0
    for rank, fit in enumerate(best_fits):
        earned, inliers = scores[rank] - priors[fit], bounds[fit + 1] - bounds[fit]
        if earned >= LEAST_EARNED and inliers >= LEAST_INLIERS:
            ranks[count], count = rank, count + 1
    return ranks[:count]


def verdict_cues(
    matches: Matches, fits: Fits, fit: int, score: float, most_votes: float = 1.0
) -> Cues:
    """The VERDICT_CUES of an object that is worth a test, and whose best fit is `fit`.

    `most_votes` is the largest share of the votes among the objects not yet recognised.
    """
    earned, rows, features = score - fits.priors[fit], fits.rows(fit), matches.features
    votes, *pose = fits.cues[fit].tolist()
    return (
        1.0,
        log_features_of(matches),
        math.log(matches.object_count),
        math.log(earned),
        votes / max(most_votes, 1e-9),
        *pose,
        *coverage_cues(
            fits.query_from_view[fit],
            fits.view_extents[fit],
            fits.photo_extents[fit],
            fits.links[rows],
            fits.inliers[rows],
            fits.gains[rows],
            features.keypoints,
            features.photos,
            fits.photos[fit],
        ),
    )
