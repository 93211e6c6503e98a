"""The vote counts of Valle, Picard and Cord: brute, and after each consistency check.

They rank images. An object gets the count of its best view, against one photo of the query.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bestfirst_common.geometry.affine_ransac import count_affine_inliers
from bestfirst_common.geometry.rotation_histogram import histogram_peaks
from bestfirst_common.index.matches import Matches
from bestfirst_common.scoring.object_scores import ObjectScores
from bestfirst_proto.arrays import Floats, Ints

RANSAC_IMAGES = 300
"""Only the images with most votes are fitted, which bounds the time in a large catalog."""


@dataclass(frozen=True)
class Votes:
    """m votes for k images, ordered by image. A feature votes once for an image."""

    images: Ints
    tracks: Ints
    distances: Floats
    in_query: Floats
    """(m, 4) keypoints."""
    in_view: Floats
    objects: Ints
    """(k,): each image's object."""
    counts: Ints
    """(k,): its votes."""

    @classmethod
    def of(cls, matches: Matches) -> Self:
        pairs, features = matches.pairs, matches.features
        photos = features.photos[pairs["feature"]]
        image_keys = (pairs["object"].astype(np.int64) << 8 | pairs["view"]) << 8 | photos
        # A feature's rows are in order of distance, so its nearest in each image is kept.
        _, rows = np.unique(image_keys * len(features) + pairs["feature"], return_index=True)
        keys, images, counts = np.unique(image_keys[rows], return_inverse=True, return_counts=True)
        votes = pairs.take(rows)
        keypoints = features.keypoints[votes["feature"]], votes["keypoint"]
        return cls(images, votes["track"], votes["distance"], *keypoints, keys >> 16, counts)

    def ranked_by(self, scores: Ints) -> ObjectScores:
        """Each object's best image. Those that score 0 drop out; equals stay in order of votes."""
        order = np.lexsort((-self.counts, -scores))[: np.count_nonzero(scores)]
        best = order[np.sort(np.unique(self.objects[order], return_index=True)[1])]
        return ObjectScores(self.objects[best], scores[best].astype(float))


def brute_vote(matches: Matches) -> ObjectScores:
    votes = Votes.of(matches)
    return votes.ranked_by(votes.counts)


def rotation_vote(matches: Matches) -> ObjectScores:
    votes = Votes.of(matches)
    rotations = votes.in_query[:, 3] - votes.in_view[:, 3]
    return votes.ranked_by(histogram_peaks(votes.images, rotations))


def ransac_vote(matches: Matches) -> ObjectScores:
    votes = Votes.of(matches)
    ends, inliers = np.cumsum(votes.counts), np.zeros_like(votes.counts)
    for image in np.argsort(-votes.counts, kind="stable")[:RANSAC_IMAGES]:
        rows = np.arange(ends[image] - votes.counts[image], ends[image])
        # Many features on one keypoint would agree on any transform that passes near them.
        rows = rows[np.argsort(votes.distances[rows], kind="stable")]
        rows = rows[np.unique(votes.tracks[rows], return_index=True)[1]]
        inliers[image] = count_affine_inliers(votes.in_view[rows, :2], votes.in_query[rows, :2])
    return votes.ranked_by(inliers)
