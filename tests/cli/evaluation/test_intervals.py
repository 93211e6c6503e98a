import pytest

from bestfirst_cli.evaluation.figures import Share


def test_no_success_has_the_closed_form_bound():
    assert Share(0, 300).interval == pytest.approx((0, 1 - 0.025 ** (1 / 300)))
    assert Share(300, 300).interval == pytest.approx((0.025 ** (1 / 300), 1))


def test_one_of_two():
    # P(at least 1 of 2) = 1 − (1 − p)² is 2.5% at the lower end.
    low = 1 - 0.975**0.5
    assert Share.of([True, False]).interval == pytest.approx((low, 1 - low))
    assert str(Share(1, 2)) == "1/2 = 50.0% (1.3–98.7)"


def test_no_trials_allow_anything():
    assert Share(0, 0).interval == (0, 1)
