import numpy as np
import pytest

from bestfirst_common.methods.wu_li_flierl import LEAST_MAD, Training, estimate_gates

TRAINING = Training(length=4, least_matches=2, precision=0.5)


def gates_of(*matches):
    features, objects, errors = map(np.array, zip(*matches, strict=True))
    return estimate_gates(features, objects, errors.astype(float), TRAINING)


def test_a_case_worked_by_hand():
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
