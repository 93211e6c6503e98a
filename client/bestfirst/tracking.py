"""Following a recognised object from frame to frame, without the server.

Each frame is compared with the keyframe, the one that was searched, so errors do not add up. The
keyframe is warped to where the object last was, and optical flow finds the rest (Bouguet 2000).
"""

import math
from dataclasses import replace
from typing import Any, Unpack

import cv2
import numpy as np

from bestfirst.scanning import HURRIED_SECONDS, Change, FrameSignature, Scanner, ScanOptions
from bestfirst_common.imaging.patches import mapped
from bestfirst_common.imaging.photo import Photo, PhotoSource
from bestfirst_common.sfm.resection import Lens, refine, transformed
from bestfirst_proto.arrays import Array, Floats, Mask
from bestfirst_proto.errors import RequestError
from bestfirst_proto.updates import Rows, Update

CORNERS = 80  # and as many of the pose's points: time against steadiness
WINDOW = (15, 15)
LEVELS = 3  # of the pyramid; each doubles the fastest motion that is followed
ROUND_TRIP = 1.0  # pixels by which a point may miss its start, when it is followed back
TOLERANCE = 2.0  # pixels by which it may lie off the homography
LEAST_POINTS = 10
LOST_BELOW = 0.2  # of the points; fewer may agree on something else
DRIFTING_BELOW = 0.5
DRIFTING_ZOOM = 1.6  # the outline's error grows with the object
DRIFT_SECONDS = 1.0  # between searches for an object that is still followed


