"""Vectors as compiled code sees them: rows whose width is part of their type.

So one source compiles to straight-line code for the codec's axes and for SIFT's 128.
"""

from functools import cache

import numpy as np

from bestfirst_common.index.simd import ROW_LANES
from bestfirst_common.sfm.object_model import ObjectModel
from bestfirst_proto.arrays import Ints, Records
from bestfirst_proto.features import Features, Received
from bestfirst_proto.options import Size

SIFT_AXES = 128


@cache
def row_type(axes: int) -> np.dtype[np.void]:
    """One vector, padded with zeros to whole SIMD registers."""
    return np.dtype([("axes", np.int8, (-(-axes // ROW_LANES) * ROW_LANES,))])


def as_rows(vectors: Ints) -> Records:
    """A copy of int8 (n, axes) vectors as (n,) rows."""
    count, axes = vectors.shape
    rows = np.zeros(count, row_type(axes))
    rows["axes"][:, :axes] = vectors
    return rows


def sift_vectors(descriptors: Ints) -> Ints:
    """uint8 SIFT descriptors as int8 vectors the same distances apart."""
    return (descriptors ^ 0x80).view(np.int8)


def query_rows(features: Received, indexed: Records) -> Records:
    """The features in the space of the `indexed` rows: the codec's, or that of whole SIFT."""
    whole = indexed.itemsize == SIFT_AXES
    rows = as_rows(sift_vectors(features.descriptors) if whole else features.vectors)
    if rows.dtype != indexed.dtype:
        raise ValueError("An index of whole SIFT descriptors needs the `sift` encoding.")
    return rows


def whole_sift_model(features: Features, size: Size) -> ObjectModel:
    """One view as an object of its own, with all 128 bytes of each descriptor.

    The index of Valle et al. kept these. Searching such models needs the `sift` encoding.
    """
    count = len(features)
    return ObjectModel(
        vectors=sift_vectors(features.descriptors),
        positions=np.full((count, 3), np.nan, np.float32),
        components=np.full(count, -1, np.int8),
        tracks=np.arange(count, dtype=np.int32),
        views=np.zeros(count, np.uint8),
        keypoints=features.keypoints,
        extents=np.array([size], np.float32) / max(size),
    )
