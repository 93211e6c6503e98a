import numpy as np
import pytest

from bestfirst import QueryFeatures
from bestfirst_cli.evaluation.memory_catalog import Indexed
from bestfirst_common.methods.method import ObjectScores
from bestfirst_common.methods.published import ranked_at_checkpoints
from bestfirst_common.methods.wu_li_flierl import match_words
from bestfirst_common.pipeline import METHODS
from bestfirst_common.sfm.object_model import model_of
from tests.support.scenes import BOX, POSTER, view_of, views_of


@pytest.mark.parametrize(("order", "answer"), [([0, 1], "box"), ([1, 0], None)])
def test_the_ranking_is_the_methods_own_and_only_its_first_can_match(monkeypatch, order, answer):
    def rank(matches):
        assert not matches.pairs["witness"].any()
        return ObjectScores(np.array(order), np.array([2.0, 1.0]))

    monkeypatch.setitem(METHODS, "visual", ranked_at_checkpoints(match_words, rank))
    models = {"box": model_of(views_of(BOX, 20)), "poster": model_of(views_of(POSTER, 20))}
    features = QueryFeatures.of(view_of(BOX, 35).photo)
    outcome = Indexed.of(models).search(features, method="visual", max_bytes=2048)
    assert (outcome.ranked.objects, outcome.ranked.scores) == (order, [2, 1])
    assert outcome.answer == answer
