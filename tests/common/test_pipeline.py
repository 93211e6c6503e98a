from dataclasses import replace

import pytest

from bestfirst_common.methods import auto
from bestfirst_proto.features import Received
from tests.common.geometry.scenes import SQUARE, index_of, ranking_of, seen, shuffled, view


@pytest.mark.parametrize("ends", [(), (16, 248), (5, 40, 41, 1200)])
@pytest.mark.parametrize("change", [{}, {"early_stop": False}, {"find_all": True}])
def test_more_features_never_lose_a_verdict_however_they_are_batched(change, ends):
    index = index_of(view(0), view(1))
    query = Received.join([seen(view(0)[:16]), view(99, 1184)])
    at_first = ranking_of(index, query[:16], final=False)
    ranking = ranking_of(index, query, replace(SQUARE, **change), ends=ends)
    assert (ranking.verdict, ranking.scores) == ("match", at_first.scores)


def test_geometry_fits_only_at_checkpoints_however_small_the_batches(monkeypatch):
    fitted, gather = [], auto.gather_evidence

    def counted(matches, *rest):
        fitted.append(len(matches.features))
        return gather(matches, *rest)

    monkeypatch.setattr(auto, "gather_evidence", counted)
    ranking_of(index_of(view(0)), view(99, 100), ends=range(1, 100))
    assert fitted == [16, 32, 64, 100]


def test_between_checkpoints_the_scores_grow_with_each_inlier():
    index, options = index_of(view(0), view(1)), replace(SQUARE, early_stop=False)
    query = seen(shuffled(view(0)))
    scores = [ranking_of(index, query[:n], options, False, (32,)).scores[0] for n in (32, 40, 48)]
    assert scores[0] < scores[1] < scores[2]
