"""Incremental structure from motion (Snavely et al. 2006; Schönberger and Frahm 2016).

Start from the best pair of views. Then register each further view, triangulate, and adjust.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.sparse import csr_array

from bestfirst_common.sfm.bundle_adjustment import adjust
from bestfirst_common.sfm.cameras import MAX_ERROR, Cameras, Observations, triangulate
from bestfirst_common.sfm.matching import DescribedPhoto
from bestfirst_common.sfm.two_view import MIN_INLIERS, RANSAC_ITERATIONS, relative_pose
from bestfirst_proto.arrays import Array, Floats, Ints, Mask

START_TRIES = 3
"""How many pairs with a baseline compete to start a component."""
GROWTH_BETWEEN_ADJUSTMENTS = 1.5
"""Adjusting only after this much growth keeps the total time linear in the views."""
REGISTRATION_ERROR = 3 * MAX_ERROR
"""A new view meets points that were fixed without it, so it gets more room."""


@dataclass(frozen=True)
class Component:
    """Views that overlap, and their points, in the frame of the first of those views."""

    views: Ints
    cameras: Cameras
    """One for each of `views`."""
    points: Floats
    """(t, 3): one for each track of the object, NaN where this component does not place it."""
    angles: Floats
    """(t,): the angle that each point's rays span."""


def reconstruct(views: Sequence[DescribedPhoto], seen: Observations) -> list[Component]:
    """The components that the views form. A view that fits nowhere is in none."""
    track_count = seen.tracks.max(initial=-1) + 1
    seen = seen[np.argsort(seen.tracks, kind="stable")]
    components: list[Component] = []
    while True:
        seen = seen[np.bincount(seen.tracks)[seen.tracks] > 1]
        shared, tracks = np.unique(seen.tracks, return_inverse=True)
        component = _IncrementalMapper(views, Observations(tracks, seen.views, seen.xy)).run()
        if component is None:
            return components
        points, angles = np.full((track_count, 3), np.nan), np.zeros(track_count)
        points[shared], angles[shared] = component.points, component.angles
        components.append(Component(component.views, component.cameras, points, angles))
        seen = seen[~np.isin(seen.views, component.views) & np.isnan(points[seen.tracks, 0])]


