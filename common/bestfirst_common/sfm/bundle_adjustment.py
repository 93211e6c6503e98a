"""Bundle adjustment (Triggs et al. 2000): refining cameras and points together.

Levenberg-Marquardt on a Cauchy loss of the reprojection errors. Each step eliminates the points
(the Schur complement), so its cost is linear in the number of observations.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.sparse import bsr_array

from bestfirst_common.sfm.cameras import KEYPOINT_NOISE, PIXEL, Cameras, Observations, sum_by
from bestfirst_proto.arrays import Floats, Ints

MAX_STEPS = 12
MIN_DECREASE = 0.005
"""Stop when a step lowers the cost by less than this share. Smaller is slower and no truer."""
FOCAL_STIFFNESS = (10 * PIXEL) ** 2
"""Keeps a free focal length where it is when the views say nothing about it."""
UNKNOWNS = 7
"""Of each camera: a small rotation, a translation, and the logarithm of its focal length."""


@dataclass(frozen=True)
class _NormalEquations:
    cameras: Floats
    """(v, 7, 7)."""
    points: Floats
    """(t, 3, 3)."""
    coupling: Floats
    """(m, 3, 7): between each observation's point and its camera."""
    camera_gradient: Floats
    point_gradient: Floats


def adjust(
    cameras: Cameras, points: Floats, seen: Observations, lenses: Ints
) -> tuple[Cameras, Floats]:
    """Better cameras and points. `seen` is ordered by track, and sees each point twice or more.

    Views with the same number in `lenses` share a focal length that is refined too; -1 fixes it.
    """
    freedom = _freedom(lenses)
    cost, damping = _cost(cameras, points, seen), 1e-4
    for _ in range(MAX_STEPS):
        equations = _linearise(cameras, points, seen)
        camera_step, point_step = _solve(equations, seen, freedom, damping)
        moved = _move(cameras, camera_step), points + point_step
        decrease = cost - _cost(*moved, seen)
        if decrease >= 0:
            (cameras, points), cost, damping = moved, cost - decrease, max(damping / 10, 1e-7)
            if decrease <= MIN_DECREASE * cost:
                break
        else:
            damping *= 30
    return cameras, points


def _cost(cameras: Cameras, points: Floats, seen: Observations) -> float:
    errors = np.minimum(cameras.errors(seen, points), 1)
    return float(np.log1p((errors / KEYPOINT_NOISE) ** 2).sum())


def _freedom(lenses: Ints) -> Floats:
    """The matrix that spreads the free unknowns over the seven of each camera."""
    rows = np.arange(UNKNOWNS * len(lenses))
    is_focal = rows % UNKNOWNS == UNKNOWNS - 1
    shared = lenses[rows // UNKNOWNS, None] == np.unique(lenses[lenses >= 0])
    return np.hstack([np.eye(len(rows))[:, ~is_focal], shared & is_focal[:, None]])


def _linearise(cameras: Cameras, points: Floats, seen: Observations) -> _NormalEquations:
    local = cameras.in_frame(seen.views, points[seen.tracks])
    scale = cameras.focals[seen.views, None] / local[:, 2:]
    projected = scale * local[:, :2]
    residuals = projected - seen.xy
    weights = (1 + (residuals**2).sum(axis=1) / KEYPOINT_NOISE**2)[:, None, None] ** -0.5

    by_translation = np.zeros((len(local), 2, 3))
    by_translation[:, 0, 0] = by_translation[:, 1, 1] = scale[:, 0]
    by_translation[:, :, 2] = -projected / local[:, 2:]
    by_rotation = np.cross(local[:, None, :], by_translation)
    by_camera = weights * np.concatenate(
        [by_rotation, by_translation, projected[:, :, None]], axis=2
    )
    by_point = weights * by_translation @ cameras.rotations[seen.views]
    residuals = weights * residuals[:, :, None]

    camera_t, point_t = by_camera.swapaxes(1, 2), by_point.swapaxes(1, 2)
    view_count = len(cameras.focals)
    return _NormalEquations(
        cameras=sum_by(seen.views, camera_t @ by_camera, view_count),
        points=sum_by(seen.tracks, point_t @ by_point, len(points)),
        coupling=point_t @ by_camera,
        camera_gradient=sum_by(seen.views, camera_t @ residuals, view_count).ravel(),
        point_gradient=sum_by(seen.tracks, point_t @ residuals, len(points)),
    )


def _solve(
    equations: _NormalEquations, seen: Observations, freedom: Floats, damping: float
) -> tuple[Floats, Floats]:
    """The (v, 7) step of the cameras and the (t, 3) step of the points."""
    view_count, point_count = len(equations.cameras), len(equations.points)
    starts = np.searchsorted(seen.tracks, np.arange(point_count + 1))
    shape = 3 * point_count, UNKNOWNS * view_count
    inverses = np.linalg.inv(_damped(equations.points, damping))
    coupling = bsr_array((equations.coupling, seen.views, starts), shape)
    pull = bsr_array((inverses[seen.tracks] @ equations.coupling, seen.views, starts), shape)

    blocks = _damped(equations.cameras, damping)
    blocks[:, -1, -1] += FOCAL_STIFFNESS
    # Block by block, since `toarray` takes longer than the product.
    shared, views = coupling.T @ pull, np.arange(view_count)
    by_views = np.zeros((view_count, UNKNOWNS, view_count, UNKNOWNS))
    by_views[views, :, views] = blocks
    by_views[np.repeat(views, np.diff(shared.indptr)), :, shared.indices] -= shared.data
    reduced = by_views.reshape(shape[1], shape[1])
    gradient = equations.camera_gradient - equations.point_gradient.ravel() @ pull
    camera_step = freedom @ np.linalg.solve(freedom.T @ reduced @ freedom, -freedom.T @ gradient)
    point_step = -(inverses @ equations.point_gradient).ravel() - pull @ camera_step
    return camera_step.reshape(-1, UNKNOWNS), point_step.reshape(-1, 3)


def _damped(blocks: Floats, damping: float) -> Floats:
    identity = np.eye(blocks.shape[1])
    return blocks * (1 + damping * identity) + 1e-12 * identity


def _move(cameras: Cameras, step: Floats) -> Cameras:
    rotations = np.array([cv2.Rodrigues(rotation)[0] for rotation in step[:, :3]])
    return Cameras(
        rotations=rotations @ cameras.rotations,
        translations=np.einsum("vij,vj->vi", rotations, cameras.translations) + step[:, 3:6],
        focals=cameras.focals * np.exp(np.clip(step[:, 6], -0.2, 0.2)),
    )
