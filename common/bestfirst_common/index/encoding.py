"""An object as the index keeps it: each track's word, its vector or code, and its keypoints."""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numba import njit

from bestfirst_common.index.simd import CODE_STEP, CODED_AXES, prefetch
from bestfirst_common.index.tree import Tree
from bestfirst_common.index.vectors import as_rows
from bestfirst_common.sfm.object_model import ObjectModel
from bestfirst_proto.arrays import Floats, Ints, Records

IndexedObject = tuple[int, ObjectModel, Collection[str]]
"""An object's key, its model and its tags."""

SHARED = np.dtype(
    [("first", "u4"), ("count", "u2"), ("component", "i1"), ("position", "f4", (3,))], align=True
)
EXTENT = np.dtype([("extent", np.float32, (2,))])

KEYPOINT_BITS = ((10, 10, 6, 6), (16, 16, 16, 16))
"""For x, y, the size's logarithm and the angle: in one uint32 beside a code, or else in two."""
SIZE_OCTAVES = 12
"""How far below the photo's longer side a keypoint's size may be."""

_AXIS_BITS = np.array([axis % 4 * 16 + axis // 4 * 2 for axis in range(CODED_AXES)])


class EncodedObject(NamedTuple):
    """Its arrays are bytes, which are quick to store and to join."""

    key: int
    tags: list[str]
    words: bytes
    """int32 (t,)."""
    vectors: bytes
    """`vector_type` (t,)."""
    shared: bytes
    """SHARED, for the first tracks. Every later one has one observation and no position."""
    keypoints: bytes
    """uint32 (m, `keypoint_width`)."""
    views: bytes
    """uint8 (m,), or none if the object has one view."""
    extents: bytes
    """EXTENT (v,)."""

    @property
    def track_count(self) -> int:
        return len(self.words) // 4


def vector_type(tree: Tree) -> np.dtype[np.generic]:
    return np.dtype(np.uint64) if tree.is_coded else tree.centres.dtype


def keypoint_width(tree: Tree) -> int:
    return 1 if tree.is_coded else 2


def encode(tree: Tree, key: int, model: ObjectModel, tags: Collection[str]) -> EncodedObject:
    """Raises ValueError if the model contradicts itself."""
    rows = as_rows(model.vectors)
    if rows.dtype != tree.centres.dtype:
        raise ValueError("The model's vectors are not of the vocabulary's kind.")
    shared, words = _shared_tracks(model), tree.words(rows)
    vectors = _codes(rows, words, tree.centres, tree.leaves) if tree.is_coded else rows
    keypoints = _pack_keypoints(model.keypoints.astype(np.float32), keypoint_width(tree))
    views = model.views.astype(np.uint8)[: None if len(model.extents) > 1 else 0]
    arrays = words, vectors, shared, keypoints, views, model.extents.astype(np.float32)
    return EncodedObject(key, sorted(set(tags)), *(array.tobytes() for array in arrays))


def decode(tree: Tree, vectors: Records, words: Ints) -> Ints:
    """(n, axes): what a search takes these vectors or codes, filed under `words`, to be."""
    if not tree.is_coded:
        return vectors["axes"]
    levels = vectors.view(np.int64)[:, None] >> _AXIS_BITS & 3
    centres = tree.centres["axes"][tree.leaves[words]]
    restored: Ints = centres + levels * CODE_STEP - 3 * CODE_STEP // 2
    return restored


@njit(cache=True, nogil=True)
def _codes(rows: Records, words: Ints, centres: Records, leaves: Ints) -> Ints:
    codes = np.empty(len(rows), np.uint64)
    for word in words:
        prefetch(centres, leaves[word])
    for row in range(len(rows)):
        vector, centre, code = rows[row]["axes"], centres[leaves[words[row]]]["axes"], 0
        for axis in range(CODED_AXES):
            residual = vector[axis] - centre[axis]
            level = (residual >= -CODE_STEP) + (residual >= 0) + (residual >= CODE_STEP)
            code |= level << _AXIS_BITS[axis]
        codes[row] = code
    return codes


def _shared_tracks(model: ObjectModel) -> Records:
    """Compiled code follows these numbers without looking, so they are checked here."""
    counts = np.bincount(model.tracks, minlength=len(model.vectors))
    if not len(model.keypoints) == len(model.views) == len(model.tracks):
        raise ValueError("The model's observations are not all there.")
    if len(counts) > len(model.vectors) or model.views.max(initial=0) >= len(model.extents):
        raise ValueError("An observation names a track or a view that the model does not have.")
    needs_row = np.flatnonzero((counts != 1) | (model.components >= 0))
    count = needs_row[-1] + 1 if len(needs_row) else 0
    shared = np.zeros(count, SHARED)
    if count:
        shared["first"] = np.cumsum(counts[:count]) - counts[:count]
        shared["count"] = counts[:count]
        shared["component"] = model.components[:count]
        shared["position"] = model.positions[:count]
    return shared


@njit(cache=True, nogil=True)
def _pack_keypoints(keypoints: Floats, width: int) -> Ints:
    packed, bits = np.empty((len(keypoints), width), np.uint32), KEYPOINT_BITS[width - 1]
    for row in range(len(keypoints)):
        octaves, turns = -math.log2(max(keypoints[row, 2], 1e-9)), keypoints[row, 3] / (2 * np.pi)
        x, y = np.float64(keypoints[row, 0]), np.float64(keypoints[row, 1])
        shares, number = (x, y, octaves / SIZE_OCTAVES, turns - math.floor(turns)), 0
        for field in range(4):
            step = int(min(max(shares[field], 0.0), 1.0) * ((1 << bits[field]) - 1) + 0.5)
            number = number << bits[field] | step
        for half in range(width):
            packed[row, half] = number >> 32 * half
    return packed


@njit(cache=True, nogil=True, inline="always")
def read_keypoint(packed: Ints, row: int) -> tuple[float, float, float, float]:
    number, bits = 0, KEYPOINT_BITS[packed.shape[1] - 1]
    for half in range(packed.shape[1]):
        number |= np.int64(packed[row, half]).item() << 32 * half
    turns, number = _last_share(number, bits[3])
    octaves, number = _last_share(number, bits[2])
    y, number = _last_share(number, bits[1])
    x, _ = _last_share(number, bits[0])
    return x, y, np.exp2(np.float32(-SIZE_OCTAVES * octaves)), 2 * np.pi * turns


@njit(cache=True, nogil=True, inline="always")
def _last_share(number: int, bits: int) -> tuple[float, int]:
    steps = (1 << bits) - 1
    return (number & steps) / steps, number >> bits
