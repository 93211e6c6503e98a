"""What two photos' corresponding points say about their cameras."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from bestfirst_common.vision.cameras import MAX_ERROR, Cameras, Observations, triangulate
from bestfirst_proto.arrays import Floats, Mask

MIN_INLIERS = 15
"""Fewer points than this can agree with an essential matrix by chance."""
RANSAC_ITERATIONS = 300
"""Bounds the time spent on views that do not overlap. Enough when half the points are right."""
MIN_BASELINE = 0.05
"""As a share of the distance to the scene. Below it, the camera is taken to have only turned."""
AMPLE_ANGLE = np.radians(10)
"""Rays that meet at more than this make a pair no better to start from."""
FOCAL_DOUBT = {True: np.geomspace(0.9, 1.1, 5), False: np.geomspace(0.45, 4, 60)}
"""The factors by which a focal length may be off, when it is stated and when it is assumed."""


@dataclass(frozen=True)
class RelativePose:
    """The second camera in the frame of the first, one unit away."""

    rotation: Floats
    translation: Floats
    support: float
    """How many points it places, counting those with a narrow angle for less."""


def epipolar_fit(first: Floats, second: Floats) -> tuple[Floats, Mask] | None:
    """The essential matrix and its inliers, for (n, 2) points divided by their focal lengths."""
    if len(first) < MIN_INLIERS:
        return None
    essential, inliers = cv2.findEssentialMat(
        first, second, np.eye(3), cv2.USAC_DEFAULT, 0.999, MAX_ERROR, RANSAC_ITERATIONS
    )
    if essential is None or np.count_nonzero(inliers) < MIN_INLIERS:
        return None
    return np.asarray(essential, float), inliers.ravel() > 0


def relative_pose(first: Floats, second: Floats, stated: bool) -> RelativePose | None:
    """The pose that places most of these points, or None when there is no baseline.

    The points are divided by their focal lengths; `stated` says that those are known.
    """
    if len(first) < MIN_INLIERS:
        return None
    homography, _ = cv2.findHomography(first, second, cv2.USAC_DEFAULT, MAX_ERROR)
    if homography is None or _baseline(homography, stated) < MIN_BASELINE:
        return None
    poses = (_judge(*motion, first, second) for motion in _motions(homography, first, second))
    return max(poses, key=lambda pose: pose.support, default=None)


def _baseline(homography: Floats, stated: bool) -> float:
    """The shortest baseline, over the distance to the plane, that explains `homography`.

    A rotation has equal singular values, and a step of t at distance d spreads them by t/d.
    A wrong focal length or a zoom spreads them too, so every plausible pair of them is tried.
    """
    factors = FOCAL_DOUBT[stated]
    lenses = np.column_stack([factors, factors, np.ones_like(factors)])
    calibrated = homography * lenses[:, None, None, :] / lenses[None, :, :, None]
    squares = np.linalg.eigvalsh(calibrated @ calibrated.swapaxes(-1, -2))
    low, middle, high = np.sqrt(np.maximum(squares, 1e-12)).T
    return float(((high - low) / middle).min())


def _motions(homography: Floats, first: Floats, second: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Candidate poses. A plane fits two essential matrices, so the homography offers both."""
    if fit := epipolar_fit(first, second):
        essential, inliers = fit
        _, rotation, translation, _ = cv2.recoverPose(essential, first[inliers], second[inliers])
        yield rotation, translation.ravel()
    _, rotations, translations, normals = cv2.decomposeHomographyMat(homography, np.eye(3))
    towards_points = np.append(first.mean(axis=0), 1)
    for rotation, translation, normal in zip(rotations, translations, normals, strict=True):
        if towards_points @ normal.ravel() > 0:
            yield rotation, translation.ravel() / np.linalg.norm(translation)


def _judge(rotation: Floats, translation: Floats, first: Floats, second: Floats) -> RelativePose:
    count = len(first)
    cameras = Cameras.at_origin(np.ones(2))
    cameras.rotations[1], cameras.translations[1] = rotation, translation
    seen = Observations(
        np.tile(np.arange(count), 2), np.repeat([0, 1], count), np.vstack([first, second])
    )
    points, angles = triangulate(cameras, seen, count)
    worth = np.sqrt(np.minimum(angles / AMPLE_ANGLE, 1))
    return RelativePose(rotation, translation, float(worth[np.isfinite(points[:, 0])].sum()))