class _IncrementalMapper:
    """Builds one component."""

    def __init__(self, views: Sequence[DescribedPhoto], seen: Observations) -> None:
        self.views, self.seen = views, seen
        self.cameras = Cameras.at_origin(np.array([view.focal for view in views]))
        self.posed = np.zeros(len(views), bool)
        self.points = np.full((seen.tracks.max(initial=-1) + 1, 3), np.nan)
        self.angles = np.zeros(len(self.points))

    def run(self) -> Component | None:
        if not self._start():
            return None
        adjusted = 0
        while True:
            if self.posed.sum() >= GROWTH_BETWEEN_ADJUSTMENTS * adjusted:
                adjusted = self._adjust()
            if not self._register_view():
                break
        if self.posed.sum() > adjusted:
            self._adjust()
        return self._component() if self._placed().sum() >= MIN_INLIERS else None

    def _placed(self) -> Mask:
        return np.isfinite(self.points[:, 0])

    def _start(self) -> bool:
        starts = []
        for first, second in self._starting_pairs():
            one, other = (self.seen[self.seen.views == view] for view in (first, second))
            _, rows, other_rows = np.intersect1d(one.tracks, other.tracks, return_indices=True)
            if pose := relative_pose(
                one.xy[rows] / self.views[first].focal,
                other.xy[other_rows] / self.views[second].focal,
                stated=all(self.views[view].photo.focal for view in (first, second)),
            ):
                starts.append((pose, first, second))
            if len(starts) == START_TRIES:
                break
        if not starts:
            return False
        pose, first, second = max(starts, key=lambda start: start[0].start_score)
        self.posed[first] = True
        self._pose(second, pose.rotation, pose.translation)
        return bool(self._placed().sum() >= MIN_INLIERS)

    def _starting_pairs(self) -> list[list[int]]:
        """Pairs that share tracks, from the most shared down, in ever longer strides.

        The closest views of a dense sweep share the most, but have no baseline.
        """
        seen, shape = self.seen, (len(self.views), len(self.points))
        sees = csr_array((np.ones(len(seen.views)), (seen.views, seen.tracks)), shape)
        shared = np.triu((sees @ sees.T).toarray(), 1)
        pairs = np.argwhere(shared >= MIN_INLIERS)
        pairs = pairs[np.argsort(-shared[tuple(pairs.T)], kind="stable")]
        ranks = np.unique(np.geomspace(1, max(len(pairs), 1), 12).round().astype(int)) - 1
        return pairs[ranks].tolist() if len(pairs) else []

    def _register_view(self) -> bool:
        """Pose the view that sees the most points, or failing that one of the next."""
        known = self.seen[self._placed()[self.seen.tracks] & ~self.posed[self.seen.views]]
        counts = np.bincount(known.views, minlength=len(self.views))
        for view in np.argsort(-counts, kind="stable")[:START_TRIES]:
            if counts[view] < MIN_INLIERS:
                break
            own = known[known.views == view]
            found, axis, translation, inliers = cv2.solvePnPRansac(
                self.points[own.tracks],
                own.xy / self.cameras.focals[view],
                np.eye(3),
                np.zeros(4),
                iterationsCount=RANSAC_ITERATIONS,
                reprojectionError=REGISTRATION_ERROR,
                flags=cv2.SOLVEPNP_SQPNP,  # Terzakis and Lourakis 2020
            )
            if found and len(inliers) >= max(MIN_INLIERS, counts[view] / 3):
                self._pose(view, cv2.Rodrigues(axis)[0], translation.ravel())
                return True
        return False

    def _pose(self, view: int, rotation: Array, translation: Array) -> None:
        self.cameras.rotations[view], self.cameras.translations[view] = rotation, translation
        self.posed[view] = True
        in_view = np.zeros(len(self.points), bool)
        in_view[self.seen.tracks[self.seen.views == view]] = True
        self._triangulate(in_view)

    def _triangulate(self, candidates: Mask) -> None:
        """Triangulate those of the `candidates` that have no point yet."""
        wanted, seen = candidates & ~self._placed(), self.seen
        seen = seen[wanted[seen.tracks] & self.posed[seen.views]]
        tracks, rows = np.unique(seen.tracks, return_inverse=True)
        seen = Observations(rows, seen.views, seen.xy)
        self.points[tracks], self.angles[tracks] = triangulate(self.cameras, seen, len(tracks))

    def _adjust(self) -> int:
        """Adjust the posed views, triangulate every track anew, and say how many views it was."""
        seen = self.seen[self.posed[self.seen.views]]
        seen = seen[self.cameras.errors(seen, self.points) < REGISTRATION_ERROR]
        seen = seen[np.bincount(seen.tracks)[seen.tracks] > 1]
        tracks, rows = np.unique(seen.tracks, return_inverse=True)
        if len(tracks) >= MIN_INLIERS:
            seen = Observations(rows, seen.views, seen.xy)
            self.cameras, _ = adjust(self.cameras, self.points[tracks], seen, self._lenses())
        self.points[:] = np.nan
        self._triangulate(np.ones(len(self.points), bool))
        return int(self.posed.sum())

    def _lenses(self) -> Ints:
        """Photos of one size that state no focal length share one, which three views can find."""
        sizes = np.sort([view.photo.size for view in self.views])
        lenses = np.unique(sizes, axis=0, return_inverse=True)[1]
        assumed = np.array([view.photo.focal is None for view in self.views])
        view_counts = np.bincount(lenses, assumed & self.posed)[lenses]
        return np.where(assumed & (view_counts >= 3), lenses, -1)

    def _component(self) -> Component:
        views, cameras = np.flatnonzero(self.posed), self.cameras
        rotation, translation = cameras.rotations[views[0]], cameras.translations[views[0]]
        rotations = cameras.rotations[views] @ rotation.T
        moved = Cameras(
            rotations, cameras.translations[views] - rotations @ translation, cameras.focals[views]
        )
        return Component(views, moved, self.points @ rotation.T + translation, self.angles)
