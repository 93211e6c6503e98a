import numpy as np
import pytest

from bestfirst_common.features.selection import _product, best_first, demote_second_angles, repeats
from bestfirst_common.features.sift import Extraction
from bestfirst_proto.features import Features


def detection_at(*points):
    keypoints = np.array([(x, y, 0.01, 0) for x, y in points], np.float32)
    features = Features.of_one_photo(keypoints, np.zeros((len(points), 128), np.uint8))
    return Extraction(features, np.ones(len(points), np.float32), (480, 480))


def test_a_second_angle_of_one_point_waits_for_other_points():
    extraction = detection_at((0.5, 0.5), (0.5, 0.5), (0.51, 0.5))
    scores = demote_second_angles(extraction, np.array([2.0, 1.9, 1.5]))
    assert best_first(extraction, scores, crowding=0).tolist() == [0, 2, 1]


def test_crowding_lets_a_weaker_feature_elsewhere_go_first():
    extraction = detection_at((0.51, 0.51), (0.52, 0.52), (0.9, 0.1))
    scores = np.array([2.0, 1.9, 1.7])
    assert best_first(extraction, scores, crowding=0).tolist() == [0, 1, 2]
    assert best_first(extraction, scores, crowding=0.5).tolist() == [0, 2, 1]


def test_a_repeat_agrees_in_place_size_and_angle():
    earlier = np.array([[0.5, 0.5, 0.02, 0.05]])
    later = earlier + np.array(
        [[0.002, 0, 0.001, 6.2], [0.02, 0, 0, 0], [0, 0, 0.02, 0], [0, 0, 0, 1]]
    )
    assert repeats(later, earlier).tolist() == [True, False, False, False]


@pytest.mark.parametrize("count", [0, 1, 8, 9, 141])
def test_blocks_of_rows_give_the_plain_product(count):
    random = np.random.default_rng(count)
    rows = random.integers(0, 9, (count, 128)).astype(np.float32)
    weights = random.integers(-9, 9, (128, 256)).astype(np.float32)
    assert np.array_equal(_product(rows, weights), rows @ weights)
