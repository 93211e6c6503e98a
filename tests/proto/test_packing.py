import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bestfirst_proto import codec
from bestfirst_proto.errors import RequestError
from bestfirst_proto.features import Features
from bestfirst_proto.packing import POSITION_BYTES, RECORD_BYTES, pack, pack_positions, unpack

VECTORS = json.loads((Path(__file__).parents[2] / "proto" / "test-vectors.json").read_text())
CONSTANTS = json.loads(Path(codec.__file__).with_suffix(".json").read_text())
each_encoding = pytest.mark.parametrize("encoding", ["compact", "sift"])


def random_features(count):
    rng = np.random.default_rng(0)
    keypoints = rng.uniform([0, 0, 0.003, 0], [1, 1, 0.3, 2 * np.pi], (count, 4))
    descriptors = rng.integers(0, 256, (count, 128), np.uint8)
    return Features.of_one_photo(keypoints.astype(np.float32), descriptors)


@pytest.mark.parametrize("case", VECTORS["features"])
def test_the_published_vectors_hold(case):
    descriptors = np.frombuffer(bytes.fromhex(case["descriptor"]), np.uint8)[None]
    feature = Features.of_one_photo(np.array([case["keypoint"]], np.float32), descriptors)
    for encoding, vector in (("compact", "restored_vector"), ("sift", "vector")):
        assert pack(feature, encoding).hex() == case[encoding]
        assert unpack(bytes.fromhex(case[encoding]), encoding).vectors.tolist() == [case[vector]]


def record_by_the_spec(fields):
    number = offset = 0
    for value, bits in fields:
        number, offset = number | value << offset, offset + bits
    return number.to_bytes(offset // 8, "little").hex()


def field_by_the_spec(fraction, bits):
    return min(max(math.floor(fraction * 2**bits), 0), 2**bits - 1), bits


def layer_by_the_spec(inputs, weights, biases):
    columns = zip(*CONSTANTS[weights], strict=True)
    sums = [sum(x * w for x, w in zip(inputs, column, strict=True)) for column in columns]
    return [total + bias for total, bias in zip(sums, CONSTANTS[biases], strict=True)]


@pytest.mark.parametrize("case", VECTORS["features"])
def test_the_specification_in_plain_integers_gives_the_same_records(case):
    descriptor = bytes.fromhex(case["descriptor"])
    roots = [math.isqrt(65025 * d // max(sum(descriptor), 1)) for d in descriptor]
    hidden = [max(h, 0) // 64 for h in layer_by_the_spec(roots, "hidden_weights", "hidden_biases")]
    sums = layer_by_the_spec(roots + hidden, "weights", "biases")
    length = math.sqrt(max(sum(s * s for s in sums), 1))
    vector = [min(max(math.floor(200 * s / length + 0.5), -127), 127) for s in sums]
    codes = [
        (int(np.argmin([abs(v - level) for level in levels])), int(math.log2(len(levels))))
        for v, levels in zip(vector, CONSTANTS["levels"], strict=True)
    ]
    x, y, size, angle = case["keypoint"]
    fractions = x, y, math.log2(size) / 10 + 1, angle % math.tau / math.tau
    short = list(map(field_by_the_spec, fractions, [8, 8, 5, 5], strict=True))
    long = map(field_by_the_spec, fractions, [16] * 4, strict=True)
    assert record_by_the_spec(short + codes) == case["compact"]
    assert record_by_the_spec(long) + descriptor.hex() == case["sift"]


@pytest.mark.parametrize("case", VECTORS["positions"])
def test_positions_follow_the_specification(case):
    fields = map(
        field_by_the_spec, [(p + 8) / 16 for p in case["position"]], [11, 10, 11], strict=True
    )
    assert pack_positions(np.array([case["position"]])).hex() == case["record"]
    assert record_by_the_spec(fields) == case["record"]


@each_encoding
def test_keypoints_come_back_within_half_a_step(encoding):
    features = random_features(500)
    sent, got = features.keypoints, unpack(pack(features, encoding), encoding).keypoints
    assert np.abs(got - sent)[:, :2].max() <= 1 / 512
    assert np.abs(np.log2(got[:, 2] / sent[:, 2])).max() <= 10 / 64
    assert np.abs(got - sent)[:, 3].max() <= np.pi / 32


def test_the_first_features_get_the_positions_and_each_its_photo():
    positions = np.array([[0.3, -1.7, 2.0], [-50.0, 0.0, 50.0]])
    data = pack(random_features(3), "compact")
    got = unpack(data, "compact", pack_positions(positions), bytes([1, 0, 2]))
    assert got.positions[:2] == pytest.approx(positions.clip(-8, 8), abs=0.008)
    assert np.isnan(got.positions[2]).all()
    assert got.photos.tolist() == [1, 0, 2]


@each_encoding
@given(data=st.data(), count=st.integers(0, 4))
def test_any_bytes_unpack_to_values_in_range(encoding, data, count):
    features, positions = (
        data.draw(st.binary(min_size=count * size, max_size=count * size))
        for size in (RECORD_BYTES[encoding], POSITION_BYTES)
    )
    got = unpack(features, encoding, positions)
    assert got.vectors.shape == (count, codec.AXES)
    assert ((got.keypoints > 0) & (got.keypoints < [1, 1, 1, 2 * np.pi])).all()
    assert (np.abs(got.positions) < 8).all()


@pytest.mark.parametrize(
    ("extra", "positions", "photos", "complaint"),
    [
        (b"x", b"", b"", "whole records of 14 bytes"),
        (b"", b"xyz", b"", "3 bytes of positions"),
        (b"", bytes(3 * POSITION_BYTES), b"", "3 positions for 2 features"),
        (b"", b"", b"\0", "1 photo numbers for 2 features"),
    ],
)
def test_lengths_that_do_not_fit_are_refused(extra, positions, photos, complaint):
    with pytest.raises(RequestError, match=complaint):
        unpack(pack(random_features(2), "compact") + extra, "compact", positions, photos)
