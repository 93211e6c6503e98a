"""What two photos' corresponding points say about their cameras."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from bestfirst_common.vision.cameras import KEYPOINT_NOISE, MAX_ERROR
from bestfirst_common.vision.epipolar import MIN_INLIERS, fit_essential, polish, sampson
from bestfirst_proto.arrays import Array, Floats

MIN_BASELINE = 0.03
"""As a share of the distance to the scene. Below it, the camera is taken to have only turned."""
TURNED_SHARE = 0.75
"""The share of points that a turn must explain. The rest may be lens distortion or passers-by."""
AMPLE_ANGLE = np.radians(10)
"""Rays that meet at more than this make a pair no better to start from."""
FOCAL_DOUBT = {True: np.geomspace(0.9, 1.1, 5), False: np.geomspace(0.45, 3, 50)}
"""The factors by which a focal length may be off, when it is stated and when it is assumed."""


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
    def promise(self) -> float:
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
    if explained > TURNED_SHARE and _baseline(homography, stated) < MIN_BASELINE:
        return None
    rays = [np.column_stack([xy, np.ones(len(xy))]) for xy in (first, second)]
    poses = [_judge(*polish(*pose, *rays), *rays) for pose in _poses(homography, first, second)]
    # The two poses of a plane fit equally. The false one moves towards it, at narrower angles.
    best = max((pose.fit for pose in poses), default=0)
    fitting = (pose for pose in poses if pose.fit >= 0.97 * best)
    return max(fitting, key=lambda pose: pose.angle, default=None)


def _baseline(homography: Array, stated: bool) -> float:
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


def _judge(rotation: Floats, translation: Floats, first: Floats, second: Floats) -> RelativePose:
    """Measure a pose against (n, 3) rays. The translation gets the sign that puts more in front."""
    turned = first @ rotation.T
    normals = np.cross(second, turned)
    depths = np.stack([(np.cross(translation, ray) * normals).sum(1) for ray in (second, turned)])
    sign = 1 if np.median(depths) > 0 else -1
    errors = sampson(np.cross(translation, rotation.T).T, first, second)
    fit = (sign * depths > 0).all(axis=0) / (1 + (errors / KEYPOINT_NOISE) ** 2)
    angles = np.arctan2(np.linalg.norm(normals, axis=1), (second * turned).sum(axis=1))
    return RelativePose(rotation, sign * translation, float(fit.sum()), float(np.median(angles)))
