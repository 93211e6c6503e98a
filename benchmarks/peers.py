"""From photo to answer, against COLMAP and exhaustive OpenCV matching. Each uses one thread."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import cv2

from benchmarks import photo_sets
from benchmarks.colmap_features import OWN_SIFTS, OurSift
from benchmarks.colmap_settings import Colmap
from benchmarks.opencv_peer import Exhaustive, describe
from benchmarks.served import catalog_of, is_right, print_table, ready
from benchmarks.set_photos import cached_for_peer, evenly, photos, right_names
from bestfirst import Client
from bestfirst_cli.evaluation.intervals import Share
from tests.support.processes import Server

TIMED_PHOTOS = 15
"""Of each set, for the peers' extraction, which varies little. Ours is timed on every query."""
OPENCV_SCORED, OPENCV_TIMED = 25, 2
"""Exhaustive matching takes seconds a query."""

Row = tuple[str, Share, float, float]
"""A peer, its recall, and its milliseconds to extract and to search."""


def mean_milliseconds(work: Callable[[Path], object], paths: Sequence[Path]) -> float:
    work(paths[-1])
    started = time.perf_counter()
    for path in paths:
        work(path)
    return 1000 * (time.perf_counter() - started) / len(paths)


def ours(name: str) -> tuple[Share, float]:
    """Under the default options, so with the slow queries that need the finer features too."""
    with Server(catalog_of(name)) as server, Client(server.address) as client:
        results = [(query, client.search(ready(query))) for query in photo_sets.queries(name)]
        recall = Share.of(r.ranking and is_right(q, r.ranking[0].object) for q, r in results)
        return recall, mean_milliseconds(client.search, photos(name, "queries"))


def colmap_rows(name: str) -> Iterator[Row]:
    timed = evenly(photos(name, "queries"), TIMED_PHOTOS)
    for label, sift in {**OWN_SIFTS, "our features": OurSift()}.items():
        colmap = Colmap(name, sift)
        retrieved = colmap.run(colmap.chosen)
        extract = partial(sift.extract, count=colmap.chosen.features)
        search = 1000 * retrieved.seconds / len(retrieved.firsts)
        label = f"COLMAP, {label}: {colmap.chosen}"
        yield label, colmap.recall(retrieved), mean_milliseconds(extract, timed), search


def opencv_row(name: str) -> Row:
    peer, paths = Exhaustive.of(name), photos(name, "queries")
    rights = cached_for_peer(
        f"{name}-opencv-answers",
        lambda path: peer.first(describe(path)) in right_names(path),
        evenly(paths, OPENCV_SCORED),
    )
    described = {path: describe(path) for path in evenly(paths, OPENCV_TIMED)}
    search = mean_milliseconds(lambda path: peer.first(described[path]), list(described))
    extract = mean_milliseconds(describe, evenly(paths, TIMED_PHOTOS))
    return "OpenCV, exhaustive", Share.of(rights), extract, search


def compare(name: str) -> Iterator[list[object]]:
    recall, total = ours(name)
    yield [name, "**bestfirst**, through the sockets", _text(recall), "", "", f"{total:.1f}", ""]
    for peer, its_recall, extract, search in [*colmap_rows(name), opencv_row(name)]:
        times = (f"{value:.1f}" for value in (extract, search, extract + search))
        yield [name, peer, _text(its_recall), *times, f"{(extract + search) / total:.1f}"]


def _text(recall: Share) -> str:
    return f"{recall.value:.3f} of {recall.total}"


def main() -> None:
    cv2.setNumThreads(1)
    header = ["Set", "System", "Recall", "Extract, ms", "Search, ms", "In all, ms", "Times ours"]
    print_table(header, (row for name in photo_sets.SETS for row in compare(name)))


if __name__ == "__main__":
    main()
