"""SIFT features of a query photo or a catalog view, best first."""

from collections.abc import Iterator
from typing import Literal

import cv2
import numpy as np

from bestfirst_common.vision.order import centrality, merit
from bestfirst_common.vision.photo import Photo
from bestfirst_proto.arrays import Array, Floats
from bestfirst_proto.features import Features
from bestfirst_proto.options import Size

Detail = Literal["normal", "high"]

EXTRACTOR_VERSION = 1
QUERY_PIXELS = 640
FIRST_TIER_PIXELS = 320
FIRST_TIER_FEATURES = 120
CONTRAST_THRESHOLD = 0.02
VIEW_PIXELS = {"normal": 640, "high": 2048}
VIEW_FEATURES = {"normal": 500, "high": 8000}
PANORAMA_ASPECT = 2.0


def view_pixels(size: Size, detail: Detail) -> int:
    """The longer side that a view of this size is stored at."""
    return min(max(size), VIEW_PIXELS[_detail_for(size, detail)])


def view_features(photo: Photo, detail: Detail) -> Features:
    """The features that the catalog keeps of a view."""
    features, merits = _extract(photo.pixels, view_pixels(photo.size, detail))
    order = np.argsort(-merits, kind="stable")
    return features[order[: VIEW_FEATURES[_detail_for(photo.size, detail)]]]


def query_features(photo: Photo) -> Iterator[Features]:
    """A query's features in tiers, each extracted only when it is asked for."""
    extent = np.array(photo.size) / max(photo.size)
    for longest, rows in (
        (FIRST_TIER_PIXELS, slice(FIRST_TIER_FEATURES)),
        (QUERY_PIXELS, slice(None)),
    ):
        features, merits = _extract(photo.pixels, longest)
        order = np.argsort(-merits * centrality(features.keypoints, extent), kind="stable")
        if len(order):
            yield features[order[rows]]


def _detail_for(size: Size, detail: Detail) -> Detail:
    return "high" if max(size) >= PANORAMA_ASPECT * min(size) else detail


def _extract(pixels: Array, longest: int) -> tuple[Features, Floats]:
    scale = longest / max(pixels.shape)
    if scale < 1:
        size = [max(1, round(side * scale)) for side in pixels.shape[::-1]]
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    found, descriptors = cv2.SIFT.create(contrastThreshold=CONTRAST_THRESHOLD).detectAndCompute(
        pixels, None
    )
    rows = np.array([(*k.pt, k.size, k.angle, k.response) for k in found], np.float32)
    rows = rows.reshape(-1, 5)
    keypoints = rows[:, :4].copy()
    keypoints[:, :2] += 0.25
    keypoints[:, :3] /= max(pixels.shape)
    keypoints[:, 3] *= np.pi / 180
    bytes_ = descriptors.astype(np.uint8) if found else np.empty((0, 128), np.uint8)
    return Features.of_one_photo(keypoints, bytes_), merit(keypoints, rows[:, 4])
