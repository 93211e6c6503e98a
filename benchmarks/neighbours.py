"""The vocabulary tree and Multicurves against exact search: neighbour recall and speed."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import photo_sets
from benchmarks.served import print_table
from bestfirst_common.features.view import view_features
from bestfirst_common.imaging.photo import read_photo
from bestfirst_common.index.encoding import IndexedObject
from bestfirst_common.index.matches import Index
from bestfirst_common.index.multicurves import PROBE_DEPTH, Multicurves
from bestfirst_common.index.tree_index import Effort, TreeIndex
from bestfirst_common.index.vectors import whole_sift_model
from bestfirst_common.sfm.object_model import ObjectModel
from bestfirst_proto.arrays import Ints
from bestfirst_proto.codec import project
from bestfirst_proto.features import Received
from bestfirst_proto.options import Encoding
from bestfirst_proto.packing import pack, unpack

PHOTO_SET = "stockholm"
FEATURES, NEIGHBOURS, ROUNDS = 120, 16, 3
DISTINCT_RATIO = 0.8
"""Lowe's: a nearest neighbour this much nearer than the second is likely to be a true match."""


def image_model(path: Path) -> ObjectModel:
    photo = read_photo(path)
    return whole_sift_model(view_features(photo, "normal"), photo.size)


def indexes(entries: Sequence[IndexedObject]) -> Iterator[tuple[str, Index]]:
    yield "Exact", TreeIndex.exhaustive(entries)
    tree, curves = TreeIndex.of(entries), Multicurves.of(entries)
    yield "Tree (default)", tree
    yield "Tree, widest", replace(tree, effort=Effort(beam=32, cell=256, scan=4096))
    for depth in (PROBE_DEPTH // 4, PROBE_DEPTH, PROBE_DEPTH * 4):
        default = " (default)" if depth == PROBE_DEPTH else ""
        yield f"Multicurves, depth {depth}{default}", replace(curves, probe_depth=depth)


def identities(pairs: Ints) -> Ints:
    feature, key, track = (pairs[name].astype(np.int64) for name in ("feature", "object", "track"))
    return feature << 40 | key << 20 | track


def compare(entries: Sequence[IndexedObject], encoding: Encoding) -> Iterator[list[str]]:
    queries = [
        unpack(pack(query.features[:FEATURES], encoding), encoding)
        for query in photo_sets.queries(PHOTO_SET)
    ]
    everything = Received.join(queries)
    for name, index in indexes(entries):
        pairs = index.nearest(everything, NEIGHBOURS).pairs
        if name == "Exact":
            nearest, second = (pairs[pairs["rank"] == rank] for rank in (0, 1))
            distinct = nearest[nearest["distance"] < DISTINCT_RATIO * second["distance"]]
            truths = [identities(truth) for truth in (distinct, nearest, pairs)]
        recalls = [np.isin(truth, identities(pairs)).mean() for truth in truths]
        started = time.process_time()
        for query in queries * ROUNDS:
            index.nearest(query, NEIGHBOURS)
        microseconds = 1e6 * (time.process_time() - started) / ROUNDS / len(everything)
        yield [f"`{encoding}`", name, *(f"{r:.3f}" for r in recalls), f"{microseconds:.1f}"]


def main() -> None:
    paths = sorted((photo_sets.DATA / PHOTO_SET).glob("catalog/*/*.jpg"))
    whole = photo_sets.cached(f"{PHOTO_SET}-whole-sift", image_model, [(path,) for path in paths])
    short = [replace(m, vectors=project(m.vectors.view(np.uint8) ^ 0x80)) for m in whole]
    print(f"{sum(len(model.vectors) for model in whole):,} tracks of {len(whole)} photos")
    rows = [
        row
        for encoding, models in (("compact", short), ("sift", whole))
        for row in compare([(key, model, ()) for key, model in enumerate(models)], encoding)
    ]
    recalls = ["Distinct nearest found", "Nearest found", f"{NEIGHBOURS} nearest found"]
    print_table(["Encoding", "Index", *recalls, "CPU µs a feature"], rows)


if __name__ == "__main__":
    main()
