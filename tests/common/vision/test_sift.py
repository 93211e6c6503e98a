import cv2
import numpy as np
import pytest

from bestfirst_common.vision import sift
from bestfirst_common.vision.detection import detect
from bestfirst_common.vision.order import repeats
from bestfirst_common.vision.photo import Photo
from bestfirst_common.vision.sift import query_features, view_features, view_pixels
from bestfirst_proto.codec import project
from bestfirst_proto.features import Features
from bestfirst_proto.limits import CHECKPOINTS


def photo_of(pixels):
    return Photo(np.ascontiguousarray(pixels), pixels.shape[::-1])


def texture(width, height, seed=0):
    rng = np.random.default_rng(seed)
    layers = [rng.normal(0, 28, (height // grain, width // grain)) for grain in (4, 10, 24)]
    total = sum(cv2.resize(x, (width, height), interpolation=cv2.INTER_CUBIC) for x in layers)
    return (128 + total).clip(0, 255).astype(np.uint8)


def nearest(features, others):
    """The keypoints of the half of `features` that match best, and of their matches."""
    mine, theirs = (project(f.descriptors).astype(np.float32) for f in (features, others))
    likeness = mine @ theirs.T
    rows = np.argsort(-likeness.max(axis=1))[: len(features) // 2]
    return features.keypoints[rows], others.keypoints[likeness.argmax(axis=1)[rows]]


@pytest.fixture(scope="module")
def scene():
    return texture(640, 480)


@pytest.fixture(scope="module")
def tiers(scene):
    return list(query_features(photo_of(scene)))


def test_a_keypoint_is_measured_from_the_corner_in_longer_sides():
    y, x = np.indices((120, 200)) + 0.5
    blob = 255 * np.exp(-((x - 130) ** 2 + (y - 50) ** 2) / (2 * 4**2))
    detection = detect(blob.astype(np.uint8))
    x, y, size, _ = detection.features.keypoints[detection.responses.argmax()] * 200
    assert (x, y) == pytest.approx((130, 50), abs=0.1)
    assert size == pytest.approx(2 * 4, rel=0.15)


def test_angles_grow_clockwise(scene, tiers):
    turned = next(query_features(photo_of(np.rot90(scene, -1))))
    after, before = nearest(turned, tiers[0])
    assert np.median((after[:, 3] - before[:, 3]) % (2 * np.pi)) == pytest.approx(np.pi / 2, 0.02)


def test_tiers_end_at_checkpoints_and_send_no_feature_twice(tiers):
    assert set(np.cumsum([len(tier) for tier in tiers])) <= set(CHECKPOINTS)
    for number in range(1, len(tiers)):
        assert not repeats(tiers[number].keypoints, Features.join(tiers[:number]).keypoints).any()


def test_the_large_scale_is_extracted_only_when_asked_for(scene, monkeypatch):
    seen = []
    monkeypatch.setattr(sift, "detect", lambda pixels: seen.append(pixels.shape) or detect(pixels))
    stream = query_features(photo_of(scene))
    next(stream), next(stream)
    assert [max(shape) for shape in seen] == [sift.TIERS[0].pixels]


def test_the_first_features_are_central_and_the_last_cover_the_corners(tiers):
    def share_in_corners(features):
        return (np.abs(features.keypoints[:, :2] / [1, 0.75] - 0.5) > 0.25).all(axis=1).mean()

    assert share_in_corners(tiers[0][:32]) < 0.1
    assert share_in_corners(tiers[-1][:800]) > 0.18


def test_a_dim_photo_has_the_features_of_a_bright_one(scene, tiers):
    dim, bright = nearest(next(query_features(photo_of(scene // 8))), tiers[0])
    assert len(dim) == len(tiers[0]) // 2
    assert np.abs(dim - bright)[:, :2].max() < 0.01


def test_the_features_of_a_tilt_lie_where_the_view_has_them(scene):
    features = view_features(photo_of(scene), "normal")
    assert len(features) == sift.VIEW_FEATURES + 2 * sift.TILT_FEATURES
    own = detect(scene).features
    for tilt in np.split(np.arange(sift.VIEW_FEATURES, len(features)), 2):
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


def test_a_huge_noisy_photo_gives_a_bounded_query():
    noise = np.random.default_rng(0).integers(0, 256, (5000, 5000), np.uint8)
    assert 0 < sum(map(len, query_features(photo_of(noise)))) <= CHECKPOINTS[-1]
