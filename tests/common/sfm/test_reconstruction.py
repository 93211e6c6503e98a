import numpy as np
import pytest

from benchmarks.reconstruction import camera_errors, surveyed
from bestfirst_common.sfm.matching import build_tracks
from bestfirst_common.sfm.reconstruction import reconstruct
from tests.support.scenes import BOX, OTHER_BOX, POSTER, camera_at, views_of

ALL_ROUND = tuple(range(0, 360, 20))


def components_of(views):
    return reconstruct(views, build_tracks(views))


@pytest.mark.parametrize(
    ("thing", "yaws"), [(BOX, (20, 40)), (POSTER, (-20, 0, 20, 40)), (BOX, ALL_ROUND)]
)
def test_the_cameras_are_those_that_rendered_the_photos(thing, yaws):
    (component,) = components_of(views_of(thing, *yaws))
    rotations = np.array([camera_at(yaw).camera_from_world for yaw in yaws])
    angles, shifts = camera_errors(
        component, rotations, np.array([camera_at(y).centre for y in yaws])
    )
    assert len(component.views) == len(yaws)
    assert np.median(angles) < 1
    assert shifts.max() < 0.03


def test_front_and_back_are_separate_components_and_a_stray_view_is_in_neither():
    views = views_of(BOX, 20, 200, 40, 220) + views_of(OTHER_BOX, 20)
    assert sorted(component.views.tolist() for component in components_of(views)) == [
        [0, 2],
        [1, 3],
    ]


def test_a_surveyed_facade_whose_focal_length_is_not_stated(real_photos):
    component, angles, shifts = surveyed(real_photos / "strecha" / "Herz-Jesus-P8", stated=False)
    assert len(component.views) == 8
    assert component.cameras.focals == pytest.approx(2760 / 3072, rel=0.02)
    assert np.median(angles) < 0.5
    assert shifts.max() < 0.02
