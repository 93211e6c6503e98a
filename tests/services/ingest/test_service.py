import msgpack
import numpy as np
import pytest

from bestfirst import Client
from bestfirst_proto.limits import MAX_FEATURES, MAX_FRAME_BYTES
from bestfirst_proto.packing import POSITION_BYTES
from tests.support.malformed import malformed_messages
from tests.support.wire import RECORD, Wire, opening, packed


@pytest.fixture
def wire(server):
    with Wire(server.address) as wire:
        yield wire


def run(wire, features, ends, **options):
    """The last reply to a query cut at `ends`."""
    reply = wire.open(features[: ends[0] * RECORD], e=len(ends) == 1, **options)
    for number in range(1, len(ends)):
        if reply["verdict"] == "searching":
            batch = features[ends[number - 1] * RECORD : ends[number] * RECORD]
            reply = wire.ask(t="b", n=number, f=batch, e=number == len(ends) - 1)
    return reply["verdict"], reply["ranking"], reply.get("outline")


@pytest.mark.parametrize("early_stop", [True, False])
def test_the_result_does_not_depend_on_batching(wire, known_photos, stranger, early_stop):
    for photo in (known_photos[0], known_photos[-1], stranger):
        features = packed(photo, 120)
        cuts = [[120], [16, 32, 64, 120], [0, 1, 17, 17, 100, 120, 120], [*range(5, 121, 5)]]
        first, *others = (run(wire, features, ends, x=early_stop) for ends in cuts)
        assert others == [first] * 3


def test_repeated_and_stale_frames_change_nothing(wire, stranger):
    features = packed(stranger, 48)
    first, second, third = (features[i * 16 * RECORD :][: 16 * RECORD] for i in range(3))
    frame = opening(first, a=1)
    assert wire.ask(**frame)["sequence"] == 1
    wire.send(**frame)
    wire.send(**frame | {"a": 0})
    assert wire.ask(t="b", n=1, f=second)["sequence"] == 2
    wire.send(t="b", n=1, f=second)
    last = wire.ask(t="b", n=2, f=third, e=True)
    assert (last["features_sent"], last["ranking"]) == (48, run(wire, features, [48])[1])


def test_bytes_are_counted_with_their_headers(wire, stranger):
    frames = [opening(packed(stranger, 16)), {"t": "b", "n": 1, "e": True}]
    assert [wire.ask(**frame) for frame in frames][-1]["bytes_sent"] == sum(
        len(msgpack.packb(frame)) for frame in frames
    )


@pytest.mark.parametrize(
    ("frame", "code", "cause"),
    [
        (opening(b"abc"), "bad_request", "whole records"),
        (opening(bytes(RECORD), i=b"\x01"), "bad_request", "names a photo"),
        (opening(bytes(RECORD), p=bytes(2 * POSITION_BYTES)), "bad_request", "more positions"),
        (opening(bytes(RECORD * (MAX_FEATURES + 1))), "limit", "2048 features"),
        (opening(bytes(MAX_FRAME_BYTES)), "limit", "A frame may hold"),
        (opening(v=2), "bad_request", "version 1"),
        ({"t": "b", "n": 1}, "lost", "first batch"),
    ],
    ids=range(7),
)
def test_a_refusal_has_a_code_and_a_sentence(wire, frame, code, cause):
    reply = wire.ask(**frame)
    assert (reply["t"], reply["code"]) == ("error", code)
    assert cause in reply["message"]


def test_a_gap_fails_the_query_for_its_subscribers_too(server, wire):
    query_id = wire.open()["query_id"]
    assert "Batch 2 came before batch 1" in wire.ask(t="b", n=2)["message"]
    with Client(server.address) as client:
        *_, last = client.watch(query_id, timeout=20)
    assert (last.verdict, last.error) == ("failed", "Batch 2 came before batch 1.")


@pytest.mark.parametrize("method", ["auto", "embedded", "visual", "rerank3d"])
def test_the_largest_and_oddest_features_get_a_verdict(wire, known_photos, method):
    noise = np.random.default_rng(0).bytes(MAX_FEATURES * RECORD)
    repeated = packed(known_photos[0], 1) * MAX_FEATURES
    for features in (noise, repeated, bytes(len(noise)), b"\xff" * len(noise)):
        positions = features[: MAX_FEATURES * POSITION_BYTES]
        assert wire.open(features, p=positions, e=True, m=method)["verdict"] == "no_match"


def test_malformed_frames_crash_nothing_and_spoil_no_other_query(server, wire, stranger):
    features = packed(stranger, 32)
    expected = run(wire, features, [32])[1]
    processes = server.children()
    wire.open(features[: 16 * RECORD])
    with Wire(server.address) as bad:
        for parts in malformed_messages(10_000):
            bad.socket.send_multipart(parts)
            while bad.socket.poll(0):
                assert bad.receive().get("code") != "failed"
        while not bad.socket.poll(100) or bad.receive().get("query_id") != "last":
            bad.send(**opening(q="last", e=True))
    assert wire.ask(t="b", n=1, f=features[16 * RECORD :], e=True)["ranking"] == expected
    assert server.children() == processes
