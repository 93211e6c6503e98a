import numpy as np
import pytest

from bestfirst_common.features.selection import repeats
from bestfirst_common.geometry.helmert import robust_helmert
from bestfirst_common.imaging.photo import read_photo
from bestfirst_common.sfm.structure import multi_view_features, snapped_to_planes
from bestfirst_proto.features import Features
from tests.support.scenes import BOX, OTHER_BOX, POSTER, camera_at, view_of, views_of


def features_of(views):
    return Features.join(list(multi_view_features([view.photo for view in views])))


def test_positions_come_first_and_are_where_the_points_are():
    features = features_of(views_of(POSTER, 0, 20))
    count = np.isfinite(features.positions[:, 0]).sum()
    placed = features[:count]
    assert 100 < count < len(features)
    assert np.isfinite(placed.positions).all()
    assert set(placed.photos) == {0}
    assert set(features.photos[count:]) == {0, 1}

    camera = camera_at(0)
    rays = np.column_stack([placed.keypoints[:, :2] - (0.5, 0.375), np.ones(count)])
    rays = rays @ camera.camera_from_world
    on_poster = camera.centre - rays * camera.centre[2] / rays[:, 2:]
    helmert, inliers = robust_helmert(4 * on_poster, placed.positions, np.ones(count), tries=20)
    assert inliers.mean() > 0.9
    assert np.median(np.linalg.norm(helmert(4 * on_poster) - placed.positions, axis=1)) < 0.03


def test_photos_that_do_not_overlap_take_turns_in_2d():
    features = features_of([view_of(BOX, 20), view_of(OTHER_BOX, 20)])
    assert np.isnan(features.positions).all()
    assert np.bincount(features.photos[:20]).tolist() == [10, 10]


def test_finer_features_of_both_photos_follow_and_repeat_none():
    tracks, finer = multi_view_features([view.photo for view in views_of(BOX, 0, 20)])
    assert np.isnan(finer.positions).all()
    assert finer.photos[:4].tolist() == [0, 1, 0, 1]
    assert np.median(finer.keypoints[:, 2]) < np.median(tracks.keypoints[:, 2])
    for photo in (0, 1):
        later, earlier = (one.keypoints[one.photos == photo] for one in (finer, tracks))
        assert not repeats(later, earlier).any()


def test_blank_photos_give_no_features():
    assert list(multi_view_features([read_photo(np.zeros((60, 80), np.uint8))] * 2)) == []


def test_noisy_planes_become_planes_and_other_points_stay():
    rng = np.random.default_rng(0)
    rays = np.column_stack([rng.uniform(-0.4, 0.4, (170, 2)), np.ones(170)])
    depths = np.concatenate([rng.normal(2, 0.01, 100), rng.normal(4, 0.02, 60), np.arange(6, 16)])
    points = rays * depths[:, None]
    snapped, planes = snapped_to_planes(points, np.full(170, 0.02))
    assert snapped[:160, 2] == pytest.approx([2] * 100 + [4] * 60, rel=0.003)
    assert planes.tolist() == [0] * 100 + [1] * 60 + [-1] * 10
    assert (snapped[160:] == points[160:]).all()
    assert snapped / snapped[:, 2:] == pytest.approx(rays)
