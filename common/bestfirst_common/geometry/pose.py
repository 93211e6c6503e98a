"""The camera's pose towards each strong candidate, for a search that asks for it.

A view that is part of a reconstruction gives 3D points. Any other is taken for a flat object.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from bestfirst_common.geometry.homography import PARALLAX
from bestfirst_common.imaging.patches import mapped
from bestfirst_common.index.matches import Matches
from bestfirst_common.sfm.matching import USUAL_FOCAL
from bestfirst_common.sfm.resection import Lens, Resection, ransac_pose, refine, rigid, transformed
from bestfirst_proto.arrays import Floats, Ints, Records
from bestfirst_proto.camera import Camera, centred_camera
from bestfirst_proto.options import Options

LEAST_POINTS = 8
RIVAL_SHARE = 0.3
"""A candidate with less of the llr of the best in its place is no answer, and gets no pose."""
# A keypoint's position error along one axis, in longer sides. The least is the wire's rounding.
NOISE = 0.0012
NOISE_PER_SIZE = 0.03
GATE = 4.0
"""A match counts if it lies within this many standard deviations."""
MAX_LOG_SCALE = 0.7
"""How far a match's change of size may be from that of most others."""
ROUNDS = 3
DISTINCT_COST = 5.0
"""A plane has two poses (Collins and Bartoli 2014). One that costs this much more is ruled out."""


@dataclass(frozen=True)
class Pose:
    """It crosses a socket, so it holds only plain values. A photo's unit is its longer side."""

    row: int
    """Its candidate's."""
    component: int
    """The reconstruction that is its model, or -1 for the candidate's view, one unit wide."""
    camera_from_model: Floats
    """(4, 4)."""
    rotation_error: float
    distance_error: float
    """Standard errors, as in `Resection`."""
    reprojection_error: float
    """The root mean square, in pixels."""
    points: Floats
    """(k, 5): x and y in the query, then x, y and z in the model."""
    query_from_view: Floats | None = None
    """Of a flat object: a tighter fit than its candidate's."""


def camera_of(options: Options, photo: int) -> Camera:
    return options.camera or centred_camera(USUAL_FOCAL, options.sizes[photo])


def fit_poses(candidates: Records, matches: Matches, options: Options) -> tuple[Pose, ...]:
    leaders = candidates["llr"][candidates["place"]]
    is_strong = (candidates["inliers"] >= LEAST_POINTS) & (
        candidates["llr"] >= RIVAL_SHARE * leaders
    )
    poses = (_fit(int(row), candidates[row], matches, options) for row in np.flatnonzero(is_strong))
    return tuple(pose for pose in poses if pose)


class _Correspondences:
    """One object's matches with one photo."""

    def __init__(self, candidate: np.void, matches: Matches, options: Options) -> None:
        photo, pairs, features = candidate["photo"], matches.pairs, matches.features
        pairs = pairs[pairs["object"] == candidate["object"]]
        self.pairs = pairs = pairs[features.photos[pairs["feature"]] == photo]
        keypoints = features.keypoints[pairs["feature"]].astype(float)
        self.side, self.lens = max(options.sizes[photo]), Lens.of(camera_of(options, photo))
        self.query, self.view = keypoints[:, :2], pairs["keypoint"][:, :2].astype(float)
        self.rays = self.lens.rays(self.side * self.query)
        self.noise = np.hypot(NOISE, NOISE_PER_SIZE * keypoints[:, 2]) * self.side / self.lens.focal
        self.in_view = pairs["view"] == candidate["view"]
        offsets = np.hypot(*(mapped(candidate["query_from_view"], self.view) - self.query).T)
        self.is_near = self.in_view & (offsets < PARALLAX) & np.isfinite(self.rays).all(axis=1)
        scales = np.log(keypoints[:, 2] / np.maximum(pairs["keypoint"][:, 2], 1e-6))
        if self.is_near.any():
            self.is_near &= np.abs(scales - np.median(scales[self.is_near])) < MAX_LOG_SCALE

    def distinct(self, rows: Ints) -> Ints:
        """The most alike of `rows` at each place. SIFT describes a point once for each angle."""
        rows = rows[np.argsort(self.pairs["distance"][rows], kind="stable")]
        for places in (self.query @ (1, 1j), self.pairs["track"]):
            rows = rows[np.sort(np.unique(places[rows], return_index=True)[1])]
        return np.asarray(rows)

    def pose(self, row: int, component: int, fit: Resection, points: Floats, rows: Ints) -> Pose:
        seen = self.lens.pixels(transformed(fit.camera_from_world, points[rows]))
        squares = ((seen - self.side * self.query[rows]) ** 2).sum(axis=1)
        return Pose(
            row,
            component,
            fit.camera_from_world,
            fit.rotation_error,
            fit.distance_error,
            float(np.sqrt(squares.mean())),
            np.hstack([self.query[rows], points[rows]]),
        )


