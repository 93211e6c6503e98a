import numpy as np
import pytest

from bestfirst_common.geometry.evidence import CANDIDATE, _place
from tests.common.geometry.scenes import CORNERS, SLANTED, mapped, similarity


def place(transform, inlier=0.1 + 0.1j):
    candidates = np.zeros(1, CANDIDATE)
    candidates["query_from_view"], candidates["view_extent"] = transform, 1
    _place(candidates[0], inlier, np.ones(2))
    return candidates["query_from_view"][0], candidates["off_centre"][0]


def test_an_ordinary_fit_is_kept():
    transform, off_centre = place(SLANTED)
    assert transform == pytest.approx(SLANTED)
    assert off_centre == 0


def test_a_corner_beyond_the_horizon_comes_back_and_the_inliers_stay():
    steep = np.array([[1, 0, 0], [0, 1, 0], [-1.5, 0, 1.0]])
    transform, _ = place(steep)
    assert (np.c_[CORNERS, np.ones(4)] @ transform[2] > 0).all()
    nearby = [[0.1, 0.1], [0.11, 0.09]]
    assert mapped(transform, nearby) == pytest.approx(mapped(steep, nearby), abs=1e-3)


def test_off_centre_is_the_distance_between_the_centres():
    assert place(similarity(0.2, centre=(0.8, 0.9)))[1] == pytest.approx(0.5)
