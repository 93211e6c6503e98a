import numpy as np
import pytest

from bestfirst_common.imaging.photo import read_photo
from bestfirst_common.sfm.object_model import build_model, model_of
from tests.support.scenes import BOX, OTHER_BOX, views_of


def test_tracks_keep_every_feature_once_and_the_most_seen_come_first():
    views = views_of(BOX, 0, 20, 40)
    model = model_of(views)
    sizes = np.bincount(model.tracks)
    assert len(sizes) == len(model.vectors) < 0.8 * len(model.tracks)
    assert sizes[0] == 3
    assert (np.diff(sizes) <= 0).all()
    assert (np.diff(model.tracks * 3 + model.views) > 0).all()
    for number, view in enumerate(views):
        kept = model.keypoints[model.views == number]
        assert sorted(kept.tolist()) == sorted(view.features.keypoints.tolist())


def test_positions_are_normalised_and_a_stray_view_has_none():
    model = model_of(views_of(BOX, 20, 40) + views_of(OTHER_BOX, 20))
    placed = model.positions[model.components == 0]
    assert len(placed) > 100
    assert np.median(placed, axis=0) == pytest.approx(0, abs=1e-6)
    assert np.median(np.linalg.norm(placed, axis=1)) == pytest.approx(1)
    assert (np.isnan(model.positions[:, 0]) == (model.components < 0)).all()
    assert set(model.components[model.tracks[model.views == 2]]) == {-1}


def test_the_same_views_give_the_same_model():
    one, other = (model_of(views_of(BOX, 0, 20, 40)) for _ in range(2))
    np.testing.assert_equal(vars(one), vars(other))


def test_copies_of_a_view_share_their_tracks_and_have_no_position():
    views = views_of(BOX, 20, 20)
    model = model_of(views)
    assert len(model.vectors) < 1.05 * len(views[0].features)
    assert (model.components < 0).all()


def test_blank_photos_give_an_empty_model():
    model = build_model([read_photo(np.zeros((60, 80), np.uint8))] * 2, "normal")
    assert len(model.vectors) == len(model.tracks) == 0
    assert model.extents.tolist() == [[1, 0.75]] * 2
