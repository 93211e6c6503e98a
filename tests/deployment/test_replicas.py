"""Two chains behind HAProxy and a gateway, on PostgreSQL and a Redis Cluster with TLS."""

import itertools
import json
import re
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import pytest

from bestfirst import Client, QueryFeatures
from bestfirst_proto.credentials import Credentials
from bestfirst_services.keyring import Keyring
from tests.deployment.cluster import Pod, haproxy
from tests.deployment.redis_cluster import make_certificate, redis_cluster
from tests.support.gateways import browser_of
from tests.support.postgres import postgres
from tests.support.processes import Server, environment, wait_for
from tests.support.wire import Wire, answer_of

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(900)]

CLIENTS = 4
QUERIES = 100
"""How many are answered before and after each fault."""


def add(image, sample, catalog, home):
    command = [image / "bin/bestfirst", "add", sample / "catalog", "--catalog", catalog]
    subprocess.run(command, check=True, env=environment(TMPDIR=home, XDG_CACHE_HOME=home))


@pytest.fixture(scope="module")
def cluster(image, sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    key = Credentials.read(Keyring.ensure(folder / "keys").create("admin", "admin"))
    with ExitStack() as stack:
        nodes = stack.enter_context(redis_cluster(certificate=make_certificate(folder)))
        stores = {"catalog": stack.enter_context(postgres()), "redis": nodes[0].url}
        *chains, gateway = pods = [
            stack.enter_context(Pod(image, f"bestfirst-{name}", stores, folder / "keys"))
            for name in ("chain", "chain", "gateway")
        ]
        gateway.peers["bestfirst:7400"] = port = stack.enter_context(haproxy(chains, folder))
        for pod in pods:
            pod.create()  # all at once, on a database with no tables
        for pod in pods:
            pod.wait_for(pod.is_ready)
        add(image, sample, stores["catalog"], folder)
        balanced, *direct = [
            stack.enter_context(Client(f"127.0.0.1:{port}", key=key))
            for port in (port, *(chain.port for chain in chains))
        ]
        wait_for(lambda: all(client.status().objects == 6 for client in direct))
        http = stack.enter_context(browser_of(f"http://127.0.0.1:{gateway.port}", key.token))
        yield SimpleNamespace(
            pods=pods,
            chains=chains,
            key=key,
            port=port,
            balanced=balanced,
            direct=direct,
            http=http,
        )


@pytest.fixture(scope="module")
def cases(image, sample, tmp_path_factory):
    """Each query, with the answer of one `serve` on SQLite."""
    folder = tmp_path_factory.mktemp("alone")
    add(image, sample, folder / "catalog", folder)
    photos = sorted([*sample.glob("queries/*/*.jpg"), *sample.glob("strangers/*.jpg")])
    server = Server(folder / "catalog", command=[image / "bin/bestfirst"], TMPDIR=folder)
    with server, Client(server.address) as client:
        return [(query, answer_of(client.search(query))) for query in map(QueryFeatures.of, photos)]


def opened_on(client):
    metrics = client.status(metrics=True).metrics
    return float(re.search(r"^bestfirst_ingest_queries_total (\S+)", metrics, re.MULTILINE)[1])


def balancer_reaches_both(cluster):
    """It takes a moment to notice that a replica is back."""
    before = [opened_on(direct) for direct in cluster.direct]
    for _ in cluster.chains:
        with Wire(f"tcp://127.0.0.1:{cluster.port}", cluster.key) as wire:
            wire.open(e=True)
    return all(opened_on(d) > n for d, n in zip(cluster.direct, before, strict=True))


@contextmanager
def load_on(cluster, cases):
    """Yields a wait for more answers. Every query must get the answer that it should."""
    answered, is_over = [], threading.Event()

    def search():
        for query, expected in itertools.cycle(cases):
            if is_over.is_set():
                return
            result = client.search(query)
            assert answer_of(result) == expected
            answered.append(result.query_id)

    def wait_for_more():
        goal = len(answered) + QUERIES
        wait_for(lambda: len(answered) >= goal or any(load.done() for load in loads))

    wait_for(lambda: balancer_reaches_both(cluster))
    with Client(f"127.0.0.1:{cluster.port}", key=cluster.key) as client:
        before = [opened_on(direct) for direct in cluster.direct]
        with ThreadPoolExecutor(CLIENTS) as pool:
            loads = [pool.submit(search) for _ in range(CLIENTS)]
            try:
                wait_for_more()
                assert all(opened_on(d) > n for d, n in zip(cluster.direct, before, strict=True))
                yield wait_for_more
            finally:
                is_over.set()
        for load in loads:
            load.result()
    print(f"{len(answered)} queries, none lost or changed")


def test_every_probe_passes(cluster):
    # On a busy machine, one answer of Redis or of a probe may come too late.
    assert wait_for(lambda: all(pod.is_alive() and pod.is_ready() for pod in cluster.pods))
    assert wait_for(lambda: not any(client.status().problems for client in cluster.direct))


def test_replicas_answer_as_one_server_does(cluster, cases):
    assert len({name for _, (_, name, *_) in cases}) >= 6
    for client in (cluster.balanced, *cluster.direct):
        assert [answer_of(client.search(query)) for query, _ in cases] == [a for _, a in cases]


def test_a_subscriber_follows_a_query_on_another_replica(cluster, cases):
    serving, other = cluster.direct
    updates = list(serving.stream(cases[0][0], early_stop=False))
    followed = list(other.watch(updates[-1].query_id, timeout=60))
    assert len(updates) > 1
    assert list(map(answer_of, followed)) == list(map(answer_of, updates))
    events = cluster.http.get(f"/v1/queries/{updates[-1].query_id}/events").text
    assert json.dumps(updates[-1].object) in events


def test_a_query_that_is_replayed_on_another_replica_ends_once(cluster):
    first, second = (f"tcp://127.0.0.1:{chain.port}" for chain in cluster.chains)
    with Wire(first, cluster.key) as left, Wire(second, cluster.key) as replay:
        left.open(q="moved", s="replays")
        replay.open(q="moved", s="replays", a=1)
        replay.ask(t="b", n=1, e=True)
        left.ask(t="b", n=1, e=True)
        for wire, marker in [(left, "a"), (replay, "b")]:  # each replica writes in order
            wire.open(q=marker, s="replays", e=True)
    feed = cluster.balanced.watch(source="replays", after="0-0", timeout=60)
    seen = Counter((update.query_id, update.verdict) for update in itertools.islice(feed, 4))
    ends = [(query_id, "no_match") for query_id in ("moved", "a", "b")]
    assert seen == Counter([("moved", "searching"), *ends])


def test_killing_a_replica_under_load_loses_no_query(cluster, cases):
    with load_on(cluster, cases) as wait_for_more:
        for chain in cluster.chains:
            chain.kill()
            wait_for_more()
            chain.create()
            chain.wait_for(chain.is_ready)


def test_a_rolling_update_drops_no_query(cluster, cases):
    with load_on(cluster, cases) as wait_for_more:
        for chain in cluster.chains:
            with Wire(f"tcp://127.0.0.1:{chain.port}", cluster.key) as slow:
                assert slow.open()["verdict"] == "searching"
                chain.begin_deleting()
                chain.wait_for(lambda chain=chain: not chain.is_ready())
                wait_for_more()
                assert slow.ask(t="b", n=1, e=True)["verdict"] == "no_match"
            assert chain.finish_deleting() == [0, 0, 0, 0]
            chain.create()
            chain.wait_for(chain.is_ready)


def test_clients_leave_a_replica_that_one_slow_query_keeps_draining(cluster, cases):
    draining, (query, expected) = cluster.chains[0], cases[0]
    with ExitStack() as stack:
        clients, before = [], opened_on(cluster.direct[0])
        while opened_on(cluster.direct[0]) == before:  # until one has landed on it
            clients.append(Client(f"127.0.0.1:{cluster.port}", key=cluster.key, timeout=15))
            stack.enter_context(clients[-1]).search(query)
        slow = stack.enter_context(Wire(f"tcp://127.0.0.1:{draining.port}", cluster.key))
        slow.open()
        draining.begin_deleting()
        stack.callback(draining.wait_for, draining.is_ready)
        stack.callback(draining.create)
        stack.callback(draining.finish_deleting)
        stack.callback(slow.ask, t="b", n=1, e=True)
        draining.wait_for(lambda: not draining.is_ready())
        assert answer_of(clients[-1].search(query)) == expected


def test_an_added_object_is_found_on_both_within_two_seconds(cluster, stranger):
    query, photo = QueryFeatures.of(stranger), {"photo": stranger.read_bytes()}
    assert all(client.search(query).object != "new" for client in cluster.direct)
    cluster.http.post("/v1/objects", data={"id": "new"}, files=photo).raise_for_status()
    added = time.monotonic()
    wait_for(lambda: all(client.status().objects == 7 for client in cluster.direct))
    seconds = time.monotonic() - added
    print(f"In both indexes after {seconds:.2f} s")
    assert [client.search(query).object for client in cluster.direct] == ["new", "new"]
    assert seconds < 2
    assert cluster.http.post("/v1/search", files=photo).json()["object"] == "new"
    cluster.http.delete("/v1/objects/new").raise_for_status()
    wait_for(lambda: all(client.search(query).object != "new" for client in cluster.direct))
