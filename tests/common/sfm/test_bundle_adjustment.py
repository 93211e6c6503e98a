import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from bestfirst_common.geometry.helmert import fit_helmert
from bestfirst_common.sfm.bundle_adjustment import adjust
from bestfirst_common.sfm.cameras import PIXEL, Cameras, Observations, triangulate

VIEWS, POINTS = 5, 150


@pytest.fixture
def scene():
    """True cameras and points, and their observations with noise and some gross errors."""
    rng = np.random.default_rng(0)
    rotations = Rotation.from_rotvec(rng.uniform(-0.5, 0.5, (VIEWS, 3))).as_matrix()
    cameras = Cameras(rotations, rng.normal([0, 0, 4], 0.3, (VIEWS, 3)), np.full(VIEWS, 1.1))
    points = rng.uniform(-1, 1, (POINTS, 3))
    tracks, views = np.divmod(np.arange(POINTS * VIEWS), VIEWS)
    local = cameras.in_frame(views, points[tracks])
    xy = 1.1 * local[:, :2] / local[:, 2:] + rng.normal(0, 0.2 * PIXEL, (len(local), 2))
    xy[::23] += 15 * PIXEL
    return rng, cameras, points, Observations(tracks, views, xy)


def test_triangulation_leaves_out_a_wrong_observation(scene):
    _, cameras, points, seen = scene
    assert triangulate(cameras, seen, POINTS)[0] == pytest.approx(points, abs=0.015)


def test_rays_from_one_place_give_no_point():
    seen = Observations(np.array([0, 0]), np.array([0, 1]), np.full((2, 2), 0.1))
    assert np.isnan(triangulate(Cameras.at_origin(np.ones(2)), seen, 1)[0]).all()


@pytest.mark.parametrize(("focal", "lens"), [(1.1, -1), (1.0, 0)])
def test_shaken_cameras_and_points_come_back(scene, focal, lens):
    rng, cameras, points, seen = scene
    shaken = Cameras(
        Rotation.from_rotvec(rng.normal(0, 0.01, (VIEWS, 3))).as_matrix() @ cameras.rotations,
        cameras.translations * (1, 1, focal / 1.1) + rng.normal(0, 0.02, (VIEWS, 3)),
        np.full(VIEWS, focal),
    )
    found, placed = adjust(shaken, rng.normal(points, 0.01), seen, np.full(VIEWS, lens))
    assert found.focals == pytest.approx(cameras.focals, rel=0.01)
    assert np.median(found.errors(seen, placed)) < 0.25 * PIXEL
    assert fit_helmert(placed, points)(found.centres) == pytest.approx(cameras.centres, abs=0.04)
