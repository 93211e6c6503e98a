"""One stream of features from several photos of the same thing."""

from collections.abc import Iterator, Sequence

import numpy as np

from bestfirst_common.vision.photo import Photo
from bestfirst_common.vision.structure import Structure, find_structure
from bestfirst_common.vision.tiers import query_features
from bestfirst_common.vision.views import View
from bestfirst_proto.features import Features

WORTH_A_POSITION = 900
"""A track that is not among this many best of any photo waits its turn, without a position.
Lower spends the first bytes on better features, and shows the shape less often."""


def multi_view_features(photos: Sequence[Photo]) -> Iterator[Features]:
    """One feature for each track of the photos: those with a position first, then the rest."""
    views = [View(photo, _all_features(photo)) for photo in photos]
    features = in_sending_order(find_structure(views))
    if len(features):
        yield features


def in_sending_order(structure: Structure) -> Features:
    """Each track as a feature, with its keypoint in the first photo that sees it."""
    sizes = np.bincount(structure.tracks)
    first = np.cumsum(sizes) - sizes
    # Separate parts have separate frames, and a query has one: that of the first part.
    placed = structure.parts == 0
    placed &= np.minimum.reduceat(structure.ranks, first) < WORTH_A_POSITION
    features = Features(
        structure.keypoints[first],
        np.where(placed[:, None], structure.positions, np.nan),
        structure.views[first].astype(np.uint8),
        structure.descriptors,
    )
    # Each photo that sees a track vouches for it, and more so the higher it ranks there.
    merits = np.bincount(structure.tracks, 1 / np.sqrt(structure.ranks + 3))
    return features[np.lexsort((-merits, -sizes * placed))]


def _all_features(photo: Photo) -> Features:
    none = Features.of_one_photo(np.empty((0, 4), np.float32), np.empty((0, 128), np.uint8))
    return Features.join([none, *query_features(photo)])
