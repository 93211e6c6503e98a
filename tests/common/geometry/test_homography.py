import numpy as np
import pytest

from bestfirst_common.geometry import homography
from tests.common.geometry.scenes import SLANTED, mapped


def fitted(points, precision=1e6):
    system = np.empty((8, 9))
    homography.start_fit(system)
    for source, target in zip(points, mapped(SLANTED, points), strict=True):
        homography.add_point(system, complex(*source), complex(*target), precision)
    homography.solve(system)
    return system


def test_many_points_overrule_the_prior():
    fit = fitted(np.random.default_rng(0).random((50, 2)))
    assert fit[:, 8] == pytest.approx(SLANTED.ravel()[:8], abs=1e-3)


def test_points_on_one_spot_give_a_fit_that_is_sure_only_there():
    fit = fitted(np.full((9, 2), 0.2))
    near, far = (homography.transfer(fit, point)[0] for point in (0.2 + 0.2j, 0.9 + 0.9j))
    assert near == pytest.approx(complex(*mapped(SLANTED, [[0.2, 0.2]])[0]), abs=1e-3)
    assert homography.fit_variance(fit, 0.2 + 0.2j, near) < 1e-6
    assert homography.fit_variance(fit, 0.9 + 0.9j, far) > 1e-2
