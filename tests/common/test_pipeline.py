from dataclasses import replace

import pytest

from bestfirst_common.methods.auto import AUTO
from bestfirst_common.pipeline import Geometry, Matched, Scorer
from bestfirst_proto.features import Received
from tests.common.geometry.scenes import SQUARE, index_of, ranking_of, seen, view


def result_of(index, query, options, ends):
    geometry, scorer = Geometry(options), Scorer(options)
    for start, end in zip((0, *ends), ends, strict=False):
        matches = AUTO.match(index, query[start:end], options)
        scored = scorer(geometry(Matched(matches, 0, last=end == ends[-1])))
        if scored.verdict != "searching":
            return scored
    raise AssertionError("The last batch gave no verdict.")


@pytest.mark.parametrize("ends", [(1200,), (16, 248, 1200), (5, 40, 41, 1200, 1200)])
@pytest.mark.parametrize("change", [{}, {"early_stop": False}, {"find_all": True}])
def test_more_features_never_lose_a_verdict_however_they_are_batched(change, ends):
    index = index_of(view(0), view(1))
    query = Received.join([seen(view(0)[:6]), view(99, 1192)])
    assert not ranking_of(index, query).detections
    at_first = ranking_of(index, query[:16], final=False)
    scored = result_of(index, query, replace(SQUARE, **change), ends)
    assert (scored.verdict, scored.ranking.scores) == ("match", at_first.scores)
