"""Two-view geometry: the essential matrix, and the relative pose of two cameras.

Sections are those of Hartley and Zisserman, "Multiple view geometry" (2004).
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from bestfirst_common.sfm.cameras import KEYPOINT_NOISE, MAX_ERROR
from bestfirst_proto.arrays import Array, Floats, Mask

MIN_INLIERS = 15
"""Fewer points than this can agree with an essential matrix by chance."""
RANSAC_ITERATIONS = 300
"""Bounds the time spent on views that do not overlap. Enough when half the points are right."""
REFINEMENT_STEPS = 6
MIN_BASELINE = 0.03
"""As a share of the distance to the scene. Below it, the motion counts as a rotation."""
PURE_ROTATION_SHARE = 0.75
"""The share of points that a rotation must explain. The rest may be distortion or passers-by."""
AMPLE_ANGLE = np.radians(10)
"""Rays that meet at more than this make a pair no better to start from."""
FOCAL_ERRORS = {True: np.geomspace(0.9, 1.1, 5), False: np.geomspace(0.45, 3, 50)}
"""The factors by which a focal length may be off, when it is stated and when it is assumed."""

# For finite differences: no change, and then a small one in each of the six unknowns.
_DELTA = 1e-6
_DELTA_ROTATIONS = np.array([cv2.Rodrigues(axis)[0] for axis in _DELTA * np.eye(7, 3, -1)])
_DELTA_TRANSLATIONS = _DELTA * np.eye(7, 3, -4)
_SKEW_FROM_VECTOR = np.cross(np.eye(3), np.eye(3)[:, None]).reshape(3, 9)


@dataclass(frozen=True)
class RelativePose:
    """The second camera in the frame of the first, one unit away."""

    rotation: Floats
    translation: Floats
    fit: float
    """How many points it explains, in front of both cameras."""
    angle: float
    """The median angle at which their rays meet."""

    @property
    def start_score(self) -> float:
        """How good a start it is for a reconstruction."""
        return self.fit * min(self.angle / AMPLE_ANGLE, 1)


def relative_pose(first: Floats, second: Floats, stated: bool) -> RelativePose | None:
    """The pose that best explains these points, or None when there is no baseline.

    The points are divided by their focal lengths; `stated` says that those are known.
    """
    if len(first) < MIN_INLIERS:
        return None
    homography, _ = cv2.findHomography(first, second, cv2.USAC_DEFAULT, MAX_ERROR)
    if homography is None:
        return None
    parallax = np.hypot(*(cv2.perspectiveTransform(first[None], homography)[0] - second).T)
    explained = np.mean(parallax < 2 * MAX_ERROR)
    if explained > PURE_ROTATION_SHARE and _baseline(homography, stated) < MIN_BASELINE:
        return None
    rays = [np.column_stack([xy, np.ones(len(xy))]) for xy in (first, second)]
    poses = [
        _score_pose(*_refine(*pose, *rays), *rays) for pose in _poses(homography, first, second)
    ]
    # The two poses of a plane fit equally. The false one moves towards it, at narrower angles.
    best = max((pose.fit for pose in poses), default=0)
    fitting = (pose for pose in poses if pose.fit >= 0.97 * best)
    return max(fitting, key=lambda pose: pose.angle, default=None)


def fit_essential(first: Floats, second: Floats) -> tuple[Floats, Mask] | None:
    """The essential matrix of (n, 2) corresponding points, likeliest first, and its inliers."""
    if len(first) < MIN_INLIERS:
        return None
    # PROSAC (Chum and Matas 2005) copes with many outliers, but may fit the dominant plane alone.
    fits = [
        cv2.findEssentialMat(first, second, np.eye(3), method, 0.999, MAX_ERROR, RANSAC_ITERATIONS)
        for method in (cv2.USAC_PROSAC, cv2.USAC_DEFAULT)
    ]
    essential, inliers = max(fits, key=lambda fit: np.count_nonzero(fit[1]))
    if essential is None or np.count_nonzero(inliers) < MIN_INLIERS:
        return None
    return np.asarray(essential, float), inliers.ravel() > 0


def _baseline(homography: Array, stated: bool) -> float:
    """The shortest baseline, over the distance to the plane, that explains `homography`.

    A rotation has equal singular values, and a step of t at distance d spreads them by t/d.
    A wrong or changed focal length spreads them too, so every plausible pair of them is tried.
    """
    factors = FOCAL_ERRORS[stated]
    lenses = np.column_stack([factors, factors, np.ones_like(factors)])
    calibrated = homography * lenses[:, None, None, :] / lenses[None, :, :, None]
    squares = np.linalg.eigvalsh(calibrated @ calibrated.swapaxes(-1, -2))
    low, middle, high = np.sqrt(np.maximum(squares, 1e-12)).T
    return float(((high - low) / middle).min())


def _poses(homography: Array, first: Floats, second: Floats) -> Iterator[tuple[Array, Array]]:
    """Candidate poses. A plane fits two essential matrices, so the homography offers both."""
    if fit := fit_essential(first, second):
        essential, inliers = fit
        _, rotation, translation, _ = cv2.recoverPose(essential, first[inliers], second[inliers])
        yield rotation, translation.ravel()
    _, rotations, translations, normals = cv2.decomposeHomographyMat(homography, np.eye(3))
    towards_points = np.append(first.mean(axis=0), 1)
    for rotation, translation, normal in zip(rotations, translations, normals, strict=True):
        if towards_points @ normal.ravel() > 0:
            yield rotation, translation.ravel() / np.linalg.norm(translation)


def _score_pose(
    rotation: Floats, translation: Floats, first: Floats, second: Floats
) -> RelativePose:
    """Measure a pose against (n, 3) rays. Cheirality (section 9.6.3) signs the translation."""
    rotated = first @ rotation.T
    normals = np.cross(second, rotated)
    depths = np.stack([(ray @ _skew(translation).T * normals).sum(1) for ray in (second, rotated)])
    sign = 1 if np.median(depths) > 0 else -1
    errors = _sampson_errors(_skew(translation) @ rotation, first, second)
    fit = (sign * depths > 0).all(axis=0) / (1 + (errors / KEYPOINT_NOISE) ** 2)
    angles = np.arctan2(np.linalg.norm(normals, axis=1), (second * rotated).sum(axis=1))
    return RelativePose(rotation, sign * translation, float(fit.sum()), float(np.median(angles)))


def _refine(
    rotation: Floats, translation: Floats, first: Floats, second: Floats
) -> tuple[Floats, Floats]:
    """Gauss-Newton steps on the Sampson errors. Over a short baseline, RANSAC's pose is rough."""
    for _ in range(REFINEMENT_STEPS):
        essentials = _skew(translation + _DELTA_TRANSLATIONS) @ _DELTA_ROTATIONS @ rotation
        errors = _sampson_errors(essentials, first, second)
        slopes = (errors[1:] - errors[0]) / _DELTA
        weighted = slopes / (1 + (errors[0] / KEYPOINT_NOISE) ** 2)
        step = np.linalg.solve(weighted @ slopes.T + 1e-8 * np.eye(6), -weighted @ errors[0])
        rotation = cv2.Rodrigues(step[:3])[0] @ rotation
        translation = (translation + step[3:]) / np.linalg.norm(translation + step[3:])
    return rotation, translation


def _skew(vectors: Floats) -> Floats:
    """The (..., 3, 3) matrices that take the cross product with (..., 3) vectors."""
    return (vectors @ _SKEW_FROM_VECTOR).reshape(*vectors.shape, 3)


def _sampson_errors(essential: Floats, first: Floats, second: Floats) -> Floats:
    """The errors (section 11.4.3) of (n, 3) pairs of rays, under (..., 3, 3) essential matrices."""
    in_second, in_first = essential @ first.T, essential.swapaxes(-1, -2) @ second.T
    slopes = (in_second[..., :2, :] ** 2 + in_first[..., :2, :] ** 2).sum(axis=-2)
    return np.asarray((second.T * in_second).sum(axis=-2) / np.sqrt(slopes + 1e-18))
