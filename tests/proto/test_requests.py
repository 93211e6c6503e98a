from contextlib import suppress

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bestfirst_proto import frames
from bestfirst_proto.errors import (
    BestfirstError,
    EmptyCatalogError,
    LimitError,
    RequestError,
    error_from,
)
from bestfirst_proto.limits import MAX_FRAME_BYTES
from bestfirst_proto.options import Options
from bestfirst_proto.requests import Request, parse

OPEN = {"t": "o", "v": 1, "q": b"\x01" * 12, "d": [640, 480]}

values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**64 - 1)
    | st.floats()
    | st.text(max_size=8)
    | st.binary(max_size=40),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=6,
)


def test_options_survive_the_wire():
    options = Options(((640, 480), (3, 4)), "sift", "visual", 7, False, True, True, "room 4")
    batch = frames.Batch(0, b"abc", b"de", b"f", last=True)
    opening = frames.opening_values(options) | {"query_id": b"\xab" * 12}
    request = parse(frames.encode_batch(batch, opening))
    assert (request.options(), request.batch(0), request.query_id) == (options, batch, "ab" * 12)


def test_default_options_cost_no_bytes():
    opening = frames.opening_values(Options(((640, 480),))) | {"query_id": bytes(12)}
    assert len(frames.encode_batch(frames.Batch(0, bytes(256)), opening)) == 256 + 38
    assert len(frames.encode_batch(frames.Batch(1, bytes(256)), opening)) == 256 + 13


def test_unknown_keys_are_ignored():
    assert parse(msgpack.packb(OPEN | {"later": [1, 2]})) == parse(msgpack.packb(OPEN))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"v": 2}, "version 1, not 2"),
        ({"d": [640]}, "sides"),
        ({"d": [640, 480, 640]}, "a width and a height"),
        ({"d": [float("nan"), 480]}, "sides"),
        ({"d": [0, 480]}, "sides"),
        ({"q": "a}b"}, "query_id"),
        ({"q": "line\n"}, "query_id"),
        ({"k": 0}, "top"),
        ({"j": [640, 640]}, "camera"),
        ({"j": [0, 0, 320, 240]}, "camera"),
        ({"j": [640, 640, 320, 240, float("inf")]}, "camera"),
        ({"f": "text"}, "features"),
        ({"t": "z"}, "known type"),
        ({"t": [1]}, "known type"),
    ],
)
def test_a_refusal_names_its_cause(change, cause):
    with pytest.raises(RequestError, match=cause):
        parse(msgpack.packb(OPEN | change))


def test_oversize_and_deep_frames_are_refused():
    with pytest.raises(LimitError):
        parse(bytes(MAX_FRAME_BYTES + 1))
    with pytest.raises(RequestError):
        parse(b"\x91" * 100_000)
    with pytest.raises(RequestError):
        parse(b"\xdd\x7f\xff\xff\xff")


@given(st.binary(max_size=64))
def test_any_bytes_give_a_request_or_a_refusal(data):
    with suppress(RequestError):
        assert isinstance(parse(data), Request)


@given(st.sampled_from("obcws"), st.dictionaries(st.sampled_from([*frames.KEYS.values()]), values))
def test_any_values_give_a_request_or_a_refusal(kind, change):
    with suppress(RequestError):
        assert isinstance(parse(msgpack.packb(OPEN | {"t": kind, "n": 1} | change)), Request)


def test_error_codes_come_back_as_their_types():
    assert type(error_from("empty_catalog", "")) is EmptyCatalogError
    assert type(error_from("limit", "")) is LimitError
    assert type(error_from("from a later version", "")) is BestfirstError
