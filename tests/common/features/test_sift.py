import cv2
import numpy as np
import pytest

from bestfirst_common.features.sift import Scale, detect
from bestfirst_proto.codec import project
from tests.support.textures import texture


@pytest.fixture(scope="module")
def scene():
    return texture(640, 480)


@pytest.mark.parametrize("pixels", [130, 200, 400])
def test_a_keypoint_is_measured_from_the_corner_in_longer_sides(pixels):
    y, x = np.indices((120, 200)) + 0.5
    blob = 255 * np.exp(-((x - 130) ** 2 + (y - 50) ** 2) / (2 * 4**2))
    x, y, size, _ = detect(blob.astype(np.uint8), Scale(pixels)).features.keypoints[0] * 200
    assert (x, y) == pytest.approx((130, 50), abs=0.25)
    assert size == pytest.approx(2 * 4, rel=0.15)


def test_the_features_match_those_of_opencv(scene):
    """Other clients, and catalogs of 0.1.0, have OpenCV's."""
    found, descriptors = cv2.SIFT.create().detectAndCompute(scene, None)
    ours = detect(scene, Scale(640, most=300)).features
    vectors, others = (project(one).astype(float) for one in (ours.descriptors, descriptors))
    distances = np.linalg.norm(vectors[:, None] - others, axis=2)
    theirs = np.array([(*k.pt, k.size, k.angle) for k in found])[distances.argmin(axis=1)]
    is_same = np.hypot(*(640 * ours.keypoints[:, :2] - theirs[:, :2] - 0.25).T) < 1
    assert is_same.mean() > 0.75
    assert np.median(distances.min(axis=1)) < 60  # unrelated ones are 280 apart
    assert np.median(640 * ours.keypoints[:, 2] / theirs[:, 2]) == pytest.approx(1, abs=0.03)
    assert np.median(np.cos(ours.keypoints[:, 3] - np.radians(theirs[:, 3]))) > np.cos(0.1)


def test_the_strongest_features_are_described_as_among_all(scene):
    every, some = detect(scene, Scale(400)).features, detect(scene, Scale(400, most=50)).features
    assert np.array_equal(some.keypoints, every.keypoints[:50])
    assert np.array_equal(some.descriptors, every.descriptors[:50])
