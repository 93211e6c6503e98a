"""Pinhole cameras: where points appear, and where rays meet.

Image points are in units of a photo's longer side, measured from its centre.
"""

from dataclasses import dataclass

import numpy as np

from bestfirst_proto.arrays import Floats, Ints, Mask

PIXEL = 1 / 640
"""One pixel of a photo at the size that it is usually analysed at."""
KEYPOINT_NOISE = 0.7 * PIXEL
"""In a fit, errors beyond this count for less and less."""
MAX_ERROR = 2 * PIXEL
"""How far a keypoint may lie from its model. Larger forgives lens distortion, and outliers."""
MIN_ANGLE = np.radians(1)
"""Rays that meet at less than this give no position. Smaller places more points, less well."""


@dataclass(frozen=True)
class Observations:
    """m keypoints, each one view's sight of one track."""

    tracks: Ints
    views: Ints
    xy: Floats
    """(m, 2)."""

    def __getitem__(self, rows: Ints | Mask) -> Observations:
        return Observations(self.tracks[rows], self.views[rows], self.xy[rows])


@dataclass(frozen=True)
class Cameras:
    """v cameras. Each sees a world point p at `rotation @ p + translation`, looking along z."""

    rotations: Floats
    """(v, 3, 3)."""
    translations: Floats
    """(v, 3)."""
    focals: Floats
    """(v,)."""

    @classmethod
    def at_origin(cls, focals: Floats) -> Cameras:
        count = len(focals)
        return cls(np.tile(np.eye(3), (count, 1, 1)), np.zeros((count, 3)), focals.copy())

    @property
    def centres(self) -> Floats:
        return np.asarray(-np.einsum("vji,vj->vi", self.rotations, self.translations))

    def in_frame(self, views: Ints, points: Floats) -> Floats:
        """Each of (m, 3) world points in the frame of its view's camera."""
        rotated = np.einsum("mij,mj->mi", self.rotations[views], points)
        return np.asarray(rotated + self.translations[views])

    def errors(self, seen: Observations, points: Floats) -> Floats:
        """How far each observation lies from its track's point; infinite behind the camera."""
        local = self.in_frame(seen.views, points[seen.tracks])
        depths = np.maximum(local[:, 2:], 1e-9)
        offsets = self.focals[seen.views, None] * local[:, :2] / depths - seen.xy
        return np.where(local[:, 2] > 0, np.hypot(*offsets.T), np.inf)


def triangulate(cameras: Cameras, seen: Observations, track_count: int) -> tuple[Floats, Floats]:
    """Each track's point, or NaN where its rays do not fix one; and the angle between its rays.

    A track's worst observation is left out when it does not fit, since it may be a wrong match.
    """
    points, _ = _intersect(cameras, seen, track_count)
    errors = cameras.errors(seen, points)
    worst = np.full(track_count, MAX_ERROR)
    np.maximum.at(worst, seen.tracks, errors)
    seen = seen[errors < worst[seen.tracks]]
    points, angles = _intersect(cameras, seen, track_count)
    fitting = np.bincount(seen.tracks, cameras.errors(seen, points) < MAX_ERROR, track_count)
    points[(fitting < 2) | (angles < MIN_ANGLE)] = np.nan
    return points, angles


def sum_by(groups: Ints, values: Floats, group_count: int) -> Floats:
    """The sum of the rows of `values` in each group."""
    width = int(np.prod(values.shape[1:]))
    cells = (groups[:, None] * width + np.arange(width)).ravel()
    sums = np.bincount(cells, values.ravel(), group_count * width)
    return sums.reshape(group_count, *values.shape[1:]).astype(float, copy=False)


def _intersect(cameras: Cameras, seen: Observations, track_count: int) -> tuple[Floats, Floats]:
    """The point nearest each track's rays (the midpoint method), and the angle they span."""
    local = np.column_stack([seen.xy, cameras.focals[seen.views]])
    rays = np.einsum("mji,mj->mi", cameras.rotations[seen.views], local)
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    across = np.eye(3) - rays[:, :, None] * rays[:, None, :]
    points = np.linalg.solve(
        sum_by(seen.tracks, across, track_count) + 1e-9 * np.eye(3),
        sum_by(seen.tracks, across @ cameras.centres[seen.views, :, None], track_count),
    )
    counts = np.maximum(np.bincount(seen.tracks, minlength=track_count), 1)
    agreement = np.linalg.norm(sum_by(seen.tracks, rays, track_count), axis=1) / counts
    return points[:, :, 0], 2 * np.arccos(np.minimum(agreement, 1))
