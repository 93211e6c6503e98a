import json
from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis.extra.numpy import arrays

from bestfirst_proto import codec

CONSTANTS = json.loads(Path(codec.__file__).with_suffix(".json").read_text())


def test_a_row_projects_the_same_in_any_batch():
    descriptors = np.random.default_rng(0).exponential(25, (700, 128)).clip(0, 255).astype(np.uint8)
    singly = np.vstack([codec.project(row[None]) for row in descriptors])
    assert np.array_equal(codec.project(descriptors), singly)


def test_no_descriptor_makes_a_sum_that_float32_would_round():
    # A root vector is at most 255 long, which bounds its product with any column.
    hidden_weights, weights = np.array(CONSTANTS["hidden_weights"]), np.array(CONSTANTS["weights"])
    hidden = 255 * np.linalg.norm(hidden_weights, axis=0) + np.abs(CONSTANTS["hidden_biases"])
    inputs = np.concatenate([np.full(128, 255), hidden / codec.HIDDEN_DIVISOR])
    assert hidden.max() < 2**24
    assert (inputs @ np.abs(weights) + np.abs(CONSTANTS["biases"])).max() < 2**24


@given(arrays(np.int8, (3, codec.AXES)))
def test_each_axis_is_rounded_to_its_nearest_level(vectors):
    restored = codec.restore(codec.quantize(vectors)).astype(int)
    for axis, levels in enumerate(CONSTANTS["levels"]):
        least = np.abs(vectors[:, axis, None] - np.array(levels)).min(axis=1)
        assert np.array_equal(np.abs(restored[:, axis] - vectors[:, axis]), least)


def test_the_scale_of_a_descriptor_does_not_matter():
    descriptors = np.random.default_rng(1).integers(0, 80, (20, 128), np.uint8)
    assert np.array_equal(codec.project(descriptors), codec.project(3 * descriptors))
