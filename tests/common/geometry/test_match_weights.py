from dataclasses import replace

import numpy as np
import pytest

from bestfirst_common.geometry.match_weights import weigh_matches
from bestfirst_common.methods.auto import CALIBRATION
from bestfirst_proto.features import Received
from tests.common.geometry.scenes import SQUARE, index_of, seen, view


def votes(index, query):
    """Those of object 0."""
    matches = index.nearest(query, 16)
    weighed = weigh_matches(matches, SQUARE, CALIBRATION)
    return weighed.votes[weighed.objects[matches.pairs["object"].argmin()]]


def test_a_repeated_pattern_votes_less_than_as_many_different_features():
    picture = view(0)
    index = index_of(picture, view(1), view(2))
    assert votes(index, seen(picture[np.zeros(20, int)])) < votes(index, seen(picture[:20])) / 1.5


def test_features_that_many_objects_have_vote_less():
    picture, others = view(0), [view(seed) for seed in range(1, 20)]
    elsewhere = [replace(picture[:20], keypoints=other.keypoints[:20]) for other in others]
    sharing = [Received.join(components) for components in zip(elsewhere, others, strict=True)]
    query = seen(picture[:20])
    common, rare = (votes(index_of(picture, *rest), query) for rest in (sharing, others))
    assert common < rare / 1.5


def test_copies_of_a_picture_leave_its_votes_about_as_they_were():
    picture, other = view(0), view(1)
    query = seen(picture[:20])
    alone = votes(index_of(picture, other), query)
    assert votes(index_of(*[picture] * 20, other), query) == pytest.approx(alone, rel=0.3)


def test_the_same_matches_vote_less_for_a_very_large_object():
    matches = index_of(view(0), view(1)).nearest(seen(view(5)[:50]), 16)
    pairs = matches.pairs.copy()
    pairs["object_tracks"] = 25_000
    usual, large = (
        weigh_matches(m, SQUARE, CALIBRATION).votes.sum()
        for m in (matches, replace(matches, pairs=pairs))
    )
    assert large < usual / 5
