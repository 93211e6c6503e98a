"""The cues of the verdict: is this the object itself, and not chance or a look-alike?"""

import math

import numpy as np

from bestfirst_common.geometry.coverage import COVERAGE_CUES, coverage_cues
from bestfirst_common.geometry.fits import Fits, log_features_of
from bestfirst_common.geometry.primitives import read_only
from bestfirst_common.index.matches import Matches
from bestfirst_proto.arrays import Floats

_OWN_CUES = ("constant", "log_features", "log_objects", "log_score", "log_votes", "framing")
VERDICT_CUES = (*_OWN_CUES, *COVERAGE_CUES)

LEAST_SCORE = 8.0
LEAST_INLIERS = 4
"""Below either of these there is no verdict, whatever the cues."""


def verdict_cues(matches: Matches, fits: Fits, fit: int, score: float) -> Floats | None:
    """The VERDICT_CUES of the object whose best fit is `fit`, or None if it is out of the race."""
    rows = slice(fits.bounds[fit], fits.bounds[fit + 1])
    if score < LEAST_SCORE or rows.stop - rows.start < LEAST_INLIERS:
        return None
    cues = np.empty(len(VERDICT_CUES))
    cues[: len(_OWN_CUES)] = (
        1.0,
        log_features_of(matches),
        math.log(matches.object_count),
        math.log(score),
        math.log1p(fits.cues[fit, 0]),
        fits.cues[fit, 3],
    )
    coverage_cues(
        fits.query_from_view[fit],
        fits.view_extents[fit],
        fits.photo_extents[fit],
        fits.links[rows],
        fits.inliers[rows],
        fits.gains[rows],
        read_only(matches.features.keypoints),
        read_only(matches.features.photos),
        int(fits.photos[fit]),
        cues[len(_OWN_CUES) :],
    )
    return cues
