"""The equations of Wu, Li and Flierl against cases worked by hand."""

import numpy as np
import pytest

from bestfirst_common.index.matches import MATCH, Matches, between
from bestfirst_common.methods import wu_li_flierl
from bestfirst_common.methods.method import ObjectScores
from bestfirst_common.methods.wu_li_flierl import (
    LEAST_MAD,
    GateKeeper,
    Gates,
    Passed,
    Training,
    embedded_score,
    estimate_gates,
    reranked_in_3d,
    visual_score,
    within_gates,
)
from bestfirst_proto.features import Received

TRAINING = Training(length=4, least_matches=2, precision=0.5)


def gates_of(*matches):
    features, objects, errors = map(np.array, zip(*matches, strict=True))
    return estimate_gates(features, objects, errors.astype(float), TRAINING)


def test_algorithm_1_on_a_case_worked_by_hand():
    gates = gates_of(
        # Object 7 has d = 1, 2, 5 and 9, with median 3.5. They deviate by 2.5, 1.5, 1.5 and 5.5,
        # with median 2. Axis by axis, the errors have medians 0.5, 1 and 0.
        (0, 7, [1, 0, 0]),
        (1, 7, [0, 2, 0]),
        (2, 7, [3, 4, 0]),
        (3, 7, [0, 0, 9]),
        (4, 7, [50, 50, 50]),  # after the training sequence
        # Object 3 has just J matches with a position.
        (0, 3, [1, 1, 1]),
        (1, 3, [1, 1, 1]),
        (2, 3, [np.nan] * 3),
    )
    assert gates.objects.tolist() == [7]
    assert gates.medians.tolist() == [[0.5, 1, 0]]
    assert gates.thresholds == pytest.approx([0.5 / (1.4826 * 2)])


def test_a_zero_mad_gives_a_finite_threshold():
    gates = gates_of(*[(feature, 1, [1, 2, 2]) for feature in range(3)])
    assert gates.thresholds == pytest.approx([0.5 / LEAST_MAD])


def test_no_position_gives_no_gate():
    assert gates_of((0, 1, [np.nan] * 3)).objects.tolist() == []


def test_a_planted_shift_is_recovered_despite_noise_and_outliers():
    rng = np.random.default_rng(0)
    errors = rng.normal([0.3, -0.2, 0.1], 0.02, (60, 3))
    errors[::4] = rng.normal(size=(15, 3))
    gates = estimate_gates(np.arange(60), np.zeros(60, int), errors, Training())
    assert gates.medians[0] == pytest.approx([0.3, -0.2, 0.1], abs=0.02)


def test_equations_8_and_11_on_a_case_worked_by_hand():
    gates = Gates(np.array([1, 2]), np.array([[1.0, 0, 0], [0, 0, 0]]), np.array([0.5, 1]))
    matches = [
        # Both pass, so L = 2, and each gets log2(8 / 2) = 2.
        (0, 1, [1, 0.5, 0]),
        (0, 2, [0, 0, 1]),
        # Object 2 is outside its gate and object 5 has none, so L = 1. Object 1 gets 3, once.
        (1, 1, [1, 0, 0]),
        (1, 1, [1.1, 0, 0]),
        (1, 2, [1, 1, 0]),
        (1, 5, [0, 0, 0]),
        # The same distance from the origin as object 1's median, but another way: nothing.
        (2, 1, [-1, 0, 0]),
        # With no position there is nothing to fail. L = 4, and each gets 1.
        *((3, key, [np.nan] * 3) for key in (2, 5, 6, 7)),
    ]
    features, objects, errors = map(np.array, zip(*matches, strict=True))
    passes = within_gates(objects, errors, gates)
    ranked = embedded_score(ObjectScores(), Passed(features[passes], objects[passes], 8))
    assert ranked.objects.tolist() == [1, 2, 5, 6, 7]
    assert ranked.scores.tolist() == [5, 3, 1, 1, 1]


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


def test_algorithm_1_runs_once_and_batches_add_up_to_the_whole(monkeypatch):
    rng, calls = np.random.default_rng(0), []
    query, features = rng.normal(size=(40, 3)), np.repeat(np.arange(40), 2)
    catalog = query[features] + rng.normal(0, [[0.05], [2]] * 40, (80, 3))
    matches = matches_of(query, feature=features, object=[1, 2] * 40, position=catalog)
    whole = embedded_score(ObjectScores(), GateKeeper(Training())(matches, True))

    monkeypatch.setattr(
        wu_li_flierl, "estimate_gates", lambda *given: calls.append(1) or estimate_gates(*given)
    )
    keeper, running = GateKeeper(Training()), ObjectScores()
    for start in range(0, 40, 5):
        running = embedded_score(running, keeper(between(matches, start, start + 5), start == 35))
    assert len(calls) == 1
    assert (running.objects[0], running.scores.tolist()) == (1, whole.scores.tolist())
