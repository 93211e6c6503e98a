"""A reconstructed object's points and cameras, in COLMAP's text format and as a PLY file."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from bestfirst_common.imaging.photo import read_photo
from bestfirst_common.sfm.object_frame import (
    ViewCamera,
    camera_from_object,
    in_metres,
    model_from_object,
    view_cameras,
)
from bestfirst_common.sfm.object_model import ObjectModel
from bestfirst_common.sfm.resection import transformed

_PLY_HEADER = (
    "ply\nformat ascii 1.0\nelement vertex {}\n"
    "property float x\nproperty float y\nproperty float z\n"
    "property uchar red\nproperty uchar green\nproperty uchar blue\nend_header"
)


def reconstruction_files(
    model: ObjectModel,
    photos: Sequence[tuple[str, bytes]],
    focals: Sequence[float | None],
    width: float | None,
) -> dict[str, bytes]:
    """By their paths: a folder for each component. `photos` are each view's file name and JPEG."""
    files = {}
    for component in range(model.components.max(initial=-1) + 1):
        if cameras := list(view_cameras(model, component, focals)):
            for name, lines in _component(model, cameras, photos, width).items():
                files[f"{component}/{name}"] = "\n".join([*lines, ""]).encode()
    return files


def _component(
    model: ObjectModel,
    cameras: list[ViewCamera],
    photos: Sequence[tuple[str, bytes]],
    width: float | None,
) -> dict[str, list[str]]:
    frame = in_metres(model_from_object(model, cameras[0]), width or 1)
    positions = transformed(np.linalg.inv(frame), model.positions)
    counts = np.bincount(model.tracks[np.concatenate([one.observations for one in cameras])])
    colours, errors = np.zeros((len(counts), 3), int), np.zeros(len(counts))
    tracks: dict[int, list[int]] = {int(track): [] for track in np.flatnonzero(counts > 1)}
    lenses, images = [], []
    for camera in cameras:
        (name, jpeg), number = photos[camera.view], camera.view + 1
        pixels = read_photo(jpeg, longest=max, colour=True).pixels
        size, side = np.array(pixels.shape[1::-1]), max(pixels.shape[:2])
        lenses.append(_line(number, "SIMPLE_PINHOLE", *size, camera.focal * side, *size / 2))
        is_shared = counts[model.tracks[camera.observations]] > 1
        rows = camera.observations[is_shared]
        seen, xy = model.tracks[rows], side * model.keypoints[rows, :2]
        x, y = np.clip(xy.astype(int), 0, size - 1).T
        colours[seen] = pixels[y, x]
        errors[seen] += side * camera.errors[is_shared] / counts[seen]
        for place, track in enumerate(seen.tolist()):
            tracks[track] += [number, place]
        pose = camera_from_object(camera.camera_from_model, frame)
        quaternion = np.roll(Rotation.from_matrix(pose[:3, :3]).as_quat(), 1)
        images.append(_line(number, *quaternion, *pose[:3, 3], number, name))
        images.append(" ".join(_line(*at, track + 1) for at, track in zip(xy, seen, strict=True)))
    points = {track: _line(*positions[track], *colours[track]) for track in tracks}
    return {
        "cameras.txt": lenses,
        "images.txt": images,
        "points3D.txt": [_line(t + 1, points[t], errors[t], *tracks[t]) for t in tracks],
        "points.ply": [_PLY_HEADER.format(len(points)), *points.values()],
    }


def _line(*values: object) -> str:
    return " ".join(
        f"{one:.8g}" if isinstance(one, float | np.floating) else str(one) for one in values
    )
