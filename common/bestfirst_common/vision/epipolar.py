"""The epipolar constraint between two photos. Image points are divided by their focal lengths."""

import cv2
import numpy as np

from bestfirst_common.vision.cameras import KEYPOINT_NOISE, MAX_ERROR
from bestfirst_proto.arrays import Floats, Mask

MIN_INLIERS = 15
"""Fewer points than this can agree with an essential matrix by chance."""
RANSAC_ITERATIONS = 300
"""Bounds the time spent on views that do not overlap. Enough when half the points are right."""
POLISH_STEPS = 6

_NUDGE = 1e-6
_NUDGED_TURNS = np.array([cv2.Rodrigues(turn)[0] for turn in _NUDGE * np.eye(7, 3, -1)])
_NUDGED_SHIFTS = _NUDGE * np.eye(7, 3, -4)


def fit_essential(first: Floats, second: Floats) -> tuple[Floats, Mask] | None:
    """The essential matrix of (n, 2) corresponding points, likeliest first, and its inliers."""
    if len(first) < MIN_INLIERS:
        return None
    # PROSAC copes with many wrong points, but may settle for what fits the dominant plane alone.
    fits = [
        cv2.findEssentialMat(first, second, np.eye(3), method, 0.999, MAX_ERROR, RANSAC_ITERATIONS)
        for method in (cv2.USAC_PROSAC, cv2.USAC_DEFAULT)
    ]
    essential, inliers = max(fits, key=lambda fit: np.count_nonzero(fit[1]))
    if essential is None or np.count_nonzero(inliers) < MIN_INLIERS:
        return None
    return np.asarray(essential, float), inliers.ravel() > 0


def sampson(essential: Floats, first: Floats, second: Floats) -> Floats:
    """How far (n, 3) corresponding rays are from obeying each (..., 3, 3) essential matrix."""
    in_second, in_first = essential @ first.T, essential.swapaxes(-1, -2) @ second.T
    slopes = (in_second[..., :2, :] ** 2 + in_first[..., :2, :] ** 2).sum(axis=-2)
    return np.asarray((second.T * in_second).sum(axis=-2) / np.sqrt(slopes + 1e-18))


def polish(
    rotation: Floats, translation: Floats, first: Floats, second: Floats
) -> tuple[Floats, Floats]:
    """Gauss-Newton steps on the Sampson errors. Over a short baseline, RANSAC's pose is rough."""
    for _ in range(POLISH_STEPS):
        columns = (_NUDGED_TURNS @ rotation).swapaxes(1, 2)
        essentials = np.cross((translation + _NUDGED_SHIFTS)[:, None], columns).swapaxes(1, 2)
        errors = sampson(essentials, first, second)
        slopes = (errors[1:] - errors[0]) / _NUDGE
        weighted = slopes / (1 + (errors[0] / KEYPOINT_NOISE) ** 2)
        step = np.linalg.solve(weighted @ slopes.T + 1e-8 * np.eye(6), -weighted @ errors[0])
        rotation = cv2.Rodrigues(step[:3])[0] @ rotation
        translation = (translation + step[3:]) / np.linalg.norm(translation + step[3:])
    return rotation, translation
