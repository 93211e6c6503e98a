"""Counting the copies on a shelf: `python -m benchmarks.shelves`.

With `--tuning`, it takes the objects that training sees. Use those to choose a constant.
"""

import sys
import time
from collections import Counter
from dataclasses import dataclass

import cv2
import numpy as np

from benchmarks import photo_sets
from benchmarks.photo_sets import DATA, cached, photos_in
from benchmarks.served import print_table
from bestfirst import QueryFeatures
from bestfirst_cli.evaluation.memory_catalog import Indexed, SearchResult
from bestfirst_common.imaging.patches import corners_of, mapped
from bestfirst_common.imaging.photo import read_photo
from bestfirst_common.imaging.stored_photo import encode_jpeg
from bestfirst_proto.arrays import Array, Floats

SIZE = (4000, 3000)
GRIDS = {12: (6, 2), 24: (8, 3), 48: (12, 4), 192: (24, 8)}
"""Columns and rows. Neighbours in a row nearly touch."""
SHELVES = 4
"""Of each size."""
CUT = (360, 500)
SURE_INLIERS = 15


@dataclass(frozen=True)
class Shelf:
    jpeg: bytes
    copies: list[tuple[str, Floats]]
    """Each one's object, and its corners in pixels."""


def cut_cover(name: str, photo: int) -> Array | None:
    """The cover in a phone photo, straightened. OpenCV finds it, so the product picks no case."""
    paths = (
        photos_in(DATA / "covers/catalog" / name)[0],
        photos_in(DATA / "covers/queries" / name)[photo],
    )
    scan, shot = (read_photo(path, longest=800, colour=True) for path in paths)
    sift = cv2.SIFT.create(2000)
    (here, ours), (there, theirs) = (sift.detectAndCompute(one.grey, None) for one in (scan, shot))
    nearest = cv2.BFMatcher().knnMatch(ours, theirs, 2)
    good = [first for first, second in nearest if first.distance < 0.8 * second.distance]
    if len(good) < SURE_INLIERS:
        return None
    points = np.array([(here[one.queryIdx].pt, there[one.trainIdx].pt) for one in good])
    fit, inliers = cv2.findHomography(points[:, 0], points[:, 1], cv2.USAC_MAGSAC, 4.0)
    if fit is None or inliers.sum() < SURE_INLIERS:
        return None
    shot_from_cut = fit * [*np.divide(scan.grey.shape[::-1], CUT), 1]
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(shot.pixels, shot_from_cut, CUT, flags=flags)


def cut_covers(tuning: bool) -> dict[str, list[Array]]:
    names = sorted(folder.name for folder in (DATA / "covers/catalog").iterdir())[not tuning :: 2]
    jobs = [(name, photo) for name in names for photo in range(2)]
    covers: dict[str, list[Array]] = {}
    for (name, _), cut in zip(jobs, cached(f"cut-covers-{tuning}", cut_cover, jobs), strict=True):
        if cut is not None:
            covers.setdefault(f"covers/{name}", []).append(cut)
    return covers


