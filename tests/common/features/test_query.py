import numpy as np
import pytest

from bestfirst_common.features.query import SMALL, query_features
from bestfirst_common.features.selection import repeats
from bestfirst_common.features.sift import detect
from bestfirst_proto.features import Features
from bestfirst_proto.limits import CHECKPOINTS
from tests.support.textures import nearest, photo_of, texture


@pytest.fixture(scope="module")
def scene():
    return texture(640, 480)


@pytest.fixture(scope="module")
def tiers(scene):
    return list(query_features(photo_of(scene)))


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
    monkeypatch.setattr(
        "bestfirst_common.features.query.detect",
        lambda pixels, scale: seen.append(scale) or detect(pixels, scale),
    )
    stream = query_features(photo_of(scene))
    next(stream), next(stream)
    assert seen == [SMALL]


def test_the_first_features_are_central_and_the_last_cover_the_corners(tiers):
    def share_in_corners(features):
        return (np.abs(features.keypoints[:, :2] / [1, 0.75] - 0.5) > 0.25).all(axis=1).mean()

    assert share_in_corners(tiers[0][:64]) < 0.15
    assert share_in_corners(Features.join(tiers[2:])[:800]) > 0.18


def test_a_dim_photo_has_the_features_of_a_bright_one(scene, tiers):
    dim, bright = nearest(next(query_features(photo_of(scene // 8))), tiers[0])
    assert len(dim) == len(tiers[0]) // 2
    assert np.abs(dim - bright)[:, :2].max() < 0.01


def test_a_huge_noisy_photo_gives_a_bounded_query():
    noise = np.random.default_rng(0).integers(0, 256, (5000, 5000), np.uint8)
    assert 0 < sum(map(len, query_features(photo_of(noise)))) <= CHECKPOINTS[-1]
