"""frames_0_1_0.msgpack holds what the client of release 0.1.0 sent. Never record it again."""

import shutil
from pathlib import Path

import msgpack
import pytest

from tests.support.processes import Server
from tests.support.wire import Wire

RECORDED = msgpack.unpackb(Path(__file__).with_name("frames_0_1_0.msgpack").read_bytes())
CATALOG = Path(__file__).parents[2] / "common" / "catalog" / "format_1"
VERDICTS = {"searching", "match", "no_match", "cancelled", "failed"}


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with Server(shutil.copytree(CATALOG, tmp_path_factory.mktemp("old") / "catalog")) as server:
        yield server.address


def ask(wire, frame):
    wire.socket.send(frame)
    return wire.receive()


def replay(address, name):
    """As that client would: it has only features to send, and needs an update for each batch."""
    updates = []
    with Wire(address) as wire:
        for sequence, frame in enumerate(RECORDED[name], 1):
            updates.append(update := ask(wire, frame))
            assert (update["t"], update["attempt"], update["sequence"]) == ("update", 0, sequence)
            assert update["verdict"] in VERDICTS
            assert all({"object", "score"} <= row.keys() for row in update["ranking"])
            if update["verdict"] != "searching":
                return updates
    raise AssertionError("The last batch got no verdict.")


def first_events(wire):
    while not (events := wire.receive())["updates"]:
        assert (events["t"], events["ended"]) == ("events", False)
    return events


def test_its_query_is_answered_and_can_be_followed(address):
    updates = replay(address, "box")
    result = updates[-1]
    assert (result["verdict"], result["object"]) == ("match", "007")
    assert (result["metadata"]["title"], len(result["outline"])) == ("Boîte", 4)
    with Wire(address) as wire:
        events = [ask(wire, *RECORDED["watch box"])]
        while not events[-1]["ended"]:
            events.append(wire.receive())
    followed = [update for frame in events for update in frame["updates"]]
    assert [u["ranking"] for u in followed] == [u["ranking"] for u in updates]
    assert events[-1]["cursor"] == str(len(updates))


def test_its_options_take_effect_and_reach_the_feed(address):
    with Wire(address) as feed:
        ask(feed, *RECORDED["watch feed"])
        result = replay(address, "poster, every option")[-1]
        assert first_events(feed)["updates"][0]["query_id"] == result["query_id"]
    assert [found["object"] for found in result["objects"]] == ["E.12/3"]
    assert (len(result["ranking"]), len(result["pairs"][0]), result["source"]) == (1, 4, "door")


@pytest.mark.parametrize("name", ["noise", "poster, tag"])
def test_its_last_batch_ends_a_query_with_no_match(address, name):
    assert replay(address, name)[-1]["verdict"] == "no_match"


def test_it_cancels(address):
    with Wire(address) as wire, Wire(address) as other:
        assert ask(wire, *RECORDED["unfinished"])["verdict"] == "searching"
        assert ask(other, *RECORDED["cancel"]) == {"t": "ok"}
        assert wire.receive()["verdict"] == "cancelled"


def test_it_gets_the_status(address):
    with Wire(address) as wire:
        status = ask(wire, *RECORDED["status"])
    assert (status["t"], status["ready"], status["objects"]) == ("status", True, 2)
    assert {"problems", "open_queries"} <= status.keys()
    assert "bestfirst_ingest_queries_total" in status["metrics"]
