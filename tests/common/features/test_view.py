import numpy as np
import pytest

from bestfirst_common.features.query import query_features
from bestfirst_common.features.sift import Scale, detect
from bestfirst_common.features.view import TILT_FEATURES, VIEW_FEATURES, view_features
from bestfirst_common.imaging.stored_photo import view_pixels
from tests.support.textures import nearest, photo_of, texture


@pytest.fixture(scope="module")
def scene():
    return texture(640, 480)


def test_the_features_of_a_tilt_lie_where_the_view_has_them(scene):
    features = view_features(photo_of(scene), "normal")
    assert len(features) == VIEW_FEATURES + 2 * TILT_FEATURES
    own = detect(scene, Scale(640)).features
    for tilt in np.split(np.arange(VIEW_FEATURES, len(features)), 2):
        tilted, upright = nearest(features[tilt], own)
        assert np.median(np.hypot(*(tilted - upright)[:, :2].T)) < 2 / 640
        assert np.median(tilted[:, 2] / upright[:, 2]) == pytest.approx(1, abs=0.1)
        assert np.median(np.cos(tilted[:, 3] - upright[:, 3])) > np.cos(0.2)


def test_a_panorama_gets_high_detail_unasked():
    wide = photo_of(texture(1000, 240))
    features = view_features(wide, "normal")
    assert len(features) > 1000
    assert np.array_equal(features.keypoints, view_features(wide, "high").keypoints)


@pytest.mark.parametrize(
    ("size", "detail", "longest"),
    [
        ((4000, 3000), "normal", 640),
        ((1920, 1080), "normal", 640),
        ((300, 200), "high", 300),
        ((1920, 960), "normal", 1920),
        ((3000, 4000), "high", 1632),
        ((30_000, 30_000), "high", 1414),
        ((60_000, 1000), "normal", 4096),
    ],
)
def test_the_stored_size_is_bounded_and_never_enlarged(size, detail, longest):
    assert view_pixels(size, detail) == longest


@pytest.mark.parametrize(
    "pixels",
    [np.full((480, 640), 200, np.uint8), *(texture(700, 48)[:1, :n] for n in (1, 700))],
    ids=["blank", "one pixel", "one row"],
)
def test_a_photo_of_nothing_has_no_features(pixels):
    for photo in (photo_of(pixels), photo_of(pixels.T)):
        assert list(query_features(photo)) == []
        assert view_features(photo, "high").descriptors.shape == (0, 128)
