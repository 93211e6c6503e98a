"""From photo to answer, against COLMAP and exhaustive OpenCV matching. Each uses one thread."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import mean, median

import cv2

from benchmarks import photo_sets
from benchmarks.colmap_features import OWN_SIFTS, OurSift
from benchmarks.colmap_settings import Colmap
from benchmarks.opencv_peer import Exhaustive, describe
from benchmarks.served import catalog_of, is_right, print_table
from benchmarks.set_photos import cached_for_peer, evenly, photos, right_names
from benchmarks.streaming import milliseconds
from bestfirst import Client
from bestfirst_cli.evaluation.figures import Share
from tests.support.processes import Server

TIMED_PHOTOS = 15
"""Of each set, for the peers' extraction, which varies little. Ours is timed on every query."""
OPENCV_SCORED, OPENCV_TIMED = 15, 2
"""Exhaustive matching takes seconds a query."""

Row = tuple[str, Share, float, float]
"""A peer, its recall, and its milliseconds to extract and to search."""


def timed(work: Callable[[Path], object], paths: Sequence[Path]) -> list[float]:
    """Milliseconds for each photo, after one run to warm up."""
    work(paths[-1])
    return [milliseconds(partial(work, path)) for path in paths]


def ours_and_colmap(name: str) -> tuple[Share, list[float], list[Row]]:
    """Our recall and times under the default options, so with the slow queries too.

    Our searches take turns with COLMAP's extraction, so that the machine's drift hits both alike.
    """
    sifts = {**OWN_SIFTS, "our features": OurSift()}
    peers = {label: Colmap(name, sift) for label, sift in sifts.items()}
    paths, ours, extracting = photos(name, "queries"), [], defaultdict(list)
    with Server(catalog_of(name)) as server, Client(server.address) as client:
        results = [(query, client.search(query.ready())) for query in photo_sets.queries(name)]
        recall = Share.of(r.ranking and is_right(q, r.ranking[0].object) for q, r in results)
        for turn, sample in enumerate(evenly(paths, TIMED_PHOTOS)):
            ours += timed(client.search, paths[turn::TIMED_PHOTOS])
            for label, peer in peers.items():
                extract = partial(peer.sift.extract, count=peer.chosen.features)
                extracting[label] += timed(extract, [sample])
    return recall, ours, [colmap_row(n, peer, mean(extracting[n])) for n, peer in peers.items()]


def colmap_row(label: str, colmap: Colmap, extract: float) -> Row:
    retrieved = colmap.run(colmap.chosen)
    search = 1000 * retrieved.seconds / len(retrieved.firsts)
    return f"COLMAP, {label}: {colmap.chosen}", colmap.recall(retrieved), extract, search


def opencv_row(name: str) -> Row:
    peer, paths = Exhaustive.of(name), photos(name, "queries")
    rights = cached_for_peer(
        f"{name}-opencv-answers",
        lambda path: peer.first(describe(path)) in right_names(path),
        evenly(paths, OPENCV_SCORED),
    )
    described = {path: describe(path) for path in evenly(paths, OPENCV_TIMED)}
    search = mean(timed(lambda path: peer.first(described[path]), list(described)))
    extract = mean(timed(describe, evenly(paths, TIMED_PHOTOS)))
    return "OpenCV, exhaustive", Share.of(rights), extract, search


def compare(name: str) -> Iterator[list[object]]:
    recall, each, colmap_rows = ours_and_colmap(name)
    total, usual = mean(each), median(each)
    in_all = f"{total:.1f} (median {usual:.1f})"
    yield [name, "**bestfirst**, through the sockets", _text(recall), "", "", in_all, ""]
    for peer, its_recall, extract, search in [*colmap_rows, opencv_row(name)]:
        times = (f"{value:.1f}" for value in (extract, search, extract + search))
        ratios = f"{(extract + search) / total:.1f} ({(extract + search) / usual:.1f})"
        yield [name, peer, _text(its_recall), *times, ratios]


def _text(recall: Share) -> str:
    return f"{recall.value:.3f} of {recall.total}"


def main() -> None:
    cv2.setNumThreads(1)
    header = ["Set", "System", "Recall", "Extract, ms", "Search, ms", "In all, ms", "Times ours"]
    print_table(header, (row for name in photo_sets.SETS for row in compare(name)))


if __name__ == "__main__":
    main()
