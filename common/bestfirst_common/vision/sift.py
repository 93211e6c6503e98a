"""SIFT features of a query photo or a catalog view, best first."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from bestfirst_common.vision.detection import Detection, detect, shrink
from bestfirst_common.vision.merit import promise, strength
from bestfirst_common.vision.order import best_first, centrality, repeats, without_twins
from bestfirst_common.vision.photo import Photo
from bestfirst_proto.arrays import Array
from bestfirst_proto.features import Features
from bestfirst_proto.limits import MAX_FEATURES
from bestfirst_proto.options import Size

Detail = Literal["normal", "high"]

EXTRACTOR_VERSION = 1


@dataclass(frozen=True)
class Tier:
    pixels: int
    """The longer side that SIFT sees. Its time grows with the square."""
    end: int
    """How many features the query has after this tier, if the photo has enough."""
    centring: float
    """How much the centre is preferred."""
    crowding: float


# Most queries end within the first tier. One that reaches the last may be of something small
# and off centre, so there every part of the photo gets its share.
TIERS = (Tier(288, 120, 1.0, 0.5), Tier(288, 248, 0.3, 0.5), Tier(640, MAX_FEATURES, 0.0, 0.8))
QUERY_PIXELS = TIERS[-1].pixels

VIEW_PIXELS = 640
VIEW_FEATURES = 350
"""Queries seldom send a weaker feature's partner, so more mostly add chance matches."""
VIEW_CROWDING = 0.1
TILTS = ((1.6, 1.0), (1.0, 1.6))
"""A view is also described as it would look from 50° to one side, and from 50° above."""
TILT_PIXELS = 320
TILT_FEATURES = 100
"""From each tilt. With VIEW_FEATURES, these set the index's memory."""

HIGH_DETAIL_AREA = 2_000_000
"""Pixels. SIFT needs about 240 bytes of memory for each."""
HIGH_DETAIL_SIDE = 4096
HIGH_DETAIL_CROWDING = 0.5
PIXELS_PER_FEATURE = 160
"""At high detail. Fewer finds smaller targets, and takes more of the index."""
PANORAMA_ASPECT = 2.0
"""A view this many times as long as it is wide gets high detail without being asked."""


def query_features(photo: Photo) -> Iterator[Features]:
    """A query's features in tiers, none empty, each extracted only when it is asked for."""
    sent = np.empty((0, 4), np.float32)
    seen = 0
    for tier in TIERS:
        if (longest := min(tier.pixels, max(photo.pixels.shape))) != seen:
            detection, seen = detect(shrink(photo.pixels, longest)), longest
            merits = without_twins(detection, promise(detection))
        order = best_first(detection, merits + tier.centring * centrality(detection), tier.crowding)
        order = order[: tier.end + len(sent)]
        order = order[~repeats(detection.features.keypoints[order], sent)][: tier.end - len(sent)]
        if len(order):
            features = detection.features[order]
            sent = np.vstack([sent, features.keypoints])
            yield features


def view_pixels(size: Size, detail: Detail) -> int:
    """The longer side that a view of this size is stored at."""
    if not _is_detailed(size, detail):
        return min(max(size), VIEW_PIXELS)
    return min(max(size), HIGH_DETAIL_SIDE, math.isqrt(HIGH_DETAIL_AREA * max(size) // min(size)))


def view_features(photo: Photo, detail: Detail) -> Features:
    """The features that the catalog keeps of a view: its own, and then those of its tilts."""
    pixels = shrink(photo.pixels, view_pixels(photo.size, detail))
    detection = detect(pixels)
    if _is_detailed(photo.size, detail):
        own = _most_promising(detection, max(VIEW_FEATURES, pixels.size // PIXELS_PER_FEATURE))
    else:
        own = _strongest(detection, VIEW_FEATURES)
    return Features.join([own, *(_tilted_features(pixels, squeeze) for squeeze in TILTS)])


def _is_detailed(size: Size, detail: Detail) -> bool:
    return detail == "high" or max(size) >= PANORAMA_ASPECT * min(size)


def _strongest(detection: Detection, count: int) -> Features:
    return detection.features[best_first(detection, strength(detection), VIEW_CROWDING)[:count]]


def _most_promising(detection: Detection, count: int) -> Features:
    """Keeps the fine features that a small target is made of, and drops the uninformative."""
    order = best_first(detection, promise(detection), HIGH_DETAIL_CROWDING)
    return detection.features[order[:count]]


def _tilted_features(pixels: Array, squeeze: tuple[float, float]) -> Features:
    """Features of a squeezed copy, with their keypoints carried back to the view."""
    detection = detect(shrink(pixels, TILT_PIXELS, squeeze))
    features = _strongest(detection, TILT_FEATURES)
    wider, higher = np.divide(pixels.shape[::-1], max(pixels.shape)) / detection.extent
    x, y, size, angle = features.keypoints.T
    # The angle is that of a gradient, which flattens along the direction that is stretched.
    angle = np.arctan2(np.sin(angle) / higher, np.cos(angle) / wider) % (2 * np.pi)
    keypoints = np.column_stack([x * wider, y * higher, size * np.sqrt(wider * higher), angle])
    return replace(features, keypoints=keypoints.astype(np.float32))
