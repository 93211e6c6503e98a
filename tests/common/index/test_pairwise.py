from dataclasses import replace

import numpy as np

from bestfirst_common.index.pairwise import match_each_view
from bestfirst_common.index.tree_index import TreeIndex
from bestfirst_proto.codec import AXES
from tests.common.index.planted import listed, model_of, query_of, random_entries


def along_one_axis(*values):
    return np.outer(values, np.eye(AXES)[0])


def test_the_ratio_is_taken_within_each_view():
    # From 0: object 1 has 7/10, object 2 has 8/10. From 30: 20/23 and 20/22.
    entries = [(1, model_of(along_one_axis(7, 10)), ()), (2, model_of(along_one_axis(8, 10)), ())]
    found = match_each_view(TreeIndex.exhaustive(entries), query_of(along_one_axis(0, 30)), None)
    assert listed(found) == [(0, 1, 0, 7)]


def test_a_track_is_tested_in_each_view_that_sees_it():
    # Track 0 is 10 away. Its rival is 11 away in view 0, 50 in view 1, and absent from view 2.
    model = replace(
        model_of(along_one_axis(10, 11, 50)),
        tracks=np.array([0, 0, 0, 1, 2], np.int32),
        views=np.array([0, 1, 2, 0, 1], np.uint8),
        keypoints=np.full((5, 4), 0.5, np.float32),
        extents=np.ones((3, 2), np.float32),
    )
    index = TreeIndex.exhaustive([(1, model, ())])
    pairs = match_each_view(index, query_of(along_one_axis(0)), None).pairs
    assert pairs[["track", "view"]].tolist() == [(0, 1)]


def test_only_present_objects_with_the_tag_are_matched():
    model = random_entries(1)[0][1]
    index = TreeIndex.of([(1, model, ["a"]), (2, model, ["a"]), (3, model, [])]).without([1])
    found = match_each_view(index, query_of(model.vectors[:5], noise=1), "a")
    assert [row[:3] for row in listed(found)] == [(n, 2, n) for n in range(5)]
    assert found.object_count == 1
