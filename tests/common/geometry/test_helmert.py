import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from bestfirst_common.geometry.helmert import fit_helmert, robust_helmert


def planted(seed, count=60):
    rng = np.random.default_rng(seed)
    scale, rotation = rng.uniform(0.5, 2), Rotation.random(random_state=seed).as_matrix()
    source = rng.normal(size=(count, 3))
    return rng, source, scale * source @ rotation.T + rng.normal(size=3), scale, rotation


@pytest.mark.parametrize("count", [3, 60])
def test_an_exact_transform_is_recovered(count):
    _, source, target, scale, rotation = planted(0, count)
    helmert = fit_helmert(source, target)
    assert helmert.scale == pytest.approx(scale)
    assert helmert.rotation == pytest.approx(rotation)
    assert helmert(source) == pytest.approx(target)


def test_a_mirror_image_gets_a_rotation_and_not_a_reflection():
    _, source, *_ = planted(1)
    assert np.linalg.det(fit_helmert(source, -source).rotation) == pytest.approx(1)


@pytest.mark.parametrize("seed", range(5))
def test_a_noisy_transform_is_recovered_among_as_many_outliers(seed):
    rng, catalog, query, scale, rotation = planted(seed)
    query += rng.normal(0, 0.02, query.shape)
    query[30:] = np.roll(query[30:], 1, axis=0)
    helmert, inliers = robust_helmert(catalog, query, np.ones(60), tries=100)
    assert inliers[:30].all()
    assert inliers[30:].sum() <= 1
    assert helmert.scale == pytest.approx(scale, abs=0.02)
    assert helmert.rotation == pytest.approx(rotation, abs=0.03)


@pytest.mark.parametrize(
    "query", [np.zeros((30, 3)), np.random.default_rng(9).normal(size=(12, 3))]
)
def test_a_clump_or_unrelated_points_give_no_fit(query):
    _, catalog, *_ = planted(2, len(query))
    assert robust_helmert(catalog, query, np.ones(len(query)), tries=100) is None
