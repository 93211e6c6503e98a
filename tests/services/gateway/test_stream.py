"""`/v1/stream`, and the bounds on connections."""

import secrets
import socket
import sys
from contextlib import ExitStack, suppress

import msgpack
import pytest
from websockets.exceptions import InvalidStatus

from bestfirst_proto.limits import MAX_BATCHES
from bestfirst_services.gateway import limits
from bestfirst_services.gateway.assets import assets
from tests.support.gateways import browser_of, events, lone_gateway, new_address, stream_to
from tests.support.processes import free_port, wait_for
from tests.support.proxies import Proxy
from tests.support.wire import Wire, opening, packed


@pytest.fixture(scope="module")
def query(known_photos):
    features = packed(known_photos[0], 120)
    return lambda **more: opening(features, e=True, **more)


def test_a_query_gets_the_answer_that_ingest_gives(server, query, known_photos):
    with stream_to(server.url) as stream, Wire(server.address) as wire:
        relayed, direct = stream.ask(**query()), wire.ask(**query())
        assert relayed["object"] == known_photos[0].parent.name
        for name in ("ranking", "outline", "bytes_sent"):
            assert relayed[name] == direct[name]


def test_a_token_comes_in_the_first_frame_or_a_header_until_it_is_revoked(stocked, new_key, query):
    name, token = new_key()
    with (
        stream_to(stocked.url, token=token) as one,
        stream_to(stocked.url, {"Authorization": f"Bearer {token}"}) as other,
    ):
        assert one.ask(**query())["verdict"] == "match"
        assert other.ask(t="w")["t"] == "events"
        stocked.keyring.revoke(name)
        assert one.last_words()["code"] == other.last_words()["code"] == "unauthorized"
    with stream_to(stocked.url, token=token) as stream:
        assert stream.last_words()["code"] == "unauthorized"


def test_without_public_search_a_visitor_is_refused(stocked, query):
    with (
        lone_gateway(server=stocked.address, keys=stocked.keyring.folder) as gateway,
        stream_to(f"http://127.0.0.1:{gateway.port}") as stream,
    ):
        stream.send(**query())
        assert stream.last_words()["code"] == "unauthorized"


def test_only_admitted_sites_may_connect(server, guarded, other_site):
    for url, origin in [(server.url, other_site), (guarded.url, "https://elsewhere.example")]:
        with pytest.raises(InvalidStatus, match="403"), stream_to(url, {"Origin": origin}):
            pass
    for headers in [
        {"Origin": other_site},
        {"Origin": guarded.url},
        {"Origin": "https://museum.example", "X-Forwarded-Host": "museum.example"},
    ]:
        with stream_to(guarded.url, headers) as stream:
            assert stream.ask(t="s")["t"] == "status"


def test_no_frame_can_name_its_caller_or_read_the_metrics(stocked, query):
    for frame in [query(u="desk"), {"t": "w", "u": None}, {"t": "c", "q": "x", "u": "desk"}]:
        for hello in ({}, {"token": stocked.token}):
            with stream_to(stocked.url, **hello) as stream:
                stream.send(**frame)
                assert stream.last_words()["code"] == "forbidden"
    with stream_to(stocked.url) as stream:
        status = {"t": "status", "ready": True, "objects": 1, "problems": []}
        assert stream.ask(t="s", metrics=True) == status


def test_callers_follow_and_cancel_only_their_own_queries(stocked, admin, query):
    secret, source = secrets.token_hex(12), secrets.token_hex(4)

    def followed(**hello):
        with stream_to(stocked.url, **hello) as stream:
            stream.send(t="w", s=source, age=60_000)
            seen = []
            while "mine" not in seen:
                seen += [update["query_id"] for update in stream.receive()["updates"]]
            return set(seen)

    with stream_to(stocked.url) as other, stream_to(stocked.url, visitor=secret) as own:
        assert other.ask(**opening(q="theirs", s=source))["verdict"] == "searching"
        assert own.ask(t="c", q="theirs") == {"t": "ok"}
        assert other.ask(t="b", n=1, e=True)["verdict"] == "no_match"
        own.ask(**query(q="mine", s=source))
    assert followed(visitor=secret) == {"mine"}
    assert followed(token=stocked.token) == {"mine", "theirs"}
    with (
        browser_of(stocked.url, headers={"Bestfirst-Visitor": secret}) as http,
        events(http, "/v1/queries/mine/events") as updates,
    ):
        assert list(updates)[-1][1]["verdict"] == "match"


