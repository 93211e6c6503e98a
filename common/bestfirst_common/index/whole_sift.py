"""Models that keep all 128 bytes of each descriptor, as the second paper's index did.

Any index of such models searches by `Received.descriptors`, and so needs the `sift` encoding.
"""

import numpy as np

from bestfirst_common.index.vectors import sift_vectors
from bestfirst_common.vision.object_model import ObjectModel
from bestfirst_proto.features import Features
from bestfirst_proto.options import Size


def whole_sift_model(features: Features, size: Size) -> ObjectModel:
    """One view as an object of its own, with a track for each feature."""
    count = len(features)
    return ObjectModel(
        vectors=sift_vectors(features.descriptors),
        positions=np.full((count, 3), np.nan, np.float32),
        parts=np.full(count, -1, np.int8),
        tracks=np.arange(count, dtype=np.int32),
        views=np.zeros(count, np.uint8),
        keypoints=features.keypoints,
        extents=np.array([size], np.float32) / max(size),
    )
