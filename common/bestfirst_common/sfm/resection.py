"""A camera's pose from points whose places are known, and how certain that pose is."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from bestfirst_proto.arrays import Array, Floats
from bestfirst_proto.camera import MAX_DISTORTIONS, Camera

STEPS = 8
CAUCHY_SCALE = 2.0
"""In standard deviations. Errors beyond it count for less and less."""
FOCAL_SPREAD = 0.5
"""How far the logarithm of a free focal length may well be from where it starts."""
_UNDISTORTING = (cv2.TERM_CRITERIA_COUNT, 20, 0.0)  # OpenCV's 5 steps fall short for wide lenses


@dataclass(frozen=True)
class Lens:
    """Between rays, as x/z and y/z, and pixels from the photo's top left corner."""

    matrix: Floats
    distortion: Floats

    @classmethod
    def of(cls, camera: Camera | list[float]) -> Self:
        fx, fy, cx, cy, *distortion = camera
        return cls(
            np.array([[fx, 0, cx + 0.5], [0, fy, cy + 0.5], [0, 0, 1]]),
            np.array(distortion + [0.0] * (MAX_DISTORTIONS - len(distortion))),
        )

    @property
    def focal(self) -> float:
        return float(self.matrix[0, 0])

    def rays(self, pixels: Floats) -> Floats:
        pixels = np.asarray(pixels, float).reshape(-1, 1, 2)
        # `undistortPoints` takes the criteria in OpenCV 5, but not in 4.
        ideal = cv2.undistortImagePoints(pixels, self.matrix, self.distortion, None, _UNDISTORTING)
        centred: Floats = np.asarray(ideal, float).reshape(-1, 2) - self.matrix[:2, 2]
        return centred / self.matrix.diagonal()[:2]

    def pixels(self, points: Floats) -> Floats:
        """Where (n, 3) points in the camera's frame appear."""
        still = np.zeros(3)
        seen = cv2.projectPoints(points, still, still, self.matrix, self.distortion)[0]
        return np.asarray(seen, float).reshape(-1, 2)


@dataclass(frozen=True)
class Resection:
    camera_from_world: Floats
    """(4, 4)."""
    cost: float = np.inf
    """The negative log-likelihood."""
    rotation_error: float = np.inf
    """The standard error, in radians."""
    distance_error: float = np.inf
    """That of the points' centroid in the camera's frame, as a share of its distance."""
    zoom: float = 1.0
    """The focal length that fits, over the one that the rays were made with."""

    def offsets(self, points: Floats, rays: Floats) -> Floats:
        """How far each point appears from its ray; infinitely, behind the camera."""
        local = transformed(self.camera_from_world, points)
        seen = self.zoom * local[:, :2] / np.maximum(local[:, 2:], 1e-9)
        return np.where(local[:, 2] > 0, np.hypot(*(seen - rays).T), np.inf)


def rigid(axis: Array, translation: Array) -> Floats:
    """The 4×4 matrix of OpenCV's rotation and translation vectors."""
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = cv2.Rodrigues(axis)[0], translation.ravel()
    return matrix


def transformed(matrix: Floats, points: Floats) -> Floats:
    return np.asarray(points @ matrix[:3, :3].T + matrix[:3, 3])


def ransac_pose(points: Floats, rays: Floats, tolerance: float) -> Floats | None:
    """A rough `camera_from_world` that most of (n, 3) points and their (n, 2) rays agree with."""
    try:
        found, axis, translation, _ = cv2.solvePnPRansac(
            points,
            rays,
            np.eye(3),
            np.zeros(4),
            reprojectionError=tolerance,
            flags=cv2.SOLVEPNP_SQPNP,  # Terzakis and Lourakis 2020
        )
    except cv2.error:  # it asserts that the points are spread out
        return None
    return rigid(axis, translation) if found and np.isfinite(translation).all() else None


def refine(
    camera_from_world: Floats, points: Floats, rays: Floats, noise: Floats, *, zooms: bool = False
) -> Resection:
    """Gauss-Newton on a Cauchy loss. `noise` is each ray's standard deviation along one axis.

    With `zooms`, the focal length is refined too.
    """
    best = Resection(camera_from_world)
    pose, zoom, stiffness = camera_from_world, 1.0, FOCAL_SPREAD**-2 if zooms else 1e18
    for _ in range(STEPS):
        local = transformed(pose, points)
        if not (local[:, 2] > 1e-9).all():
            break
        centroid, seen = local.mean(axis=0), zoom * local[:, :2] / local[:, 2:]
        residuals = (seen - rays) / noise[:, None]
        squares = (residuals**2).sum(axis=1) / CAUCHY_SCALE**2
        cost = CAUCHY_SCALE**2 / 2 * np.log1p(squares).sum() + stiffness * np.log(zoom) ** 2 / 2
        if not cost < best.cost - 1e-3:
            break
        # The unknowns: a rotation about the centroid, a shift, and the logarithm of the zoom.
        by_shift = np.zeros((len(local), 2, 3))
        by_shift[:, 0, 0], by_shift[:, 1, 1], by_shift[:, :, 2] = zoom, zoom, -seen
        by_shift /= local[:, 2, None, None]
        by_rotation = np.cross((local - centroid)[:, None], by_shift)
        slopes = np.concatenate([by_rotation, by_shift, seen[..., None]], axis=2)
        slopes = (slopes / noise[:, None, None]).reshape(-1, 7)
        weighted = slopes.T / np.repeat(1 + squares, 2)
        covariance = np.linalg.inv(weighted @ slopes + np.diag([1e-6] * 6 + [stiffness]))
        variances = np.abs(covariance.diagonal())
        best = replace(
            best,
            camera_from_world=pose,
            cost=float(cost),
            rotation_error=float(np.sqrt(variances[:3].sum())),
            distance_error=float(np.sqrt(variances[3:6].sum()) / np.linalg.norm(centroid)),
            zoom=zoom,
        )
        gradient = weighted @ residuals.ravel()
        gradient[6] += stiffness * np.log(zoom)
        step = -covariance @ gradient
        move = rigid(step[:3], centroid + step[3:6])
        move[:3, 3] -= move[:3, :3] @ centroid
        pose, zoom = move @ pose, zoom * float(np.exp(np.clip(step[6], -0.3, 0.3)) if zooms else 1)
    return best
