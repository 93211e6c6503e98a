"""How true the reconstructed cameras are, and what reconstructing costs."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.photo_sets import DATA, SETS, make_model, photos_in
from benchmarks.served import print_table
from bestfirst_cli.samples.dataset import make_thing
from bestfirst_cli.samples.scene import Camera, photograph
from bestfirst_common.features.view import view_features
from bestfirst_common.geometry.helmert import fit_helmert
from bestfirst_common.imaging.photo import PhotoSource, read_photo
from bestfirst_common.sfm.matching import DescribedPhoto, build_tracks
from bestfirst_common.sfm.reconstruction import Component, reconstruct
from bestfirst_proto.arrays import Floats

TIMED_OBJECTS = 20


def camera_errors(
    component: Component, rotations: Floats, centres: Floats
) -> tuple[Floats, Floats]:
    """Against true cameras: the error in degrees of the turn between every two views, and each
    centre's error after a Helmert fit, over the root mean square spread of the centres."""
    rotations, centres = rotations[component.views], centres[component.views]
    frames = Rotation.from_matrix(rotations.swapaxes(1, 2) @ component.cameras.rotations)
    one, other = np.triu_indices(len(frames), 1)
    fitted = fit_helmert(component.cameras.centres, centres)(component.cameras.centres)
    return (
        np.degrees((frames[one] * frames[other].inv()).magnitude()),
        np.linalg.norm(fitted - centres, axis=1) / np.sqrt(centres.var(axis=0).sum()),
    )


def surveyed(folder: Path, *, stated: bool) -> tuple[Component, Floats, Floats]:
    """The first component of a strecha scene, with its `camera_errors`."""
    paths = photos_in(folder)
    survey = np.array([path.with_suffix(".camera").read_text().split() for path in paths], float)
    focal = survey[0, 0] / survey[0, -2] if stated else None
    photos = [replace(read_photo(path), focal=focal) for path in paths]
    views = [DescribedPhoto(photo, view_features(photo, "normal")) for photo in photos]
    component = reconstruct(views, build_tracks(views))[0]
    rotations = survey[:, 12:21].reshape(-1, 3, 3).swapaxes(1, 2)
    return component, *camera_errors(component, rotations, survey[:, 21:24])


def accuracy() -> None:
    rows = []
    for folder in sorted((DATA / "strecha").iterdir()):
        for stated in (True, False):
            component, turns, shifts = surveyed(folder, stated=stated)
            posed = f"{len(component.views)}/{len(photos_in(folder))}"
            points = np.isfinite(component.points[:, 0]).sum()
            errors = f"{np.median(turns):.2f}°", f"{shifts.max():.2%}"
            rows.append([folder.name, "given" if stated else "found", posed, points, *errors])
    header = ["Scene", "Focal", "Views", "Points", "Median rotation error", "Worst centre"]
    print_table(header, rows)


def sift_alone(sources: Sequence[PhotoSource]) -> None:
    for source in sources:
        view_features(read_photo(source), "normal")


def cpu_seconds(work: Callable[..., object], sources: Sequence[PhotoSource]) -> float:
    start = time.process_time()
    work(sources)
    return time.process_time() - start


def orbit(count: int, degrees: float) -> list[PhotoSource]:
    faces, rng = make_thing(0).faces, np.random.default_rng(0)
    yaws = np.linspace(0, degrees, count, endpoint=False)
    return [photograph(faces, Camera.orbiting(yaw, 20, 1.85), rng) for yaw in yaws]


def cost() -> None:
    cv2.setNumThreads(1)
    cases: dict[str, list[Sequence[PhotoSource]]] = {
        name: [photos_in(f) for f in sorted((DATA / name / "catalog").iterdir())[:TIMED_OBJECTS]]
        for name in SETS
        if name != "covers"
    }
    cases["strecha"] = [photos_in(folder) for folder in sorted((DATA / "strecha").iterdir())]
    cases |= {f"A box, {count} views all round": [orbit(count, 360)] for count in (16, 32, 64)}
    cases["A box, 64 views within 60°"] = [orbit(64, 60)]
    rows = []
    for name, objects in cases.items():
        seconds = [[cpu_seconds(work, o) for work in (sift_alone, make_model)] for o in objects]
        alone, whole = 1000 * np.sum(seconds, axis=0) / sum(map(len, objects))
        rows.append([name, f"{alone:.0f} ms", f"{whole:.0f} ms", f"{whole / alone:.2f}"])
    print_table(["CPU time for each view", "Decoding and SIFT", "Whole model", "Ratio"], rows)


def main() -> None:
    accuracy()
    cost()


if __name__ == "__main__":
    main()
