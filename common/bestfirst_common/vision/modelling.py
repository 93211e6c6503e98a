"""From an object's photos to its model."""

from collections.abc import Sequence

import numpy as np

from bestfirst_common.vision.object_model import ObjectModel
from bestfirst_common.vision.photo import Photo
from bestfirst_common.vision.sift import Detail, view_features
from bestfirst_proto.codec import project
from bestfirst_proto.features import Features


def build_model(photos: Sequence[Photo], detail: Detail) -> ObjectModel:
    """The model of the object that `photos` show. The same photos give the same model."""
    views = [view_features(photo, detail) for photo in photos]
    features = Features.join(views)
    shapes = np.array([photo.pixels.shape[::-1] for photo in photos], np.float32)
    return ObjectModel(
        vectors=project(features.descriptors),
        positions=features.positions,
        parts=np.full(len(features), -1, np.int8),
        tracks=np.arange(len(features), dtype=np.int32),
        views=np.repeat(np.arange(len(views), dtype=np.uint8), [len(view) for view in views]),
        keypoints=features.keypoints,
        extents=shapes / shapes.max(axis=1, keepdims=True),
    )
