"""All that a search needs to know about one object."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bestfirst_common.features.view import view_features
from bestfirst_common.imaging.photo import Photo
from bestfirst_common.imaging.stored_photo import Detail
from bestfirst_common.sfm.matching import DescribedPhoto
from bestfirst_common.sfm.structure import find_structure
from bestfirst_proto.arrays import Floats, Ints
from bestfirst_proto.codec import project


@dataclass(frozen=True)
class ObjectModel:
    """An object's t tracks, their m observations, and its v views.

    A track is one physical point with one representative descriptor. A feature that only one
    view sees is a track with one observation. Tracks seen in most views come first.
    """

    vectors: Ints
    """int8 (t, codec.AXES)."""
    positions: Floats
    """float32 (t, 3), NaN where the track has no 3D point."""
    components: Ints
    """int8 (t,): the reconstruction that a position belongs to, or -1. Each has its own frame."""
    tracks: Ints
    """int32 (m,), ascending: the track of each observation."""
    views: Ints
    """uint8 (m,): the view of each observation."""
    keypoints: Floats
    """float32 (m, 4), in the units of `Located.keypoints`."""
    extents: Floats
    """float32 (v, 2): each view's width and height, in units of its longer side."""


def build_model(photos: Sequence[Photo], detail: Detail) -> ObjectModel:
    """The model of the object that `photos` show. The same photos give the same model."""
    return model_of([DescribedPhoto(photo, view_features(photo, detail)) for photo in photos])


def model_of(views: Sequence[DescribedPhoto]) -> ObjectModel:
    """The model that indexes one representative for each track of `views`."""
    structure = find_structure(views)
    return ObjectModel(
        vectors=project(structure.descriptors),
        positions=structure.positions,
        components=structure.components,
        tracks=structure.tracks.astype(np.int32),
        views=structure.views.astype(np.uint8),
        keypoints=structure.keypoints,
        extents=np.array([view.extent for view in views], np.float32),
    )
