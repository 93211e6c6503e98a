"""How true `camera_from_object` is: on rendered covers, and against surveyed cameras."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.photo_sets import DATA, cache_folder, photos_in
from benchmarks.served import print_table
from benchmarks.staged_pairs import developed, texture_of
from bestfirst import Catalog, Entry, Source, Update
from bestfirst_cli.samples.scene import FOCAL, Camera, photograph, poster
from bestfirst_common.catalog.records import read_models, read_record
from bestfirst_common.geometry.helmert import fit_helmert
from bestfirst_common.imaging.photo import read_photo
from bestfirst_common.sfm.object_frame import camera_from_object, model_from_object, view_cameras
from bestfirst_proto.arrays import Floats


def cover_catalog() -> Catalog:
    catalog = Catalog(cache_folder() / "pose-covers")
    folders = sorted((DATA / "covers" / "catalog").iterdir())
    list(catalog.add_many([Entry(one.name, [Source(photos_in(one)[0])]) for one in folders]))
    return catalog


def degrees_between(one: Floats, other: Floats) -> float:
    return float(np.degrees(Rotation.from_matrix(one[:3, :3] @ other[:3, :3].T).magnitude()))


def flat_errors(result: Update, camera: Camera, corners: Floats) -> list[float]:
    """In degrees, as a share of the distance, the worst corner's in pixels; and the bytes."""
    corner = np.hypot(*(result.outline - camera.project(corners)).T).max()
    if not result.camera_from_object:
        return [180, 1, corner, result.bytes_sent]
    pose, rotation = np.array(result.camera_from_object), camera.camera_from_world
    shift = pose[:3, 3] * (corners[1, 0] - corners[0, 0]) + rotation @ camera.centre
    share = np.linalg.norm(shift) / np.linalg.norm(camera.centre)
    return [degrees_between(pose, rotation), float(share), corner, result.bytes_sent]


def flat() -> None:
    errors: dict[bool, list[list[float]]] = {False: [], True: []}
    with cover_catalog() as catalog:
        for seed, folder in enumerate(sorted((DATA / "covers" / "catalog").iterdir())):
            rng, face = np.random.default_rng(seed), poster(texture_of(photos_in(folder)[0]))
            camera = Camera.orbiting(*rng.uniform((-45, -30, 1.5, -30), (45, 30, 2.5, 30)))
            photo = developed(photograph([face], camera, rng), FOCAL, 1, rng)
            for pose, rows in errors.items():
                if (result := catalog.search(photo, pose=pose)).object == folder.name:
                    rows.append(flat_errors(result, camera, face.corners))
    table = []
    for pose, rows in errors.items():
        for name, quantile in (("median", 0.5), ("90th percentile", 0.9)):
            turn, shift, corner, size = np.quantile(rows, quantile, axis=0)
            cells = [f"{turn:.2f}°", f"{shift:.2%}"] if pose else ["", ""]
            label = f"{'`--pose`' if pose else 'Default'}, {name}"
            table.append([label, len(rows), *cells, f"{corner:.1f} px", round(size)])
    print_table(["100 covers", "Matched", "Rotation", "Position", "Worst corner", "Bytes"], table)


def left_out(paths: list[Path], query: int) -> list[float]:
    """The errors of one view's pose, in a reconstruction that is made of the others."""
    survey = np.array([path.with_suffix(".camera").read_text().split() for path in paths], float)
    rotations, centres = survey[:, 12:21].reshape(-1, 3, 3).swapaxes(1, 2), survey[:, 21:24]
    focal, kept = survey[0, 0] / survey[0, -2], np.delete(np.arange(len(paths)), query)
    photos = [replace(read_photo(path, colour=True), focal=focal) for path in paths]
    with Catalog(cache_folder() / "pose-strecha" / f"{paths[0].parent.name}-{query}") as catalog:
        catalog.add("scene", [photos[view] for view in kept])
        result = catalog.search(photos[query], pose=True)
        with catalog.database.reading() as connection:
            record = read_record(connection, "scene")
            assert record
            [(_, model)] = read_models(connection, [record.key])
    if result.component is None:
        return [180, np.inf, np.inf, result.bytes_sent]
    cameras = list(view_cameras(model, result.component, [focal] * len(kept)))
    frame, views = model_from_object(model, cameras[0]), kept[[one.view for one in cameras]]
    poses = np.array([camera_from_object(one.camera_from_model, frame) for one in cameras])
    # The catalog's own cameras tie the object's frame to the survey's.
    world = Rotation.from_matrix(rotations[views].swapaxes(1, 2) @ poses[:, :3, :3]).mean()
    helmert = fit_helmert(np.linalg.inv(poses)[:, :3, 3], centres[views])
    pose = np.array(result.camera_from_object)
    shift = np.linalg.norm(helmert(np.linalg.inv(pose)[None, :3, 3]) - centres[query])
    return [
        degrees_between(pose, rotations[query] @ world.as_matrix()),
        float(shift / np.sqrt(centres.var(axis=0).sum())),
        result.reprojection_error or 0,
        result.bytes_sent,
    ]


def solid() -> None:
    errors = {}
    for scene in sorted((DATA / "strecha").iterdir()):
        paths = photos_in(scene)
        errors[scene.name] = [left_out(paths, query) for query in range(len(paths))]
    errors["All"] = [row for rows in errors.values() for row in rows]
    table = []
    for name, rows in errors.items():
        turn, shift, pixels, size = np.median(rows, axis=0)
        posed = f"{sum(row[0] < 180 for row in rows)}/{len(rows)}"
        table.append([name, posed, f"{turn:.2f}°", f"{shift:.2%}", f"{pixels:.1f} px", round(size)])
    print_table(["Medians", "Posed", "Rotation", "Centre", "Reprojection", "Bytes"], table)


def main() -> None:
    cv2.setNumThreads(1)
    flat()
    solid()


if __name__ == "__main__":
    main()
