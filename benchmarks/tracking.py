"""Following an object through a video: how often, how truly, and at what cost."""

import shutil
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from benchmarks.photo_sets import DATA, cache_folder, photos_in
from benchmarks.pose import cover_catalog, flat_errors
from benchmarks.scanning import CountingCatalog
from benchmarks.served import print_table
from benchmarks.staged_pairs import developed, texture_of
from bestfirst import Change
from bestfirst_cli.samples.scene import FOCAL, PHOTO_SIZE, Camera, photograph, poster
from bestfirst_cli.video import Video
from bestfirst_common.imaging.photo import PhotoSource
from bestfirst_proto.arrays import Array

FPS = 30
RENDERED_VIDEOS, RENDERED_FRAMES = 5, 120
BOOK_FRAME, BOOK_CORNERS = 30, [[150, 36], [351, 36], [362, 327], [147, 321]]
"""The catalog's picture of the book is cut from this frame, which the scan then leaves out."""


def book_picture(frame: Array) -> Array:
    size = 400, 560
    edges = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * size
    fit = cv2.getPerspectiveTransform(np.array(BOOK_CORNERS, np.float32), edges.astype(np.float32))
    return cv2.warpPerspective(frame, fit, size)[..., ::-1]


def scanned(
    catalog: CountingCatalog, frames: Iterable[PhotoSource], bgr: bool = False
) -> tuple[list[Change], list[object]]:
    """Each frame's result; and the share with an outline, the searches and the CPU time."""
    catalog.searches, started = 0, time.process_time()
    changes = list(catalog.scan(frames, track=True, live=False, bgr=bgr, fps=FPS))
    seconds, length = time.process_time() - started, len(changes) / FPS
    outlined = f"{sum(one.outline is not None for one in changes)}/{len(changes)}"
    return changes, [outlined, f"{catalog.searches / length:.2f}", f"{seconds / length:.2f}"]


def rendered(catalog: CountingCatalog, folder: Path, seed: int) -> list[object]:
    """A trembling camera swings through 80°, rolls, and comes from 2.6 to 1.4 cover heights."""
    rng, face = np.random.default_rng(seed), poster(texture_of(photos_in(folder)[0]))
    path = np.linspace((-40, -15, 2.6, -20), (40, 20, 1.4, 25), RENDERED_FRAMES)
    cameras = [Camera.orbiting(*at + rng.normal(0, (0.4, 0.4, 0.005, 0.4))) for at in path]
    frames = [developed(photograph([face], one, rng), FOCAL, 1, rng) for one in cameras]
    changes, cells = scanned(catalog, frames)
    shown = [(one, at) for one, at in zip(changes, cameras, strict=True) if one.outline]
    errors = np.array([flat_errors(*one, face.corners) for one in shown])
    corners = errors[:, 2] / np.hypot(*PHOTO_SIZE)
    spread = f"{np.median(corners):.2%}, {corners.max():.2%}"
    return [f"Rendered {folder.name}", *cells, spread, f"{np.quantile(errors[:, 0], 0.9):.1f}°"]


def main() -> None:
    cv2.setNumThreads(1)
    cover_catalog().close()
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(cache_folder() / "pose-covers", Path(folder) / "catalog")
        with CountingCatalog(copy) as catalog:
            video = str(DATA / "video" / "book.avi")
            picture = book_picture(list(Video(video))[BOOK_FRAME])
            catalog.add("book", picture)
            catalog.search(picture, pose=True)  # loads the index
            frames = (frame for number, frame in enumerate(Video(video)) if number != BOOK_FRAME)
            rows = [["`book.avi`", *scanned(catalog, frames, bgr=True)[1], "", ""]]
            folders = sorted((DATA / "covers" / "catalog").iterdir())[:RENDERED_VIDEOS]
            rows += [rendered(catalog, one, seed) for seed, one in enumerate(folders)]
    header = ["Video", "Frames outlined", "Searches a second", "CPU seconds a second"]
    print_table([*header, "Worst corner: median, most", "Rotation, 90th percentile"], rows)


if __name__ == "__main__":
    main()
