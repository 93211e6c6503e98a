import stat
from dataclasses import replace

import pytest
import zmq

from bestfirst import AccessError, Client, DeadlineError, RequestError, UnavailableError
from bestfirst_proto.credentials import Credentials
from bestfirst_services.keyring import Keyring
from bestfirst_services.transport.envelopes import Envelope
from bestfirst_services.transport.serialization import dumps
from bestfirst_services.transport.sockets import Link, Sockets
from tests.support.processes import Server, free_port, wait_for
from tests.support.wire import Wire, packed


@pytest.fixture(scope="module")
def keyring(tmp_path_factory):
    return Keyring.ensure(tmp_path_factory.mktemp("access") / "keys")


@pytest.fixture(scope="module")
def keys(keyring):
    roles = {"ann": "search", "bob": "search", "leaver": "search", "boss": "admin"}
    return {name: Credentials.read(keyring.create(name, role)) for name, role in roles.items()}


@pytest.fixture(scope="module")
def guarded(sample_catalog, keyring, keys):
    with Server(sample_catalog, "--keys", keyring.folder, BESTFIRST_LOG_LEVEL="debug") as server:
        yield server
        secrets = [text for key in keys.values() for text in (key.secret, key.token)]
        assert not any(secret in server.output for secret in [*secrets, keyring.own.secret])


@pytest.fixture
def clients(guarded, keys):
    opened = {name: Client(guarded.address, key=key) for name, key in keys.items()}
    yield opened
    for client in opened.values():
        client.close()


def test_only_the_owner_reads_the_key_files(keyring, keys):
    paths = [keyring.folder, *keyring.folder.iterdir()]
    assert {stat.S_IMODE(path.stat().st_mode) for path in paths} == {0o700, 0o600}
    assert keys["ann"].token not in (keyring.folder / "ann.allowed").read_text()
    assert keyring.holder_of_token(keys["ann"].token).name == "ann"
    assert keyring.holder_of_token("") is None


@pytest.mark.parametrize("name", ["../outside", "", ":services", "ann"])
def test_a_name_is_no_path_and_replaces_no_key(keyring, keys, name):
    with pytest.raises(RequestError):
        keyring.create(name, "admin")


def test_strangers_stay_out(guarded, keys, known_photos):
    public, secret = (key.decode() for key in zmq.curve_keypair())
    unlisted = replace(keys["ann"], public=public, secret=secret)
    with Client(guarded.address, key=unlisted) as client, pytest.raises(AccessError):
        client.search(known_photos[0])
    with Client(guarded.address) as client, pytest.raises(UnavailableError, match="key"):
        client.search(known_photos[0])


def test_a_search_key_follows_only_its_own_queries(clients, known_photos):
    feed = clients["bob"].watch(timeout=20)
    anns, bobs = (clients[name].search(known_photos[0]).query_id for name in ("ann", "bob"))
    assert next(feed).query_id == bobs
    for name in ("ann", "boss"):
        assert list(clients[name].watch(anns, timeout=20))[-1].verdict == "match"
    with pytest.raises(DeadlineError):
        next(clients["bob"].watch(anns, timeout=0.5))
    with pytest.raises(AccessError):
        next(clients["bob"].watch(anns, caller="ann"))
    assert clients["bob"].status(metrics=True).metrics is None


def test_nobody_writes_into_or_cancels_anothers_query(guarded, keys, clients, known_photos):
    with Wire(guarded.address, keys["ann"]) as ann, Wire(guarded.address, keys["bob"]) as bob:
        query_id = ann.open()["query_id"]
        clients["bob"].cancel(query_id)
        assert bob.open(q=query_id, a=5, e=True)["verdict"] == "no_match"
        assert ann.ask(t="b", n=1, f=packed(known_photos[0], 248), e=True)["verdict"] == "match"
    assert [update.verdict for update in clients["boss"].watch(query_id)] == ["searching", "match"]


def test_a_reused_routing_id_inherits_nothing(guarded, keys, clients, known_photos):
    def subscribers():
        lines = clients["boss"].status(metrics=True).metrics.splitlines()
        return next(line for line in lines if line.startswith("bestfirst_ingest_subscribers"))

    with Wire(guarded.address, keys["boss"], b"desk") as boss:
        assert boss.ask(t="w")["t"] == "events"
    wait_for(lambda: subscribers().endswith(" 0.0"))
    with Wire(guarded.address, keys["bob"], b"desk") as bob:
        clients["ann"].search(known_photos[0])
        assert bob.ask(t="b", n=1)["code"] == "lost"


def test_a_revoked_key_stops_working_on_open_connections(guarded, keyring, keys):
    with Wire(guarded.address, keys["leaver"]) as asker, Wire(guarded.address, keys["leaver"]) as w:
        assert asker.ask(t="s")["t"] == "status"
        assert w.ask(t="w")["t"] == "events"
        keyring.revoke("leaver")
        wait_for(lambda: asker.ask(t="s").get("code") == "forbidden")
        wait_for(lambda: w.receive().get("code") == "forbidden")


def test_a_tcp_link_admits_only_the_servers_own_key(keyring, keys):
    address, sockets = f"tcp://127.0.0.1:{free_port()}", Sockets(keyring)
    try:
        link = Link(sockets, keyring, address, address)
        admin = {
            zmq.CURVE_SERVERKEY: keys["boss"].server.encode(),
            zmq.CURVE_PUBLICKEY: keys["boss"].public.encode(),
            zmq.CURVE_SECRETKEY: keys["boss"].secret.encode(),
        }
        outsiders = [sockets.new(zmq.PUSH, options) for options in ({}, admin)]
        for outsider in outsiders:
            outsider.connect(address)
            outsider.send(dumps([Envelope(0, (), None, None, "outsider")]))
        received = []
        while len(received) < 20:
            link.send([Envelope(0, (), None, None, "service")])
            link.flush()
            link.inbox.poll(20)
            received += link.receive()
        assert {envelope.body for envelope in received} == {"service"}
        with pytest.raises(AccessError, match="needs keys"):
            Link(sockets, None, "tcp://0.0.0.0:1", address)
    finally:
        sockets.close()
