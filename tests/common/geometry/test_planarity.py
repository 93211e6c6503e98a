import numpy as np
from scipy.spatial.transform import Rotation

from bestfirst_common.geometry.planarity import FLAT, SOLID, UNKNOWN, shape_of


def sheet(count):
    return np.random.default_rng(0).uniform(-1, 1, (count, 3)) * (1, 1, 0.005)


def tilted(points):
    return 3 * Rotation.from_rotvec([0.4, 0.7, 0.1]).apply(points) + 5


def test_a_plane_with_some_wrong_depths_is_flat():
    points = sheet(40)
    points[:3, 2] = -2, 1, 3
    assert shape_of(tilted(points)) == FLAT


def test_a_corner_is_solid():
    points = sheet(40)
    points[:, 2] = np.abs(points[:, 0])
    assert shape_of(tilted(points)) == SOLID


def test_a_few_points_say_nothing_however_often_they_are_repeated():
    assert shape_of(np.tile(sheet(10), (5, 1))) == UNKNOWN
    assert shape_of(np.random.default_rng(0).normal(size=(6, 3))) == UNKNOWN
    assert shape_of(np.empty((0, 3))) == UNKNOWN
