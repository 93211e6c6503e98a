"""Each count of Valle, Picard and Cord against a case worked by hand."""

from dataclasses import replace

import numpy as np
import pytest

from bestfirst_common.index.matches import MATCH, Matches
from bestfirst_common.methods.valle_picard_cord import brute_vote, ransac_vote, rotation_vote
from bestfirst_proto.codec import AXES
from tests.common.index.planted import query_of

POINTS = np.array([[1, 1], [5, 2], [9, 1], [2, 6], [6, 5], [8, 8], [3, 9], [7, 3], [4, 4]]) / 10
SHEARED = POINTS @ [[0.6, 0.1], [0.2, 0.5]] + [0.1, 0.2]


def matches_of(features, objects, *, views=0, tracks=None, points=0, degrees=0, photos=0):
    """Query feature i lies at SHEARED[i] with angle 0."""
    query = query_of(np.zeros((len(SHEARED), AXES)))
    query.keypoints[:, :2], query.photos[:] = SHEARED, photos
    pairs = np.zeros(len(features), MATCH)
    pairs["feature"], pairs["object"], pairs["view"] = features, objects, views
    pairs["track"] = np.arange(len(pairs)) if tracks is None else tracks
    pairs["keypoint"][:, :2], pairs["keypoint"][:, 3] = points, np.radians(degrees)
    return Matches(query, pairs, 9, 900)


def listed(ranked):
    return list(zip(ranked.objects.tolist(), ranked.scores.tolist(), strict=True))


def test_a_feature_votes_once_for_an_image_and_an_object_gets_its_best_view():
    # Object 7 has four matches in one view, from two features. Object 3 has 3 votes and 1.
    matches = matches_of(
        features=[0, 0, 0, 0, 1, 1, 2, 3],
        objects=[7, 7, 7, 3, 7, 3, 3, 3],
        views=[0, 0, 0, 1, 0, 1, 1, 0],
    )
    assert listed(brute_vote(matches)) == [(3, 3), (7, 2)]


def test_rotation_counts_the_peak_across_the_full_rotation():
    # Object 1: 350°, 5° and 10° share the bin around 0°. Object 2 has more votes, 2 in a bin.
    matches = matches_of(
        range(9), [1] * 4 + [2] * 5, degrees=[350, 5, 10, 180, 85, 95, 150, 210, 300]
    )
    assert listed(rotation_vote(matches)) == [(1, 3), (2, 2)]


def test_equal_peaks_stay_in_order_of_votes():
    matches = matches_of(range(5), [1, 1, 2, 2, 2], degrees=[0, 0, 90, 90, 200])
    assert listed(rotation_vote(matches)) == [(2, 2), (1, 2)]


def test_two_photos_of_a_query_do_not_share_a_peak():
    matches = matches_of(range(5), 1, photos=[0, 0, 0, 1, 1, 1, 1, 1, 1])
    assert listed(rotation_vote(matches)) == [(1, 3)]


def test_ransac_counts_the_matches_of_an_affine_transform():
    points = np.vstack([POINTS[:7], [[0.1, 0.5], [0.9, 0.5]]])
    assert listed(ransac_vote(matches_of(range(9), 4, points=points))) == [(4, 7)]


@pytest.mark.parametrize(("count", "expected"), [(6, []), (7, [(4, 7)])])
def test_ransac_discards_an_image_with_under_seven_matches(count, expected):
    assert listed(ransac_vote(matches_of(range(count), 4, points=POINTS[:count]))) == expected


def test_ransac_counts_a_keypoint_once():
    tracks = [0, 1, 2, 3, 4, 5, 5, 5, 5]
    assert listed(ransac_vote(matches_of(range(9), 4, tracks=tracks, points=POINTS))) == []


def test_ransac_finds_no_transform_in_points_on_a_line():
    on_a_line = np.c_[np.arange(9), np.arange(9)] / 16
    assert listed(ransac_vote(matches_of(range(9), 4, points=on_a_line))) == []


@pytest.mark.parametrize("count", [brute_vote, rotation_vote, ransac_vote])
def test_no_features_rank_nothing(count):
    none = matches_of([], [])
    assert listed(count(replace(none, features=none.features[:0]))) == []
