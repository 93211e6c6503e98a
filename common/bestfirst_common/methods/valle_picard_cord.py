"""The four methods that Valle, Picard and Cord compare. See docs/internals/methods.md.

They rank images. An object gets the count of its best view, against one photo of the query.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from bestfirst_common.index.matches import Index, Matches
from bestfirst_common.index.pairwise import Filed, match_each_view
from bestfirst_common.methods.method import ObjectScores
from bestfirst_common.methods.published import ranked_at_checkpoints
from bestfirst_proto.arrays import Floats, Ints
from bestfirst_proto.features import Received
from bestfirst_proto.options import Options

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


BINS = 12
"""Narrower bins keep out more chance matches, and split the right ones under perspective."""


def histogram_peaks(images: Ints, rotations: Floats) -> Ints:
    """For each image, numbered from 0, how many of its matches lie in the fullest bin."""
    # A bin is centred on no rotation, or an edge would cut every upright photo's peak in two.
    bins = np.rint(rotations * (BINS / (2 * np.pi))).astype(np.intp) % BINS
    size = (images.max(initial=-1) + 1) * BINS
    peaks: Ints = np.bincount(images * BINS + bins, minlength=size).reshape(-1, BINS).max(axis=1)
    return peaks


LEAST_MATCHES = 7
"""The paper's minimum. Three would determine a transform, but an unstable one."""
TOLERANCE = 0.02
"""Of the query photo's longer side. More allows for depth, and lets in chance matches."""
TRIES = 1000
"""Samples for each image: time against finding a small share of inliers."""


def count_affine_inliers(in_view: Floats, in_query: Floats) -> int:
    """How many of the (m, 2) point pairs the best transform explains."""
    if len(in_view) < LEAST_MATCHES:
        return 0
    # OpenCV seeds this RANSAC alike at every call, so the count is repeatable.
    _, inliers = cv2.estimateAffine2D(
        np.ascontiguousarray(in_view),
        np.ascontiguousarray(in_query),
        ransacReprojThreshold=TOLERANCE,
        maxIters=TRIES,
        refineIters=0,
    )
    return int(np.count_nonzero(inliers))


NEIGHBOURS = 4
"""The tracks that a feature votes for. More reach fainter matches, and drown them in chance."""


def match_nearest(index: Index, features: Received, options: Options) -> Matches:
    return index.nearest(features, NEIGHBOURS, options.tag)


def match_pairwise(index: Filed, features: Received, options: Options) -> Matches:
    return match_each_view(index, features, options.tag)


VOTE = ranked_at_checkpoints(match_nearest, brute_vote)
ROTATION = ranked_at_checkpoints(match_nearest, rotation_vote)
RANSAC = ranked_at_checkpoints(match_nearest, ransac_vote)
PAIRWISE = ranked_at_checkpoints(match_pairwise, brute_vote, streams=False)
