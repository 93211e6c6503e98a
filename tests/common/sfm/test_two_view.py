import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from bestfirst_common.sfm.cameras import PIXEL
from bestfirst_common.sfm.two_view import relative_pose

ROTATION = Rotation.from_rotvec([0.02, 0.15, 0.03])


def seen_twice(step, depth, seed=0):
    rng = np.random.default_rng(seed)
    points = rng.uniform(-1, 1, (200, 3)) * (1.2, 1, depth) + (0, 0, 4)
    first, second = (
        p[:, :2] / p[:, 2:] + rng.normal(0, 0.2 * PIXEL, (200, 2))
        for p in (points, ROTATION.apply(points) + step)
    )
    second[::10] = rng.uniform(-0.3, 0.3, (20, 2))
    return first, second


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("depth", [1, 0.2, 0])
def test_a_planted_pose_is_recovered_even_from_a_plane(depth, seed):
    pose = relative_pose(*seen_twice([-0.6, 0, 0], depth, seed), stated=True)
    assert np.degrees((Rotation.from_matrix(pose.rotation) * ROTATION.inv()).magnitude()) < 1
    assert pose.translation == pytest.approx([-1, 0, 0], abs=0.1)


def test_a_camera_that_only_turned_has_no_pose():
    assert relative_pose(*seen_twice([0, 0, 0], 1), stated=True) is None


def test_nor_has_one_that_turned_and_zoomed_with_an_unknown_lens():
    first, second = seen_twice([0, 0, 0], 1)
    assert relative_pose(1.3 * first, 1.8 * second, stated=False) is None
