import numpy as np
import pytest

from bestfirst_common.index.matches import MATCH, Matches
from bestfirst_common.methods.wu_li_flierl import reranked_in_3d, visual_score
from bestfirst_proto.features import Received


def matches_of(positions, **columns):
    pairs = np.zeros(len(columns["feature"]), MATCH)
    for name, values in columns.items():
        pairs[name] = values
    nothing = np.zeros((len(positions), 0))
    return Matches(Received(nothing, positions, nothing, nothing, nothing), pairs, 4, 100)


def test_tf_idf_on_a_case_worked_by_hand():
    # Of four objects, two have the first feature's word (object 1 twice), and one the second's.
    matches = matches_of(
        np.zeros((2, 3)), feature=[0, 0, 0, 1], object=[1, 1, 2, 2], norm=[2, 2, 4, 4]
    )
    ranked = visual_score(matches)
    assert ranked.objects.tolist() == [2, 1]
    assert ranked.scores == pytest.approx([(np.log(2) ** 2 + np.log(4) ** 2) / 4, np.log(2) ** 2])


def test_helmert_inliers_overturn_the_visual_ranking():
    rng = np.random.default_rng(0)
    query = rng.normal(size=(20, 3))
    catalog = np.vstack([rng.normal(size=(12, 3)), 2 * query[12:] + 1])
    rows = np.arange(20)
    matches = matches_of(
        query, feature=rows, track=rows, object=[1] * 12 + [2] * 8, norm=1, position=catalog
    )
    assert visual_score(matches).objects.tolist() == [1, 2]
    ranked = reranked_in_3d(matches)
    assert ranked.objects.tolist() == [2, 1]
    assert int(ranked.scores[0]) == 8
