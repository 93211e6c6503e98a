"""Where objects are, and which of several is the answer: `python -m benchmarks.overlays`."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from benchmarks import photo_sets
from benchmarks.photo_sets import DATA, Query, cached, make_model, make_query, photos_in
from benchmarks.served import print_table
from bestfirst_cli.evaluation.figures import Share
from bestfirst_cli.evaluation.memory_catalog import Indexed
from bestfirst_cli.samples.dataset import Shot, write_sample
from bestfirst_common.imaging.photo import read_photo
from bestfirst_common.scoring.verdict import Detection
from bestfirst_proto.arrays import Floats

WALLS = 60
WALL = np.array([1280, 960])
SAMPLE_OBJECTS = 16
_UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)


@dataclass(frozen=True)
class Wall:
    query: Query
    outlines: dict[str, Floats]
    """Each cover's corners in pixels."""


def make_wall(seed: int) -> Wall:
    """Two to five covers, each askew in one of six places on a distractor."""
    random = np.random.default_rng(seed)
    backdrop = read_photo(photos_in(DATA / "distractors")[seed]).pixels
    pixels, outlines = cv2.resize(backdrop, WALL.tolist()), {}
    folders, count = sorted((DATA / "covers" / "catalog").iterdir()), 2 + seed % 4
    for pick, slot in zip(random.permutation(len(folders)), random.permutation(6)[:count]):  # noqa: B905
        cover = read_photo(photos_in(folders[pick])[0], longest=480).pixels
        size = np.array(cover.shape[::-1])
        centre = (np.array([slot % 3, slot // 3]) + 0.5) * WALL / (3, 2) + random.normal(0, 12, 2)
        corners = centre + (_UNIT_SQUARE - 0.5) * size / size.max() * random.uniform(340, 420)
        corners = (corners + random.normal(0, 12, (4, 2))).astype(np.float32)
        warp = cv2.getPerspectiveTransform((_UNIT_SQUARE * size).astype(np.float32), corners)
        cv2.warpPerspective(cover, warp, WALL.tolist(), pixels, borderMode=cv2.BORDER_TRANSPARENT)
        outlines[f"covers/{folders[pick].name}"] = corners
    noisy = cv2.GaussianBlur(pixels, (0, 0), 1.5) * 0.8 + random.normal(15, 5, pixels.shape)
    photo = noisy.clip(0, 255).astype(np.uint8)
    return Wall(make_query(f"wall{seed}", photo, outlines, tuning=False), outlines)


def corner_error(detection: Detection, in_view: Floats, in_query: Floats, query: Query) -> float:
    """The mean over the corners, as a share of the diagonal. `in_view` is in longer sides."""
    mapped = cv2.perspectiveTransform(in_view[None].astype(np.float64), detection.query_from_view)
    errors = np.linalg.norm(mapped[0] * max(query.size) - in_query, axis=1)
    return float(errors.mean() / np.hypot(*query.size))


def wall_rows() -> list[tuple[str, object]]:
    models = photo_sets.models("covers")
    catalog = Indexed.of(models)
    found, errors, central, extra = [], [], [], 0
    for wall in cached("walls", make_wall, [(seed,) for seed in range(WALLS)]):
        detections = catalog.search(wall.query.ready(), find_all=True).ranked.detections
        seen = {catalog.names[detection.object]: detection for detection in detections}
        found += [name in seen for name in wall.outlines]
        extra += len(seen.keys() - wall.outlines.keys())
        for name in seen.keys() & wall.outlines.keys():
            corners = _UNIT_SQUARE * models[name].extents[0]
            errors.append(corner_error(seen[name], corners, wall.outlines[name], wall.query))
        apart = {n: np.linalg.norm(c.mean(axis=0) - WALL / 2) for n, c in wall.outlines.items()}
        answer = catalog.search(wall.query.ready()).answer
        # Covers in mirrored places are as central as each other.
        central.append(answer is not None and apart.get(answer, np.inf) < min(apart.values()) + 16)
    return [
        ("Walls: covers that `--all` returns", Share.of(found)),
        ("Walls: covers returned that are not there", extra),
        ("Walls: `object` is the most central", Share.of(central)),
        ("Walls: corner error, median / 90th percentile", _spread(errors)),
    ]


def rendered_rows() -> list[tuple[str, object]]:
    with tempfile.TemporaryDirectory() as folder:
        sample = write_sample(Path(folder), objects=SAMPLE_OBJECTS)
        views = sample.catalog
        catalog = Indexed.of({name: make_model(s.path for s in views[name]) for name in views})
        shots = [(shot, _query(shot)) for shots in sample.queries.values() for shot in shots]
        strangers = [_query(shot) for shot in sample.strangers]
    errors = []
    for shot, query in shots:
        outcome = catalog.search(query.ready())
        if outcome.answer == shot.thing.name:
            detection = outcome.ranked.detections[0]
            in_view = views[shot.thing.name][detection.view].corners / max(query.size)
            errors.append(corner_error(detection, in_view, shot.corners, query))
    accepted = Share.of(catalog.search(query.ready()).answer for query in strangers)
    return [
        ("Rendered: right `match`", Share(len(errors), len(shots))),
        ("Rendered: `match` for a stranger", accepted),
        ("Rendered: corner error at the verdict, median / 90th percentile", _spread(errors)),
    ]


def _query(shot: Shot) -> Query:
    return make_query(shot.path.name, shot.path.read_bytes(), (), tuning=False)


def _spread(errors: list[float]) -> str:
    return " / ".join(f"{error:.1%}" for error in np.quantile(errors, [0.5, 0.9]))


def main() -> None:
    print_table(["Measure", "Figure"], [*rendered_rows(), *wall_rows()])


if __name__ == "__main__":
    main()
