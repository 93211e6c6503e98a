import json

import numpy as np
import pytest

from bestfirst_common.features.selection import matchability
from bestfirst_common.features.sift import Scale, detect
from bestfirst_common.imaging.photo import read_photo
from bestfirst_proto import codec
from training.examples import make_examples
from training.matchability import train_matchability
from training.photo_pairs import find_pairs
from training.projection import codec_constants, train_projection


@pytest.fixture(scope="module")
def paths(sample):
    """Three views of one object, and one of another."""
    return sorted(sample.glob("catalog/*/*.jpg"))[:4]


@pytest.fixture(scope="module")
def views(paths):
    return [detect(read_photo(path).pixels, Scale(640)) for path in paths]


@pytest.fixture(scope="module")
def examples(paths, views):
    return list(make_examples(paths, views, [], np.random.default_rng(0)))


def test_only_photos_of_one_thing_are_paired(paths, views):
    pairs = list(find_pairs(views))
    assert pairs
    assert all(paths[pair.query].parent == paths[pair.view].parent for pair in pairs)


def test_the_shipped_order_finds_partners_more_often_than_contrast_alone(examples):
    def found(score):
        return sum((e.partners[np.argsort(-score(e.query))[:32]] >= 0).sum() for e in examples)

    assert (
        found(matchability)
        > found(lambda query: query.responses)
        > found(lambda query: -matchability(query))
    )


def test_training_gives_constants_that_the_codec_can_use(examples, views, monkeypatch):
    monkeypatch.setattr("training.projection.STEPS", 30)
    monkeypatch.setattr("training.matchability.STEPS", 30)
    monkeypatch.setattr("training.matchability.RIVALS", 500)
    rng = np.random.default_rng(0)
    descriptors = np.concatenate([view.features.descriptors for view in views])
    projection = train_projection(examples, views, rng)
    constants = codec_constants(projection, descriptors)
    for name in ("hidden_weights", "hidden_biases", "weights", "biases"):
        monkeypatch.setattr(codec, f"_{name.upper()}", np.array(constants[name], np.float32))
    errors = codec.project(descriptors).astype(int) - projection.vectors(descriptors)
    assert np.abs(errors).mean() < 1
    assert sum(np.log2(len(levels)) for levels in constants["levels"]) == sum(codec.BITS)
    network = train_matchability(examples, views, projection, descriptors, rng)
    assert "NaN" not in json.dumps(network)
