import numpy as np
import pytest

from bestfirst_common.features.sift import detect, detect_chosen, shrink
from tests.support.textures import nearest, texture


@pytest.fixture(scope="module")
def scene():
    return texture(640, 480)


def test_a_keypoint_is_measured_from_the_corner_in_longer_sides():
    y, x = np.indices((120, 200)) + 0.5
    blob = 255 * np.exp(-((x - 130) ** 2 + (y - 50) ** 2) / (2 * 4**2))
    extraction = detect(blob.astype(np.uint8))
    x, y, size, _ = extraction.features.keypoints[extraction.responses.argmax()] * 200
    assert (x, y) == pytest.approx((130, 50), abs=0.1)
    assert size == pytest.approx(2 * 4, rel=0.15)


def test_less_blur_in_a_smaller_image_gives_the_same_keypoints(scene):
    usual, quick = detect(shrink(scene, 320)), detect(shrink(scene, 240), 1.2)
    assert quick.side == pytest.approx(usual.side)
    found, wanted = nearest(quick.features, usual.features)
    assert np.median(np.hypot(*(found - wanted)[:, :2].T)) < 0.5 / 320
    assert np.median(found[:, 2] / wanted[:, 2]) == pytest.approx(1, abs=0.05)


def test_chosen_features_are_described_as_among_all(scene):
    every = detect(scene)
    rows = np.argsort(-every.pixel_sizes)[:50]
    chosen = detect_chosen(scene, lambda _: rows)
    assert np.array_equal(chosen.features.keypoints, every.features.keypoints[rows])
    assert np.array_equal(chosen.features.descriptors, every.features.descriptors[rows])
