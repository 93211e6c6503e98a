"""The frame that users get a reconstructed object's points, cameras and poses in.

It is a flat object's, for the component's first view: the axes are that camera's, the origin lies
on its optical axis at the depth of the points' median, and the unit is the photo's width there.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bestfirst_common.imaging.cropping import Crop
from bestfirst_common.sfm.cameras import KEYPOINT_NOISE, MAX_ERROR
from bestfirst_common.sfm.matching import USUAL_FOCAL
from bestfirst_common.sfm.object_model import ObjectModel
from bestfirst_common.sfm.resection import ransac_pose, refine
from bestfirst_common.sfm.two_view import MIN_INLIERS
from bestfirst_proto.arrays import Floats, Ints


@dataclass(frozen=True)
class ViewCamera:
    view: int
    camera_from_model: Floats
    """(4, 4)."""
    focal: float
    """In longer sides."""
    observations: Ints
    """The model's rows that agree with it."""
    errors: Floats
    """Theirs, in longer sides."""


def view_cameras(
    model: ObjectModel, component: int, focals: Sequence[float | None]
) -> Iterator[ViewCamera]:
    """A model keeps no cameras, so each view is posed again from the points that it sees."""
    in_component = model.components[model.tracks] == component
    for view, stated in enumerate(focals):
        rows = np.flatnonzero(in_component & (model.views == view))
        if len(rows) < MIN_INLIERS:
            continue
        focal, points = stated or USUAL_FOCAL, model.positions[model.tracks[rows]].astype(float)
        rays = (model.keypoints[rows, :2] - model.extents[view] / 2).astype(float) / focal
        if (rough := ransac_pose(points, rays, 10 * MAX_ERROR)) is None:
            continue
        noise = np.full(len(rows), KEYPOINT_NOISE / focal)
        fit = refine(rough, points, rays, noise, zooms=stated is None)
        errors = focal * fit.offsets(points, rays)
        if np.count_nonzero(agree := errors < 2 * MAX_ERROR) >= MIN_INLIERS:
            pose = fit.camera_from_world
            yield ViewCamera(view, pose, focal * fit.zoom, rows[agree], errors[agree])


def model_from_object(model: ObjectModel, first: ViewCamera) -> Floats:
    """The 4×4 similarity. A model's origin is the median of its points."""
    depth = abs(first.camera_from_model[2, 3])
    camera_from_object = np.diag([*[model.extents[first.view, 0] * depth / first.focal] * 3, 1])
    camera_from_object[2, 3] = depth
    return np.asarray(np.linalg.inv(first.camera_from_model) @ camera_from_object)


def flat_from_object(crop: Crop | None) -> Floats:
    """The 4×4 similarity for a flat object. Its pose is fitted in the frame of its view's box."""
    if crop is None:
        return np.eye(4)
    size = crop.side * crop.extent
    similarity = np.diag([crop.photo_extent[0] / size[0]] * 3 + [1])
    similarity[:2, 3] = (crop.photo_extent / 2 - crop.origin - size / 2) / size[0]
    return similarity


def in_metres(similarity: Floats, width: float) -> Floats:
    """The same transform, from an object's frame whose unit was `width` metres."""
    return np.asarray(similarity @ np.diag([1 / width] * 3 + [1]))


def camera_from_object(camera_from_model: Floats, model_from_object: Floats) -> Floats:
    """Rigid, with lengths in the object's unit."""
    pose = camera_from_model @ model_from_object
    pose[:3] /= np.linalg.norm(pose[:3, 0])
    return np.asarray(pose)
