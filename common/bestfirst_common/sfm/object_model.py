"""All that a search needs to know about one object."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np

from bestfirst_common.features.view import view_features
from bestfirst_common.imaging.cropping import Crop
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


def build_model(
    photos: Sequence[Photo], detail: Detail, crops: Sequence[Crop | None] = ()
) -> ObjectModel:
    """The model of the object that `photos` show. The same photos give the same model.

    A view with a crop has only the features within its outline, and is the box around that.
    """
    views = [_described(photo, detail, crop) for photo, crop in zip_longest(photos, crops)]
    model = model_of(views)  # in the whole photos, whose centres are their cameras'
    for view, crop in enumerate(crops):
        if crop:
            model = _reframed(model, view, 1 / crop.side, -crop.origin / crop.side, crop.extent)
    return model


def uncropped(model: ObjectModel, crops: Sequence[Crop | None]) -> ObjectModel:
    """The same model, with each view's keypoints and extent in its whole photo."""
    for view, crop in enumerate(crops):
        if crop:
            model = _reframed(model, view, crop.side, crop.origin, crop.photo_extent)
    return model


def _described(photo: Photo, detail: Detail, crop: Crop | None) -> DescribedPhoto:
    if crop is None:
        return DescribedPhoto(photo, view_features(photo, detail))
    # The background goes first, or it would use up the view's features and enter their descriptors.
    pixels, side = crop.on_plain_backdrop(photo.pixels), max(photo.pixels.shape)
    height, width = (math.ceil(count * max(photo.size) / side) for count in pixels.shape)
    features = view_features(Photo(pixels, (width, height)), detail)
    origin = np.divide(crop.bounds(photo.pixels)[:2], side)
    keypoints = _moved(features.keypoints, max(pixels.shape) / side, origin)
    features = replace(features, keypoints=keypoints)
    return DescribedPhoto(photo, features[crop.holds(keypoints[:, :2])])


def _reframed(
    model: ObjectModel, view: int, scale: float, shift: Floats, extent: Floats
) -> ObjectModel:
    keypoints, extents, rows = model.keypoints.copy(), model.extents.copy(), model.views == view
    keypoints[rows], extents[view] = _moved(keypoints[rows], scale, shift), extent
    return replace(model, keypoints=keypoints, extents=extents)


def _moved(keypoints: Floats, scale: float, shift: Floats) -> Floats:
    return np.asarray(keypoints * (scale, scale, scale, 1) + (*shift, 0, 0), np.float32)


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
