"""The features that the catalog keeps of a view, best first."""

from dataclasses import replace

import numpy as np

from bestfirst_common.features.selection import best_first, matchability
from bestfirst_common.features.sift import Scale, detect
from bestfirst_common.imaging.photo import Photo
from bestfirst_common.imaging.stored_photo import Detail, is_detailed
from bestfirst_proto.arrays import Array
from bestfirst_proto.features import Features

EXTRACTOR_VERSION = 1
"""It changes only when stored features would no longer match those of queries."""

VIEW_FEATURES = 420
"""Queries seldom send a weaker feature's partner, so more mostly add chance matches."""
USEFUL_SIZE = 0.02
"""In longer sides. Features larger than this are found again no more often."""
VIEW_SCALE = Scale(512, VIEW_FEATURES, USEFUL_SIZE)
TILTS = ((1.6, 1.0), (1.0, 1.6))
"""A view is also described as it would look from 50° to one side, and from 50° above.
These are simulated tilts, as in ASIFT (Morel and Yu 2009)."""
TILT_FEATURES = 90
"""From each tilt. With VIEW_FEATURES, these set the index's memory."""
TILT_SCALE = Scale(256, TILT_FEATURES, 2 * USEFUL_SIZE)

HIGH_DETAIL_ENLARGEMENT = 1.4
HIGH_DETAIL_CROWDING = 0.5
PIXELS_PER_FEATURE = 160
"""At high detail. Fewer finds smaller targets, and takes more of the index."""


def view_features(photo: Photo, detail: Detail) -> Features:
    """The view's own features, and then those of its tilts."""
    pixels = photo.pixels
    if is_detailed(photo.size, detail):
        # Matchability keeps the fine features that a small target is made of.
        extraction = detect(pixels, Scale(round(HIGH_DETAIL_ENLARGEMENT * max(pixels.shape))))
        order = best_first(extraction, matchability(extraction), HIGH_DETAIL_CROWDING)
        own = extraction.features[order[: max(VIEW_FEATURES, pixels.size // PIXELS_PER_FEATURE)]]
    else:
        own = detect(pixels, VIEW_SCALE).features
    return Features.join([own, *(_tilted_features(pixels, squeeze) for squeeze in TILTS)])


def _tilted_features(pixels: Array, squeeze: tuple[float, float]) -> Features:
    """Features of a squeezed copy, with their keypoints carried back to the view."""
    extraction = detect(pixels, TILT_SCALE, squeeze)
    features = extraction.features
    wider, higher = np.divide(pixels.shape[::-1], max(pixels.shape)) / extraction.extent
    x, y, size, angle = features.keypoints.T
    # The angle is that of a gradient, which flattens along the direction that is stretched.
    angle = np.arctan2(np.sin(angle) / higher, np.cos(angle) / wider) % (2 * np.pi)
    keypoints = np.column_stack([x * wider, y * higher, size * np.sqrt(wider * higher), angle])
    return replace(features, keypoints=keypoints.astype(np.float32))
