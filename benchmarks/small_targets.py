"""A small target in a wide catalog view, and a small object in a wide query."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import mean, median

import cv2
import numpy as np

from benchmarks import photo_sets
from benchmarks.mosaics import MOSAICS, Mosaic, mosaics
from benchmarks.photo_sets import DATA, Query, cached, make_query, photos_in
from benchmarks.served import print_table
from bestfirst_cli.evaluation.memory_catalog import Indexed, SearchResult
from bestfirst_common.features.view import view_features
from bestfirst_common.imaging.photo import Photo, read_photo
from bestfirst_common.imaging.stored_photo import encode_jpeg, shrink_for_storing
from bestfirst_common.sfm.matching import DescribedPhoto
from bestfirst_common.sfm.object_model import model_of
from bestfirst_proto.arrays import Array, Floats
from bestfirst_proto.features import Features
from bestfirst_proto.limits import DEFAULT_BUDGET

PASTED = {"covers": "catalog", "stockholm": "queries"}
"""A scan is all object. A photo of a building is less, and differs in light and viewpoint too."""
SCENE = (1280, 960)
OBJECT_SHARE = 0.1
LEAST_OFFSET = 0.2
"""How far the object's centre is from the scene's, at least, as a share of width or height."""


def main() -> None:
    _in_mosaics()
    _off_centre()


def mosaic_views() -> list[DescribedPhoto]:
    """Each mosaic's features, as `add --detail high` finds them. The pixels are left out."""
    features = cached("mosaic-features", _mosaic_features, [(mosaic,) for mosaic in mosaics()])
    photo = Photo(np.empty((0, 0), np.uint8), mosaics()[0].pixels().shape[1::-1])
    return [DescribedPhoto(photo, its_features) for its_features in features]


def _mosaic_features(mosaic: Mosaic) -> Features:
    return view_features(shrink_for_storing(mosaic.pixels(), "high").decode(), "high")


def _in_mosaics() -> None:
    targets = {mosaic.name: mosaic.target for mosaic in mosaics()}
    catalog = Indexed.of(dict(zip(targets, (model_of([v]) for v in mosaic_views()), strict=True)))
    rows = []
    for budget in (1024, 4096, DEFAULT_BUDGET):
        ranks = []
        for query in photo_sets.queries("stockholm"):
            found = catalog.search(query.ready(), max_bytes=budget, early_stop=False, top=MOSAICS)
            hits = (n for n, name in enumerate(found.ranking, 1) if targets[name] in query.answers)
            ranks.append(next(hits, MOSAICS))
        rows.append([budget, f"{mean(ranks):.2f}", f"{ranks.count(1)}/{len(ranks)}", max(ranks)])
    print_table(["Bytes", "Mean best rank", "Ranked first", "Worst rank"], rows)
    uses = Counter(t for mosaic in mosaics() for t in mosaic.tiles if "distractors" in t.parts)
    usual, most = mean(uses.values()), max(uses.values())
    print(f"\nA filler tile is in {usual:.1f} mosaics on average, and {most} at most.")


def off_centre_queries(name: str) -> list[Query]:
    """Each picture of one of PASTED, as a tenth of a stranger's photo."""
    paths = sorted((DATA / name / PASTED[name]).glob("*/*.jpg"))
    jobs = [(name, path, seed) for seed, path in enumerate(paths)]
    return cached(f"{name}-off-centre", _off_centre_query, jobs)


def _off_centre() -> None:
    rows = []
    for name in PASTED:
        queries = off_centre_queries(name)
        catalog = Indexed.of(photo_sets.models(name) | photo_sets.models("distractors"))
        rows.append([name, *_tally(queries, [catalog.search(query.ready()) for query in queries])])
    print_table(["A tenth of the photo", "Ranked first", "`match`", "Wrong", "Median bytes"], rows)


def _tally(queries: Sequence[Query], outcomes: Sequence[SearchResult]) -> list[str]:
    both = list(zip(queries, outcomes, strict=True))
    counts = (
        sum(outcome.first in query.answers for query, outcome in both),
        sum(outcome.answer in query.answers for query, outcome in both),
        sum(outcome.answer not in (None, *query.answers) for query, outcome in both),
    )
    size = median(outcome.bytes_sent for outcome in outcomes)
    return [*(f"{count}/{len(both)}" for count in counts), f"{size:.0f}"]


def _off_centre_query(photo_set: str, path: Path, seed: int) -> Query:
    own = f"{photo_set}/{path.parent.name}"
    answers = photo_sets.TWINS if own in photo_sets.TWINS else {own}
    strangers = photos_in(DATA / "strangers")
    background = read_photo(strangers[seed * 7 % len(strangers)], longest=max(SCENE), colour=True)
    picture = read_photo(path, colour=True).pixels
    scene = _pasted(picture, background.pixels, np.random.default_rng(seed))
    return make_query(f"{own}/{path.name}", encode_jpeg(scene), answers, tuning=seed % 2 == 0)


def _pasted(picture: Array, background: Array, rng: np.random.Generator) -> Array:
    """`picture` askew in front of `background`, with less contrast, soft and noisy."""
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * picture.shape[1::-1]
    warp = cv2.getPerspectiveTransform(corners.astype(np.float32), _outline(corners, rng))
    faded = cv2.GaussianBlur(picture * rng.uniform(0.6, 0.9) + 15, (0, 0), rng.uniform(0.8, 1.8))
    scene = cv2.resize(background, SCENE, interpolation=cv2.INTER_CUBIC).astype(np.float64)
    cv2.warpPerspective(faded, warp, SCENE, scene, borderMode=cv2.BORDER_TRANSPARENT)
    return np.clip(scene + rng.normal(0, 3, scene.shape[:2])[..., None], 0, 255).astype(np.uint8)


def _outline(corners: Array, rng: np.random.Generator) -> Floats:
    turn = cv2.getRotationMatrix2D((0, 0), rng.normal(0, 8), 1)[:, :2]
    outline = (corners + rng.normal(0, 0.05 * corners.max(), (4, 2))) @ turn
    outline -= outline.mean(axis=0)
    outline *= np.sqrt(OBJECT_SHARE * np.prod(SCENE) / cv2.contourArea(outline.astype(np.float32)))
    while True:
        centre = rng.uniform(-outline.min(axis=0), SCENE - outline.max(axis=0))
        if np.abs(centre / SCENE - 0.5).max() >= LEAST_OFFSET:
            return np.asarray(outline + centre, np.float32)


if __name__ == "__main__":
    main()
