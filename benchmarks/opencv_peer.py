"""The script that most people would write first: match every photo, and count RANSAC inliers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from benchmarks.set_photos import cached_for_peer, photos
from bestfirst_common.imaging.photo import read_photo
from bestfirst_proto.arrays import Floats

FEATURES, RATIO, LEAST_MATCHES, TOLERANCE_PIXELS = 1000, 0.75, 10, 5.0

Described = tuple[Floats, Floats]
"""A photo's points and their descriptors."""


@dataclass(frozen=True)
class Exhaustive:
    names: list[str]
    catalog: list[Described]

    @classmethod
    def of(cls, photo_set: str) -> Self:
        paths = photos(photo_set, "catalog")
        described = cached_for_peer(f"{photo_set}-opencv", describe, paths)
        return cls([path.parent.name for path in paths], described)

    def first(self, query: Described) -> str:
        return self.names[int(np.argmax([_inliers(query, view) for view in self.catalog]))]


def describe(path: Path) -> Described:
    found, descriptors = cv2.SIFT.create(FEATURES).detectAndCompute(read_photo(path).pixels, None)
    return np.float32([keypoint.pt for keypoint in found]), descriptors


def _inliers(query: Described, view: Described) -> int:
    nearest = cv2.BFMatcher().knnMatch(query[1], view[1], k=2)
    good = sorted((a for a, b in nearest if a.distance < RATIO * b.distance), key=_farthest_first)
    # Each point of the view keeps its best match, or a transform could fit many to that one.
    pairs = {match.trainIdx: match.queryIdx for match in good}
    if len(pairs) < LEAST_MATCHES:
        return 0
    points = view[0][list(pairs)], query[0][list(pairs.values())]
    return int(np.count_nonzero(cv2.findHomography(*points, cv2.RANSAC, TOLERANCE_PIXELS)[1]))


def _farthest_first(match: cv2.DMatch) -> float:
    return -match.distance
