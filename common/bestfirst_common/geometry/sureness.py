"""The two tests of a `match`: the agreement is not chance, and not just a shared mark."""

import math
from operator import mul

from bestfirst_common.geometry.calibration import Calibration
from bestfirst_common.geometry.coverage import COVERAGE_CUES, coverage_cues
from bestfirst_common.geometry.fits import Fits, log_features_of
from bestfirst_common.geometry.gains import FIT_CUES
from bestfirst_common.index.matches import Matches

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
NOT_SURE = -100.0


def sureness_of(
    matches: Matches, fits: Fits, fit: int, score: float, calibration: Calibration
) -> float:
    """By how many nats the object passes the harder of the two tests. `fit` is its best."""
    cues = verdict_cues(matches, fits, fit, score)
    if cues is None:
        return NOT_SURE
    tests = calibration.not_chance, calibration.not_mark
    return float(min(sum(map(mul, cues, test.tolist())) for test in tests))


def verdict_cues(matches: Matches, fits: Fits, fit: int, score: float) -> tuple[float, ...] | None:
    """The VERDICT_CUES of the object, or None if it has too little to be worth testing."""
    earned, rows, features = score - fits.priors[fit], fits.rows(fit), matches.features
    if earned < LEAST_EARNED or rows.stop - rows.start < LEAST_INLIERS:
        return None
    return (
        1.0,
        log_features_of(matches),
        math.log(matches.object_count),
        math.log(earned),
        *fits.cues[fit].tolist(),
        *coverage_cues(
            fits.query_from_view[fit],
            fits.view_extents[fit],
            fits.photo_extents[fit],
            fits.links[rows],
            fits.inliers[rows],
            fits.gains[rows],
            features.keypoints.compress(features.photos == fits.photos[fit], axis=0),
        ),
    )