class Target:
    """An object in its keyframe. Points are in pixels of the shrunk frames, from their corner."""

    def __init__(self, photo: Photo, result: Update) -> None:
        self._keyframe, self._result, self._size = photo.grey, result, photo.size
        self._scale = max(photo.grey.shape) / max(photo.size)
        known = np.array(result.object_points or []).reshape(-1, 5)
        known = known[:: len(known) // CORNERS + 1]
        self._places = known[:, 2:]
        # The matched points are the object's. The rest of its outline may be background.
        pairs = np.array(result.pairs or []).reshape(-1, 4)
        matched = (self._scale * np.vstack([known[:, :2], pairs[:, :2]])).astype(np.int32)
        self._mask = np.zeros_like(photo.grey)
        if len(matched):
            cv2.fillConvexPoly(self._mask, cv2.convexHull(matched), (255,))
        spacing = math.sqrt(cv2.countNonZero(self._mask) / CORNERS) / 2
        corners = cv2.goodFeaturesToTrack(photo.grey, CORNERS, 0.02, spacing, mask=self._mask)
        corners = np.empty((0, 2)) if corners is None else corners.reshape(-1, 2) + 0.5
        self._points = np.vstack([self._scale * known[:, :2], corners])
        self._frame_from_key: Array = np.eye(3)
        self._pose = np.array(result.camera_from_object or np.eye(4))
        self.is_drifting = False
        """Whether the keyframe has become a poor likeness."""

    def follow(self, photo: Photo) -> Update | None:
        """The keyframe's result, moved to this frame. None if the object is lost."""
        if photo.size != self._size or len(self._points) < LEAST_POINTS:
            return None
        found, is_found = self._flow(photo.grey)
        if np.count_nonzero(is_found) < LEAST_POINTS:
            return None
        fit, agree = cv2.findHomography(
            self._points[is_found], found[is_found], cv2.RANSAC, TOLERANCE
        )
        count = 0 if fit is None else int(np.count_nonzero(agree))
        if count < max(LEAST_POINTS, LOST_BELOW * len(self._points)):
            return None
        scaling = np.diag([self._scale, self._scale, 1])
        moved = np.linalg.inv(scaling) @ fit @ scaling
        if (np.array(self._result.outline) @ moved[2, :2] + moved[2, 2] <= 0).any():
            return None
        self._frame_from_key = fit
        zoom = _spread(mapped(fit, self._points)) / _spread(self._points)
        self.is_drifting = (
            count < DRIFTING_BELOW * len(self._points) or max(zoom, 1 / zoom) > DRIFTING_ZOOM
        )
        result = replace(
            self._result,
            outline=_moved(moved, self._result.outline),
            object_outline=_moved(moved, self._result.object_outline),
            query_from_view=(moved @ np.array(self._result.query_from_view)).tolist(),
            pairs=None,
            object_points=None,
        )
        if not result.camera:
            return result
        if result.component is None:  # all of a flat object moves with the homography
            found, is_found = mapped(fit, self._points), np.ones_like(is_found)
        return self._posed(result, Lens.of(result.camera), found / self._scale, is_found)

    def _flow(self, grey: Array) -> tuple[Floats, Mask]:
        """Where each point is in this frame, and whether it was found."""
        # OpenCV puts a pixel's centre, not its corner, at whole coordinates.
        half = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
        warp, size = np.linalg.inv(half) @ self._frame_from_key @ half, grey.shape[::-1]
        expected = cv2.warpPerspective(self._keyframe, warp, size, borderMode=cv2.BORDER_REPLICATE)
        mask = cv2.warpPerspective(self._mask, warp, size, flags=cv2.INTER_NEAREST)
        # Optical flow takes brightness for constant, and cameras change their exposure.
        (was, had), (now, has) = (
            np.ravel(cv2.meanStdDev(g, mask=mask)).tolist() for g in (expected, grey)
        )
        gain = has / max(had, 1)
        expected = cv2.addWeighted(expected, gain, expected, 0, now - gain * was)
        start = (mapped(self._frame_from_key, self._points) - 0.5).astype(np.float32)
        end, went = _optical_flow(expected, grey, start)
        back, came = _optical_flow(grey, expected, end)
        return end.astype(float) + 0.5, went & came & (np.hypot(*(back - start).T) < ROUND_TRIP)

    def _posed(self, result: Update, lens: Lens, found: Floats, is_found: Mask) -> Update:
        rows = np.flatnonzero(is_found[: len(self._places)])
        if len(rows) < LEAST_POINTS // 2:
            self.is_drifting = True
            return replace(result, **_NO_POSE)
        points, pixels = self._places[rows], found[rows]
        if result.mirrored:
            pixels[:, 0] = self._size[0] - pixels[:, 0]
        noise = np.full(len(rows), 1 / self._scale / lens.focal)
        fit = refine(self._pose, points, lens.rays(pixels), noise)
        if not math.isfinite(fit.cost):
            self.is_drifting = True
            return replace(result, **_NO_POSE)
        self._pose = fit.camera_from_world
        squares = ((lens.pixels(transformed(self._pose, points)) - pixels) ** 2).sum(axis=1)
        return replace(
            result,
            camera_from_object=self._pose.tolist(),
            reprojection_error=round(math.sqrt(squares.mean()), 2),
            rotation_error=round(math.degrees(fit.rotation_error), 2),
        )


_NO_POSE: dict[str, Any] = dict.fromkeys(
    ["camera_from_object", "unit", "component", "camera", "reprojection_error", "rotation_error"]
)


def _optical_flow(first: Array, second: Array, points: Floats) -> tuple[Floats, Mask]:
    moved, status, _ = cv2.calcOpticalFlowPyrLK(
        first, second, points, points.copy(), winSize=WINDOW, maxLevel=LEVELS
    )
    return np.asarray(moved, np.float32), status.ravel() > 0


def _spread(points: Floats) -> float:
    return math.sqrt(points.var(axis=0).sum()) + 1e-9


def _moved(transform: Floats, points: Rows | None) -> Rows | None:
    return points and mapped(transform, np.array(points, float)).round(1).tolist()


class Tracker(Scanner):
    """A scanner that reports on every frame, and searches only for what it cannot follow."""

    def __init__(self, frames: object, **options: Unpack[ScanOptions]) -> None:
        super().__init__(frames, **options)
        if self.options.get("find_all"):
            raise RequestError("A scan follows one object; leave out `track` or `find_all`.")
        self._gives_pairs = self.options.get("pairs", False)
        self.options.update(pose=True, pairs=True)
        self._target: Target | None = None
        self._followed: Update | None = None
        self._latest = Update(query_id="", verdict="no_match")

    def choose(self, frame: PhotoSource) -> Photo | None:
        self._photo = self._read(frame, self._frame + 1)
        self._followed = self._target.follow(self._photo) if self._target else None
        return super().choose(self._photo)

    def conclude(self, result: Update | None) -> Change:
        is_known = result and result.verdict in ("match", "ambiguous")
        # A search that misses an object which is still followed says nothing about it.
        change = super().conclude(result if is_known or not self._followed else None)
        if result and (change or (result.object and result.object == self._object)):
            self._target = Target(self._photo, result) if result.object else None
            self._followed = result
            self._latest = Update(**{name: getattr(result, name) for name in _WHILE_LOST})
        shown = self._followed or self._latest
        if not self._gives_pairs:
            shown = replace(shown, pairs=None, object_points=None)
        return Change(
            **vars(shown),
            frame=self._frame,
            seconds=round(self._now, 2),
            left=change.left if change else None,
            changed=change is not None,
        )

    def _is_too_soon(self) -> bool:
        if self._target and self._followed:
            return not self._target.is_drifting or self._now < self._searched_at + DRIFT_SECONDS
        return super()._is_too_soon()

    def _pause(self, signature: FrameSignature) -> float:
        pause = super()._pause(signature)
        return pause if pause == math.inf or not self._target else min(pause, HURRIED_SECONDS)


_WHILE_LOST = ("query_id", "verdict", "object", "ties", "confidence", "metadata", "source")
"""What still holds of an object that is out of sight, and has not been found to have left."""


def scanner_for(frames: object, **options: Unpack[ScanOptions]) -> Scanner:
    return (Tracker if options.pop("track", False) else Scanner)(frames, **options)
