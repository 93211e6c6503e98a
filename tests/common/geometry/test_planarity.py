import numpy as np
from scipy.spatial.transform import Rotation

from bestfirst_common.geometry.planarity import FLAT, SOLID, UNKNOWN, seen_shape, shape_of
from bestfirst_common.index.matches import MATCH
from bestfirst_proto.features import Located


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


def seen(points, parallax=0.0, *, is_solid=False):
    """A query's shape. In the catalog's view, depth shifts its points by `parallax`."""
    count, xy = len(points), 0.5 + 0.3 * points[:, :2]
    keypoints = np.column_stack([xy, np.full((count, 2), 0.01)])
    matched = np.zeros(count, MATCH)
    matched["feature"], matched["extent"] = range(count), 1
    matched["keypoint"][:, :2] = xy + parallax * points[:, 2:]
    features = Located(keypoints, tilted(points), np.zeros(count, np.uint8))
    return seen_shape(matched, features, is_solid=is_solid)


def test_depths_that_the_catalog_does_not_confirm_are_not_solid():
    points = sheet(40)
    points[:, 2] = np.abs(points[:, 0])
    assert (seen(points), seen(points, 0.1), seen(points, is_solid=True)) == (UNKNOWN, SOLID, SOLID)


def test_scattered_wrong_depths_are_not_solid():
    points = sheet(100)
    points[:14, 2] = 0.2 * 2.1 ** (np.arange(14) % 4)
    assert shape_of(points) == SOLID
    assert seen(points, is_solid=True) == UNKNOWN


def test_the_floor_around_an_object_is_not_its_shape():
    wide = sheet(80) * (1.3, 1.3, 1)
    assert seen(wide) == FLAT
    assert seen(wide[np.abs(wide).max(axis=1) > 0.9]) == UNKNOWN
