"""Loading every compiled kernel before a real query needs it."""

import fcntl
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from bestfirst_common.geometry.pixels import Pair, Picture, align, render
from bestfirst_common.index.tree import CODED_WORDS
from bestfirst_common.index.tree_index import TreeIndex
from bestfirst_common.pipeline import METHODS, in_a_row
from bestfirst_common.sfm.object_model import ObjectModel
from bestfirst_proto.features import Features
from bestfirst_proto.frames import Batch
from bestfirst_proto.options import Options
from bestfirst_proto.packing import pack, pack_positions, unpack

_FEATURES = 64


def warm_up() -> None:
    """Search for a made-up object with each streaming method."""
    model, batch = _planted_object()
    sizes = ((640, 640),) * 2
    # Services that start together take turns, so that one compiles and the rest read its cache.
    with Path(__file__).open() as turn:
        with suppress(OSError):  # NFS locks only files that are open for writing: all compile then
            fcntl.flock(turn, fcntl.LOCK_EX)
        index = TreeIndex.of([(1, model, ("tag",))])
        for name, method in METHODS.items():
            if method.streams:
                options = Options(sizes, method=name, early_stop=False, pairs=True, tag="tag")
                in_a_row(index, options, lambda *_: None)(batch)
        coded = TreeIndex.of([(1, model, ())], replace(index.tree, planned_words=CODED_WORDS))
        coded.nearest(unpack(batch.features, "compact"), 1)
        _compare_pixels()


def _compare_pixels() -> None:
    picture = Picture(np.full((16, 16, 4), 255, np.uint8), (0j, 1 + 1j))
    view_from_patch = np.diag([1 / 8, 1 / 8, 1])
    patch = render(picture, view_from_patch, 8, 8)
    _ = Pair(patch, align(picture, view_from_patch, patch)).agreement


def _planted_object() -> tuple[ObjectModel, Batch]:
    random = np.random.default_rng(0)
    keypoints = random.uniform([0, 0, 0.01, 0], [1, 1, 0.05, 6], (_FEATURES, 4)).astype(np.float32)
    descriptors = random.exponential(24, (_FEATURES, 128)).clip(0, 255).astype(np.uint8)
    batch = Batch(
        0,
        pack(Features.of_one_photo(keypoints, descriptors), "compact"),
        pack_positions(random.normal(size=(_FEATURES, 3))),
        last=True,
    )
    features = unpack(batch.features, "compact", batch.positions)
    model = ObjectModel(
        vectors=features.vectors,
        positions=features.positions,
        components=np.zeros(_FEATURES, np.int8),
        tracks=np.arange(_FEATURES, dtype=np.int32),
        views=np.zeros(_FEATURES, np.uint8),
        keypoints=features.keypoints,
        extents=np.ones((1, 2), np.float32),
    )
    return model, batch
