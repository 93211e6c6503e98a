"""A search for a pose: going on after the verdict until the pose is tight, and reporting it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bestfirst_common.geometry.evidence import Evidence
from bestfirst_common.geometry.pose import Pose, camera_of
from bestfirst_common.imaging.patches import mapped
from bestfirst_common.scoring.patches import Asking
from bestfirst_common.scoring.verdict import Detection, Judge, Ranking
from bestfirst_common.sfm.object_frame import camera_from_object, in_metres
from bestfirst_common.sfm.resection import transformed
from bestfirst_proto.arrays import Floats
from bestfirst_proto.frames import Frame
from bestfirst_proto.options import Options
from bestfirst_proto.widths import width_in

TIGHT_FLAT, TIGHT_SOLID = np.radians(0.4), np.radians(0.12)
TIGHT_DISTANCE = 0.004
"""Standard errors at which the search stops. Smaller ones cost more bytes. Points in depth fix a
rotation far sooner than a plane does."""


def with_poses(judge: Judge, options: Options) -> Asking[Ranking]:
    """The judge's ranking. The checkpoints are read in order, so batching changes no pose."""
    ranking = yield from judge.decide()
    answers, read = [*ranking.detections, *ranking.ties], 0
    while answers and (read < len(judge.evidence) or not judge.is_complete):
        if read == len(judge.evidence):
            yield None
            continue
        evidence, read = judge.evidence[read], read + 1
        answers = [tightened(one, evidence, options) for one in answers]
        if options.stops_early and _looseness(answers[0].pose) <= 1:
            break
    count = len(ranking.detections)
    return replace(ranking, detections=tuple(answers[:count]), ties=tuple(answers[count:]))


def _looseness(pose: Pose | None) -> float:
    if pose is None:
        return np.inf
    tight = TIGHT_FLAT if pose.component < 0 else TIGHT_SOLID
    return max(pose.rotation_error / tight, pose.distance_error / TIGHT_DISTANCE)


def tightened(detection: Detection, evidence: Evidence, options: Options) -> Detection:
    """The detection, placed by this checkpoint's pose if that is tighter than the one it has."""
    poses = [pose for pose in evidence.poses if _is_of(detection, evidence, pose)]
    pose = min(poses, key=_looseness, default=None)
    if pose is None or _looseness(pose) >= _looseness(detection.pose):
        return detection
    candidate = evidence.candidates[pose.row]
    query_from_view = pose.query_from_view
    if evidence.mirrored:  # only the pose itself stays that of the photo flipped back
        size = options.sizes[candidate["photo"]]
        flip = np.array([[-1, 0, size[0] / max(size)], [0, 1, 0], [0, 0, 1]])
        pose = replace(
            pose, points=np.hstack([mapped(flip, pose.points[:, :2]), pose.points[:, 2:]])
        )
        query_from_view = None if query_from_view is None else flip @ query_from_view
    return replace(
        detection,
        view=int(candidate["view"]),
        photo=int(candidate["photo"]),
        query_from_view=candidate["query_from_view"].copy()
        if query_from_view is None
        else query_from_view,
        pairs=_pairs(evidence, pose.row) if options.pairs else None,
        pose=pose,
    )


def _pairs(evidence: Evidence, row: int) -> Floats:
    close = (inliers := evidence.inliers_of(row))[inliers["is_close"]]
    return np.stack([close["query"], close["view"]], 1).view(np.float32)


def _is_of(detection: Detection, evidence: Evidence, pose: Pose) -> bool:
    """Whether it is the same object, and no other copy of it."""
    candidate = evidence.candidates[pose.row]
    if (candidate["object"], evidence.mirrored) != (detection.object, detection.mirrored):
        return False
    if candidate["photo"] != detection.photo:
        return True
    centroid = np.array([[candidate["centroid"].real, candidate["centroid"].imag]])
    in_view = mapped(np.linalg.pinv(detection.query_from_view), centroid)[0]
    extent = candidate["view_extent"] if candidate["view"] == detection.view else 1
    return bool(((in_view > 0) & (in_view < extent)).all())


def pose_fields(
    detection: Detection, options: Options, frame: Floats, metadata: Mapping[str, Any]
) -> Frame:
    """Those of a `Found`. `frame` is `model_from_object`, with the unit of a photo's width."""
    assert detection.pose
    pose, width = detection.pose, width_in(metadata)
    frame = in_metres(frame, width or 1)
    fields = {
        "camera_from_object": camera_from_object(pose.camera_from_model, frame).tolist(),
        "unit": "metre" if width else "width",
        "component": None if pose.component < 0 else pose.component,
        "camera": list(camera_of(options, detection.photo)),
        "reprojection_error": round(pose.reprojection_error, 2),
        "rotation_error": round(float(np.degrees(pose.rotation_error)), 2),
    }
    if options.pairs:
        pixels = (max(options.sizes[detection.photo]) * pose.points[:, :2]).round(1)
        points = transformed(np.linalg.inv(frame), pose.points[:, 2:])
        fields["object_points"] = np.hstack([pixels, points]).tolist()
    return fields
