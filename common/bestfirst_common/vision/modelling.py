"""From an object's photos to its model."""

from collections.abc import Sequence

import numpy as np

from bestfirst_common.vision.object_model import ObjectModel
from bestfirst_common.vision.photo import Photo
from bestfirst_common.vision.structure import find_structure
from bestfirst_common.vision.view_features import Detail, view_features
from bestfirst_common.vision.views import View
from bestfirst_proto.codec import project


def build_model(photos: Sequence[Photo], detail: Detail) -> ObjectModel:
    """The model of the object that `photos` show. The same photos give the same model."""
    return model_of([View(photo, view_features(photo, detail)) for photo in photos])


def model_of(views: Sequence[View]) -> ObjectModel:
    """The model that indexes one representative for each track of `views`."""
    structure = find_structure(views)
    return ObjectModel(
        vectors=project(structure.descriptors),
        positions=structure.positions,
        parts=structure.parts,
        tracks=structure.tracks.astype(np.int32),
        views=structure.views.astype(np.uint8),
        keypoints=structure.keypoints,
        extents=np.array([view.extent for view in views], np.float32),
    )
