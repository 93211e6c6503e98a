"""Finds the photos that show the same building, for changes of light that we cannot render."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from bestfirst_common.features.sift import Extraction
from bestfirst_common.sfm.matching import two_nearest
from bestfirst_proto.arrays import Floats
from bestfirst_proto.codec import root_sift

SKETCH_FEATURES = 250
"""Every photo is compared with every other on this many features."""
CANDIDATES = 8
"""How many of a photo's most similar ones are checked in full."""
CHECKED_FEATURES = 1500
LEAST_INLIERS = 18
RATIO = 0.85


@dataclass(frozen=True)
class PhotoPair:
    """Two photos of one plane, in units of their longer sides."""

    query: int
    view: int
    view_from_query: Floats


def find_pairs(extractions: Sequence[Extraction]) -> Iterator[PhotoPair]:
    photos = [_strongest(extraction) for extraction in extractions]
    for first, second in _similar_pairs([vectors[:SKETCH_FEATURES] for _, vectors in photos]):
        homography = _homography(*photos[first], *photos[second])
        if homography is not None:
            yield PhotoPair(first, second, homography)
            yield PhotoPair(second, first, np.linalg.inv(homography))


def _strongest(extraction: Extraction) -> tuple[Floats, Floats]:
    features = extraction.features[:CHECKED_FEATURES]
    return features.keypoints, root_sift(features.descriptors) / 255


def _similar_pairs(sketches: Sequence[Floats]) -> list[tuple[int, int]]:
    """Each feature votes for the photo that holds its nearest neighbour."""
    owners = np.repeat(np.arange(len(sketches)), [len(sketch) for sketch in sketches])
    pool = np.concatenate(sketches)
    votes = np.zeros((len(sketches), len(sketches)))
    for photo, sketch in enumerate(sketches):
        similarity = sketch @ pool.T
        similarity[:, owners == photo] = 0
        np.add.at(votes[photo], owners[np.unique(similarity.argmax(axis=1))], 1)
    best = np.argsort(-(votes + votes.T), axis=1)[:, :CANDIDATES].tolist()
    return sorted({(min(a, b), max(a, b)) for a, row in enumerate(best) for b in row if a != b})


def _homography(
    query: Floats, query_vectors: Floats, view: Floats, view_vectors: Floats
) -> Floats | None:
    squares = np.maximum(2 - 2 * query_vectors @ view_vectors.T, 0)
    nearest, least, next_least = two_nearest(squares)
    rows = np.flatnonzero((least <= squares.min(axis=0)[nearest]) & (least < RATIO**2 * next_least))
    partners = nearest[rows]
    upright = np.cos(query[rows, 3] - view[partners, 3]) > 0.85
    if upright.sum() < LEAST_INLIERS:
        return None
    sources, targets = query[rows[upright], :2], view[partners[upright], :2]
    homography, inliers = cv2.findHomography(sources * 640, targets * 640, cv2.RANSAC, 4.0)
    if homography is None or inliers.sum() < LEAST_INLIERS:
        return None
    scale = np.diag([640.0, 640.0, 1.0])
    return np.asarray(np.linalg.inv(scale) @ homography @ scale, np.float64)
