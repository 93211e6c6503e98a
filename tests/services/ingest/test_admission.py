"""Each frame shows a limited key and a visitor their own part, and nothing else.

A new type of frame needs a test here that `covers` it.
"""

import secrets
from contextlib import contextmanager

import msgpack
import pytest

from bestfirst_proto import frames, requests
from bestfirst_proto.scope import Scope
from bestfirst_services.ingest.admission import shown_frame
from tests.support.tenants import (
    CURATORS,
    KEYS,
    METADATA,
    NEWCOMER,
    OPERATOR,
    OTHER_TAG,
    PUBLIC,
    RIVAL,
    TAG,
    VIEWERS,
    VISITOR,
)
from tests.support.wire import Wire, opening, packed

COVERED = set()
WAYS = [*(("zeromq", one) for one in KEYS), *(("gateway", one) for one in VIEWERS)]


def covers(*kinds):
    COVERED.update(kinds)
    ids = [f"{viewer.name} by {way}" for way, viewer in WAYS]
    return pytest.mark.parametrize(("way", "viewer"), WAYS, ids=ids)


class Checked(Wire):
    """Searches every frame that it gets for leaks."""

    def __init__(self, address, key, viewer, **always):
        super().__init__(address, key)
        self._viewer, self._always = viewer, always

    def send(self, **frame):
        super().send(**frame, **self._always)

    def receive(self):
        return self._viewer.check(super().receive())


@pytest.fixture
def connect(tenants, way, viewer):
    """Opens a connection with the viewer's key, or one on which the gateway acts for them."""
    visitor = f":{secrets.token_hex(12)}"

    @contextmanager
    def opened():
        if way == "zeromq":
            key, always = tenants.keys[viewer], {}
        elif viewer is VISITOR:
            key, always = tenants.keyring.own, {"u": visitor}
        else:
            holder = tenants.keyring.holder_of_token(tenants.keys[viewer].token)
            key, always = tenants.keyring.own, {"u": holder.owner}
        with Checked(tenants.server.address, key, viewer, **always) as wire:
            yield wire

    return opened


def result_of(wire, photo, **options):
    """Sends the features in a batch after the opening."""
    first = wire.open(**options)
    if first["t"] == "error":
        return first
    return wire.ask(t="b", n=1, f=packed(photo, 504), e=True)


def updates_until(wire, query_id):
    updates = []
    while not any(one["query_id"] == query_id and one["verdict"] != "searching" for one in updates):
        updates += wire.receive()["updates"]
    return updates


def test_every_type_of_frame_is_covered():
    assert set(requests._KINDS) == COVERED


@covers(frames.OPEN, frames.BATCH)
def test_a_query(connect, tenants, viewer):
    with connect() as wire:
        result = result_of(wire, tenants.photos["shared"], k=10, l=True, r=True)
        assert result["metadata"] == result["objects"][0]["metadata"] == viewer.metadata
        twinned = result_of(wire, tenants.photos["ours"])
        named = {twinned.get("object"), *twinned["ties"]} - {None}
        assert named == {"ours", "theirs-twin"} & set(viewer.objects)
        theirs = result_of(wire, tenants.photos["theirs"], g="" if viewer.tag else None)
        assert theirs.get("object") == (None if viewer.tag else "theirs")
        assert result_of(wire, tenants.photos["ours"], g=f" {TAG}")["object"] == "ours"
        if viewer.tag:
            used, unused = (wire.open(g=tag) for tag in (OTHER_TAG, "nobodys"))
            assert used == unused and used["code"] == "forbidden"


@covers(frames.CANCEL)
def test_a_cancellation(connect, tenants):
    with connect() as wire, Wire(tenants.server.address, tenants.keys[RIVAL]) as rival:
        query_id = rival.open()["query_id"]
        assert wire.ask(t="c", q=query_id) == wire.ask(t="c", q="nobodys") == {"t": "ok"}
        last = rival.ask(t="b", n=1, f=packed(tenants.photos["theirs"], 504), e=True)
        assert last["object"] == "theirs"


@covers(frames.STATUS)
def test_the_status(connect, tenants, viewer):
    with connect() as wire, Wire(tenants.server.address, tenants.keys[RIVAL]) as rival:
        query_id = rival.open()["query_id"]
        status = wire.ask(t="s", metrics=True)
        rival.ask(t="c", q=query_id)
    assert (status["objects"], status["metrics"]) == (len(viewer.objects), None)
    assert (status["open_queries"] == 0) == bool(viewer.tag or viewer is VISITOR)


@covers(frames.WATCH)
def test_a_subscription(connect, tenants, viewer):
    follows_all = viewer.role == "admin" and not viewer.tag
    with connect() as feed, connect() as wire, connect() as history, connect() as anothers:
        feed.ask(t="w")
        others = tenants.search_as_others()
        with tenants.client(OPERATOR) as operator:
            in_the_hall = operator.search(tenants.photos["shared"], tag=TAG).query_id
        own = result_of(wire, tenants.photos["shared"])["query_id"]
        updates = updates_until(feed, own)
        assert updates[-1]["metadata"] == viewer.metadata
        seen = {update["query_id"] for update in updates}
        assert seen & set(others) == (set(others) if follows_all else set())
        assert (in_the_hall in seen) == (viewer.role == "admin")
        history.send(t="w", q=own)
        assert updates_until(history, own)[-1]["metadata"] == viewer.metadata
        assert anothers.ask(t="w", q=others[0])["ended"] == follows_all


@pytest.mark.parametrize("viewer", KEYS, ids=lambda viewer: viewer.name)
def test_a_limited_key_acts_for_nobody_else(tenants, viewer):
    rival = tenants.keyring.holder_of_token(tenants.keys[RIVAL].token).owner
    with Wire(tenants.server.address, tenants.keys[viewer]) as wire:
        for frame in (opening(), {"t": "w"}, {"t": "c", "q": "any"}, {"t": "s"}):
            assert wire.ask(**frame, u=rival)["code"] == "forbidden"


def test_the_gateway_cannot_act_for_a_key_that_ingest_does_not_know(tenants):
    with Wire(tenants.server.address, tenants.keyring.own) as wire:
        assert wire.open(u="unheard-of:0a1b2c3d")["code"] == "forbidden"


def test_a_key_whose_tag_is_on_no_object_hears_of_no_other(tenants):
    address, key = tenants.server.address, tenants.keys[NEWCOMER]
    with Checked(address, key, NEWCOMER) as wire, Checked(address, key, NEWCOMER) as history:
        assert result_of(wire, tenants.photos["theirs"], q="newcomers").get("object") is None
        history.send(t="w", q="newcomers")
        assert updates_until(history, "newcomers")
        status = wire.ask(t="s")
    assert (status["ready"], status["objects"]) == (False, 0)


def test_an_admin_sees_the_private_fields_of_a_limited_keys_match(tenants):
    with tenants.client(CURATORS[-1]) as limited, tenants.client(OPERATOR) as operator:
        result = limited.search(tenants.photos["ours"])
        assert result.metadata == PUBLIC
        assert list(operator.watch(result.query_id, timeout=30))[-1].metadata == METADATA


def test_a_public_fields_value_is_left_whole():
    value = {"metadata": {"of": "a scan"}}
    frame = {"updates": [{"objects": [{"metadata": {"title": value, "price": 1}}]}]}
    shown = msgpack.unpackb(shown_frame(msgpack.packb(frame), Scope(fields=())))
    assert shown == {"updates": [{"objects": [{"metadata": {"title": value}}]}]}
