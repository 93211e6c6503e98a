from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from bestfirst_common.scoring.model import Model
from bestfirst_proto.features import Received
from tests.common.geometry.scenes import (
    CORNERS,
    SLANTED,
    SQUARE,
    index_of,
    mapped,
    ranking_of,
    seen,
    shuffled,
    similarity,
    view,
)

VIEWS = [view(seed) for seed in range(30)]
STRANGER = view(99)
WHOLE = replace(SQUARE, early_stop=False)


@pytest.fixture(scope="module")
def index():
    return index_of(*VIEWS)


def answers(ranking):
    return [detection.object for detection in ranking.detections]


@pytest.mark.parametrize("transform", [SLANTED, similarity(0.6, 2.5), similarity(0.25, -1.2)])
def test_a_planted_transform_is_recovered_among_outliers(index, transform):
    query = shuffled(seen(VIEWS[7][:40], transform), STRANGER[:80])
    ranking = ranking_of(index, query, replace(WHOLE, pairs=True))
    assert ranking.objects[0] == 7
    (detection,) = ranking.detections
    outline = mapped(detection.query_from_view, CORNERS)
    assert outline == pytest.approx(mapped(transform, CORNERS), abs=0.015)
    assert len(detection.pairs) >= 30
    in_query, in_view = np.split(detection.pairs, 2, axis=1)
    assert mapped(transform, in_view) == pytest.approx(in_query, abs=0.04)


@pytest.mark.parametrize("objects", [1, 2, 30])
def test_the_verdict_holds_in_a_catalog_of_any_size(objects):
    index = index_of(*VIEWS[:objects])
    assert answers(ranking_of(index, seen(VIEWS[0][:32]), final=False)) == [0]
    for count in (16, 120, 400):
        assert not ranking_of(index, STRANGER[:count]).detections


def test_the_right_descriptors_in_the_wrong_places_are_no_match(index):
    ranking = ranking_of(index, replace(seen(VIEWS[3][:120]), keypoints=STRANGER.keypoints[:120]))
    assert ranking.objects[0] == 3
    assert not ranking.detections


@pytest.mark.parametrize(
    "is_mark",
    [
        lambda x, y: (x < 0.35) & (y < 0.35),
        lambda x, y: y > 0.78,
        lambda x, y: (abs(x - 0.5) < 0.18) & (abs(y - 0.5) < 0.18),
        lambda x, y: (abs(x - 0.5) > 0.4) | (abs(y - 0.5) > 0.4),
    ],
    ids=["logo", "banner", "stamp", "frame"],
)
@pytest.mark.parametrize("objects", [1, 30])
def test_a_shared_mark_is_no_match(is_mark, objects):
    mark = VIEWS[0][is_mark(*VIEWS[0].keypoints.T[:2])]
    rest = STRANGER[~is_mark(*STRANGER.keypoints.T[:2])]
    query, index = seen(Received.join([mark, rest])), index_of(*VIEWS[:objects])
    for count in (16, 32, 120, 248, 400):
        ranking = ranking_of(index, query[:count], final=count == 400)
        assert ranking.objects[0] == 0
        assert not ranking.detections


def test_an_edition_that_differs_in_part_is_not_the_answer():
    index = index_of(Received.join([STRANGER[:100], VIEWS[0][100:]]), VIEWS[0])
    assert answers(ranking_of(index, seen(shuffled(VIEWS[0])))) == [1]


def test_of_several_objects_the_most_central_is_the_answer(index):
    places = {4: (0.16, 0.2), 5: (0.55, 0.5), 6: (0.84, 0.84)}
    components = [
        seen(VIEWS[key][:count], similarity(0.3, centre=places[key]))
        for key, count in ((4, 120), (5, 50), (6, 80))
    ]
    assert not ranking_of(index, components[0], final=False).detections
    assert answers(ranking_of(index, shuffled(*components))) == [5]
    ranking = ranking_of(index, shuffled(*components), replace(SQUARE, find_all=True))
    assert (ranking.objects[0], answers(ranking), ranking.ties) == (4, [5, 4, 6], ())


def test_an_object_beside_a_doubtful_central_one_is_no_answer(index):
    x, y = VIEWS[5].keypoints.T[:2]
    doubtful = seen(VIEWS[5][(abs(x - 0.5) > 0.4) | (abs(y - 0.5) > 0.4)], similarity(0.5))
    beside = seen(VIEWS[4][:120], similarity(0.25, centre=(0.13, 0.2)))
    # It is sure of what agrees away from the margins, and gives other good fits an even chance.
    trees = [["inner", 10, 1, ["llr", 10, 1, -9, 0], 9]]
    ranking = partial(
        ranking_of, model=Model.of({"trees": trees, "threshold": 0.9, "hopeless": {}})
    )
    assert answers(ranking(index, beside)) == [4]
    query = shuffled(doubtful, beside)
    assert answers(ranking(index, query)) == []
    assert answers(ranking(index, query, replace(SQUARE, find_all=True))) == [4]


def test_each_photo_has_its_own_fit_and_they_add_up(index):
    first, second = seen(VIEWS[2][:20]), seen(VIEWS[2][20:60], similarity(0.7, 1.0), photo=1)
    options = replace(WHOLE, sizes=SQUARE.sizes * 2)
    both, alone = (ranking_of(index, q, options) for q in (shuffled(first, second), second))
    assert both.scores[0] > 1.2 * alone.scores[0]
    assert both.detections[0].photo == 1


def test_a_long_ranking_starts_with_the_short_one(index):
    query = shuffled(seen(VIEWS[7][:20]), STRANGER[:100])
    short, long = (ranking_of(index, query, replace(SQUARE, top=top)) for top in (3, 1000))
    assert (long.objects[:3], long.scores[:3]) == (short.objects, short.scores)
    assert sorted(long.objects) == list(range(30))
    assert long.scores == sorted(long.scores, reverse=True)


def test_no_features_and_no_matches_rank_nothing(index):
    assert ranking_of(index, STRANGER[:0]).objects == []
    assert ranking_of(index, STRANGER, replace(SQUARE, tag="unused")).objects == []


@given(
    arrays(np.float32, (40, 4), elements=st.sampled_from([0, 2**-20, 2**-6, 0.5, 1])),
    st.sampled_from([(1, 1), (640, 480), (1, 1_000_000)]),
    st.booleans(),
)
def test_degenerate_keypoints_give_finite_results(keypoints, size, also_in_catalog):
    query = replace(VIEWS[0][:40], keypoints=keypoints)
    index = index_of(query if also_in_catalog else VIEWS[0], VIEWS[1])
    options = replace(SQUARE, sizes=(size,), pairs=True)
    ranking = ranking_of(index, query, options)
    assert np.isfinite([*ranking.scores, ranking.confidence]).all()
    for detection in ranking.detections:
        assert (np.c_[CORNERS, np.ones(4)] @ detection.query_from_view[2] > 0).all()