def test_a_visitor_shares_one_allowance_with_http(stocked):
    address = {"X-Forwarded-For": new_address()}
    with stream_to(stocked.url, address, visitor="x" * 16) as stream:
        with browser_of(stocked.url, headers=address) as http:
            wait_for(lambda: http.post("/v1/search").status_code == 429)
        wait_for(lambda: stream.ask(**opening(e=True)).get("code") == "rate")
        wait_for(lambda: stream.ask(**opening(e=True)).get("verdict") == "no_match")


def test_a_visitor_has_few_queries_open_and_a_closed_socket_frees_its_own(stocked):
    address = {"X-Forwarded-For": new_address()}
    with ExitStack() as stack:
        most = limits.MAX_RELAYED_SEARCHES[1]
        *streams, late = [
            stack.enter_context(stream_to(stocked.url, address)) for _ in range(most + 1)
        ]
        assert {stream.ask(**opening())["verdict"] for stream in streams} == {"searching"}
        assert "too many searches" in late.ask(**opening())["message"]
        streams[0].socket.close()
        wait_for(lambda: late.ask(**opening()).get("verdict"))


@pytest.mark.parametrize(
    ("messages", "code"),
    [
        (["text"], "bad_request"),
        ([b"\xc1"], "bad_request"),
        ([msgpack.packb({"t": "h", "token": 5})], "bad_request"),
        ([bytes(600_000)], "limit"),
        ([msgpack.packb({"t": "b", "n": 1})], "lost"),
        ([msgpack.packb(opening()), *[msgpack.packb({"t": "b", "n": 1})] * MAX_BATCHES], "limit"),
    ],
    ids=["text", "not msgpack", "wrong hello", "too large", "no open", "endless batches"],
)
def test_a_wrong_frame_gets_a_sentence_and_ends_the_connection(server, messages, code):
    with stream_to(server.url) as stream:
        for message in messages:
            stream.socket.send(message)
        assert stream.last_words()["code"] == code


def test_a_client_hears_when_ingest_goes_or_is_not_there(server, query):
    with Proxy(server.port) as link, lone_gateway(server=f"tcp{link.url[4:]}") as gateway:
        with stream_to(f"http://127.0.0.1:{gateway.port}") as stream:
            assert stream.ask(**query())["verdict"] == "match"
            link.cut()
            assert stream.last_words()["code"] == "unavailable"
        link.restore()
        with stream_to(f"http://127.0.0.1:{gateway.port}") as stream:
            assert stream.ask(**opening())["verdict"] == "searching"
            gateway.terminate()
            stream.last_words()
        assert gateway.wait() == 0
        assert "Traceback" not in gateway.stderr.read()
    with (
        lone_gateway(server=f"tcp://127.0.0.1:{free_port()}") as gateway,
        stream_to(f"http://127.0.0.1:{gateway.port}", visitor="x" * 16) as stream,
    ):
        assert stream.last_words()["code"] == "unavailable"


CRAMPED = """
from bestfirst_cli.main import main
from bestfirst_services.gateway import limits

limits.MAX_CONNECTIONS, limits.STALL_SECONDS, limits.HELLO_SECONDS = 2, 0.5, 0.5
main()
"""


def test_connections_are_capped_and_those_that_stall_are_dropped(server):
    def ask():
        connection = stack.enter_context(socket.create_connection(("127.0.0.1", gateway.port)))
        with suppress(ConnectionError):
            connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
            return connection.recv(4096) and connection

    with (
        lone_gateway([sys.executable, "-c", CRAMPED], server=server.address) as gateway,
        ExitStack() as stack,
    ):
        with stream_to(f"http://127.0.0.1:{gateway.port}") as silent:
            assert silent.last_words() is None
        deaf, _ = wait_for(ask), wait_for(ask)
        assert not ask()
        deaf.sendall(b"GET /client/codec.json HTTP/1.1\r\nHost: localhost\r\n\r\n" * 500)
        wait_for(ask)


def test_the_client_with_its_constants_is_small_and_cached(http):
    paths = ["bestfirst.js", *(path for path in assets() if path.startswith("client/"))]
    answers = [http.get(f"/{path}").raise_for_status() for path in paths]
    assert {"client/codec.json", "client/matchability.json"} < set(paths)
    assert sum(answer.num_bytes_downloaded for answer in answers) <= 100_000
    again = http.get("/bestfirst.js", headers={"If-None-Match": answers[0].headers["ETag"]})
    assert again.status_code == 304
    assert http.get("/client/missing.js").status_code == 404