def _fit(row: int, candidate: np.void, matches: Matches, options: Options) -> Pose | None:
    own = _Correspondences(candidate, matches, options)
    components = own.pairs["component"]
    if len(placed := components[own.in_view & (components >= 0)]):
        pose = _fit_solid(row, own, int(np.bincount(placed).argmax()))
    else:
        pose = _fit_flat(row, own, candidate["view_extent"])
    is_sound = pose and np.isfinite(pose.rotation_error + pose.reprojection_error)
    return pose if is_sound else None


def _fit_solid(row: int, own: _Correspondences, component: int) -> Pose | None:
    """The matches near the candidate's homography start it, and those of all views then join."""
    points, is_placed = own.pairs["position"].astype(float), own.pairs["component"] == component
    rows = own.distinct(np.flatnonzero(own.is_near & is_placed))
    if len(rows) < LEAST_POINTS:
        return None
    rough = ransac_pose(points[rows], own.rays[rows], GATE * float(np.median(own.noise[rows])))
    if rough is None:
        return None
    fit = Resection(rough)
    for _ in range(ROUNDS):
        agrees = is_placed & (fit.offsets(points, own.rays) < GATE * own.noise)
        if len(rows := own.distinct(np.flatnonzero(agrees))) < LEAST_POINTS:
            return None
        fit = refine(fit.camera_from_world, points[rows], own.rays[rows], own.noise[rows])
    return own.pose(row, component, fit, points, rows)


def _fit_flat(row: int, own: _Correspondences, extent: Floats) -> Pose | None:
    """A homography picks the points, so a wrong focal length shows in the reprojection error."""
    rows = own.distinct(np.flatnonzero(own.is_near))
    if len(rows) < LEAST_POINTS:
        return None
    tolerance = GATE * float(np.median(own.noise[rows]))
    rays_from_view = cv2.findHomography(own.view[rows], own.rays[rows], cv2.RANSAC, tolerance)[0]
    for _ in range(ROUNDS):
        if rays_from_view is None:
            return None
        offsets = np.hypot(*(mapped(rays_from_view, own.view) - own.rays).T)
        rows = own.distinct(np.flatnonzero(own.is_near & (offsets < GATE * own.noise)))
        if len(rows) < LEAST_POINTS:
            return None
        rays_from_view = cv2.findHomography(own.view[rows], own.rays[rows])[0]

    points = np.column_stack([(own.view - extent / 2) / extent[0], np.zeros(len(own.view))])
    seen = points[rows], own.rays[rows]
    _, axes, shifts, _ = cv2.solvePnPGeneric(*seen, np.eye(3), None, flags=cv2.SOLVEPNP_IPPE)
    starts = [rigid(*one) for one in zip(axes, shifts, strict=True) if np.isfinite(one).all()]
    fits = sorted((refine(one, *seen, own.noise[rows]) for one in starts), key=lambda f: f.cost)
    if not fits:
        return None
    fit, other = fits[0], fits[-1]
    if other.cost < fit.cost + DISTINCT_COST:
        between = fit.camera_from_world[:3, :3].T @ other.camera_from_world[:3, :3]
        apart = float(np.linalg.norm(cv2.Rodrigues(between)[0]))
        fit = replace(fit, rotation_error=max(fit.rotation_error, apart))
    homography = _homography(own.view[rows], own.query[rows], extent)
    return replace(own.pose(row, -1, fit, points, rows), query_from_view=homography)


def _homography(view: Floats, query: Floats, extent: Floats) -> Floats | None:
    """The least-squares fit, unless it puts a corner of the view behind the camera."""
    fit = cv2.findHomography(view, query)[0]
    if fit is None or fit[2, 2] + np.minimum(fit[2, :2], 0) @ extent < 0.1:
        return None
    return np.asarray(fit, float)
