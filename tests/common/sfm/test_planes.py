import numpy as np
import pytest

from bestfirst_common.sfm.structure import snapped_to_planes


def test_noisy_planes_become_planes_and_other_points_stay():
    rng = np.random.default_rng(0)
    rays = np.column_stack([rng.uniform(-0.4, 0.4, (170, 2)), np.ones(170)])
    depths = np.concatenate([rng.normal(2, 0.01, 100), rng.normal(4, 0.02, 60), np.arange(6, 16)])
    points = rays * depths[:, None]
    snapped = snapped_to_planes(points, np.full(170, 0.02))
    assert snapped[:160, 2] == pytest.approx([2] * 100 + [4] * 60, rel=0.003)
    assert (snapped[160:] == points[160:]).all()
    assert snapped / snapped[:, 2:] == pytest.approx(rays)
