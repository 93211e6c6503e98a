"""RANSAC over a 2D affine transform, as in Valle, Picard and Cord, sections 3 and 4.1."""

import cv2
import numpy as np

from bestfirst_proto.arrays import Floats

LEAST_MATCHES = 7
"""The paper's minimum. Three would determine a transform, but an unstable one."""
TOLERANCE = 0.02
"""Of the query photo's longer side. More allows for depth, and lets in chance matches."""
TRIES = 1000
"""Samples for each image: time against finding a small share of inliers."""


def count_affine_inliers(in_view: Floats, in_query: Floats) -> int:
    """How many of the (m, 2) point pairs the best transform explains."""
    if len(in_view) < LEAST_MATCHES:
        return 0
    # OpenCV seeds this RANSAC alike at every call, so the count is repeatable.
    _, inliers = cv2.estimateAffine2D(
        np.ascontiguousarray(in_view),
        np.ascontiguousarray(in_query),
        ransacReprojThreshold=TOLERANCE,
        maxIters=TRIES,
        refineIters=0,
    )
    return int(np.count_nonzero(inliers))