def make_shelf(covers: dict[str, list[Array]], count: int, seed: int) -> Shelf:
    """Rows of covers, each a little askew. A third repeat their neighbour."""
    random, (columns, rows) = np.random.default_rng([count, seed]), GRIDS[count]
    wall = read_photo(photos_in(DATA / "strangers")[seed], colour=True).pixels
    pixels, cell = cv2.resize(wall, SIZE), np.divide(SIZE, (columns, rows))
    size, names = np.multiply(CUT, 0.97 * (cell / CUT).min()), list(covers)
    copies: list[tuple[str, Floats]] = []
    for slot in range(count):
        name = copies[-1][0] if slot and random.random() < 1 / 3 else str(random.choice(names))
        cut = covers[name][random.integers(len(covers[name]))]
        corners = corners_of(*size) + (cell - size) / 2 + random.normal(0, 0.01 * size[1], (4, 2))
        low = (cell * (slot % columns, slot // columns)).astype(int)
        shrunk = cv2.resize(cut, size.astype(int).tolist(), interpolation=cv2.INTER_AREA)
        warp = cv2.getPerspectiveTransform(*np.array([corners_of(*size), corners], np.float32))
        part = pixels[low[1] : low[1] + int(cell[1]), low[0] : low[0] + int(cell[0])]
        cv2.warpPerspective(
            shrunk, warp, part.shape[1::-1], part, borderMode=cv2.BORDER_TRANSPARENT
        )
        copies.append((name, corners + low))
    return Shelf(encode_jpeg(pixels), copies)


def corner_errors(catalog: Indexed, shelf: Shelf, result: SearchResult) -> list[float]:
    """One for each copy that has an entry of its name on it, as a share of its diagonal."""
    left, errors, models = list(shelf.copies), [], photo_sets.models("covers")
    for one in result.ranked.detections:
        name = catalog.names[one.object]
        outline = mapped(one.query_from_view, corners_of(*models[name].extents[0])) * max(SIZE)
        for number, (own, corners) in enumerate(left):
            centre = outline.mean(axis=0).tolist()
            if own == name and cv2.pointPolygonTest(corners.astype(np.float32), centre, False) > 0:
                diagonal = np.linalg.norm(corners[2] - corners[0])
                errors.append(float(np.linalg.norm(outline - corners, axis=1).mean() / diagonal))
                del left[number]
                break
    return errors


def shelf_row(label: str, catalog: Indexed, shelves: list[Shelf], known: set[str]) -> list[object]:
    errors, seconds, results = [], [], []
    for shelf in shelves:
        started = time.process_time()
        results.append(catalog.search(QueryFeatures.of(shelf.jpeg), find_all=True))
        seconds.append(time.process_time() - started)
        errors += corner_errors(catalog, shelf, results[-1])
    copies = sum(name in known for shelf in shelves for name, _ in shelf.copies)
    return [
        label,
        f"{len(errors)}/{copies} = {len(errors) / copies:.1%}",
        sum(len(one.ranked.detections) for one in results) - len(errors),
        " / ".join(f"{error:.1%}" for error in np.quantile(errors, [0.5, 0.9])),
        f"{np.median([one.bytes_sent for one in results]) / 1000:.0f}",
        f"{np.median(seconds):.1f}",
        sum(one.ranked.out_of_budget for one in results),
    ]


def carton_rows(tuning: bool) -> list[tuple[str, object]]:
    """A photo is labelled with one carton, and often shows more, of that kind and of others."""
    catalog, counts = Indexed.of(photo_sets.models("cartons")), Counter[str]()
    for query in (one for one in photo_sets.queries("cartons") if one.tuning == tuning):
        found = catalog.search(query.ready(), find_all=True).ranked.detections
        own = sum(catalog.names[one.object] in query.answers for one in found)
        counts["Photos"] += 1
        counts["A plain search names the carton"] += (
            catalog.search(query.ready()).answer in query.answers
        )
        counts["`--all` lists it"] += own > 0
        counts["Further copies of it"] += max(own - 1, 0)
        counts["Entries of other cartons"] += len(found) - own
    return list(counts.items())


def main() -> None:
    tuning = "--tuning" in sys.argv
    covers = cut_covers(tuning)
    cv2.setNumThreads(1)
    catalog = Indexed.of(photo_sets.models("covers") | photo_sets.models("distractors"))
    print(f"{sum(map(len, covers.values()))} of 100 phone photos could be cut.")
    shelves = {n: [make_shelf(covers, n, seed) for seed in range(SHELVES)] for n in GRIDS}
    catalog.search(QueryFeatures.of(shelves[12][0].jpeg), find_all=True)  # compiles
    rows = [shelf_row(str(count), catalog, some, set(covers)) for count, some in shelves.items()]
    known = set(list(covers)[::2])
    half = catalog.without(covers.keys() - known)
    rows.append(shelf_row("48, half not in the catalog", half, shelves[48], known))
    columns = ["Copies found", "Extra", "Corner error", "KB sent", "CPU seconds", "Out of budget"]
    print_table(["Covers", *columns], rows)
    print_table(["Cartons", "Count"], carton_rows(tuning))


if __name__ == "__main__":
    main()
