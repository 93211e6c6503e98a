import signal
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import psutil
import pytest

from bestfirst import BusyError, Client, QueryFeatures
from bestfirst_services.ingest.queries import MAX_IN_CHAIN
from tests.support.processes import Server, wait_for
from tests.support.wire import RECORD, Wire, answer_of, opening, packed

OPTIONS = {"max_bytes": 2048}


@pytest.fixture(scope="module")
def victim(sample_catalog):
    with Server(sample_catalog) as server:
        yield server


@pytest.fixture
def client(victim):
    with Client(victim.address, timeout=120) as client:
        wait_for(lambda: not client.status().problems)
        yield client


@pytest.fixture(scope="module")
def queries(known_photos, stranger):
    return [QueryFeatures.of(photo) for photo in (*known_photos[:2], stranger)]


@pytest.mark.parametrize("name", ["ingest", "quantizer", "geometry", "scorer"])
def test_a_kill_under_load_changes_no_answer(victim, client, queries, name):
    # A source of the same length, since it takes from the budget.
    expected = [answer_of(client.search(q, source=name.upper(), **OPTIONS)) for q in queries]
    results, is_over = [], threading.Event()

    def load(number):
        while not is_over.wait(0.005):
            results.append((number, client.search(queries[number], source=name, **OPTIONS)))

    feed = client.watch(source=name, timeout=120)
    with ThreadPoolExecutor() as pool:
        loads = [pool.submit(load, number) for number in range(3)]
        try:
            wait_for(lambda: len(results) > 5)
            killed = victim.children()[name]
            killed.kill()
            wait_for(lambda: victim.children().get(name, killed) != killed)
            before = len(results)
            wait_for(lambda: len(results) > before + 10 or any(one.done() for one in loads), 120)
        finally:
            is_over.set()
    assert [one.exception() for one in loads] == [None] * 3
    assert all(answer_of(result) == expected[number] for number, result in results)
    if name != "scorer":  # which may die holding updates that a slow Redis had yet to take
        last = client.search(queries[0], source=name).query_id
        ends = Counter()
        for update in feed:
            if update.query_id == last:
                break
            ends[update.query_id] += update.final
        assert ends == {result.query_id: 1 for _, result in results}


def test_a_stage_that_lost_the_first_batch_does_not_score_the_rest(victim, client, stranger):
    features = packed(stranger, 32)
    with Wire(victim.address) as wire:
        wire.open(features[: 16 * RECORD])
        victim.signal("geometry")
        wait_for(lambda: "geometry" in victim.children() and client.status().ready)
        reply = wire.ask(t="b", n=1, f=features[16 * RECORD :], e=True)
    assert reply["code"] == "lost"


@pytest.mark.parametrize("fault", [signal.SIGSTOP, signal.SIGKILL])
def test_searches_go_on_without_redis_and_subscriptions_resume(victim, client, queries, fault):
    expected = answer_of(client.search(queries[0]))
    with ThreadPoolExecutor() as pool:
        feed = client.watch(source=fault.name, timeout=60)
        seen = pool.submit(lambda: next(update for update in feed if update.final))
        victim.signal("redis", fault)
        result = client.search(queries[0], source=fault.name)
        if fault == signal.SIGSTOP:
            (problem,) = wait_for(lambda: client.status().problems)
            assert "Redis" in problem
            assert client.status().ready
            victim.signal("redis", signal.SIGCONT)
        assert answer_of(result) == answer_of(seen.result()) == expected


def test_a_full_chain_answers_busy_and_clients_get_in_later(victim, client, queries):
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        wires = [stack.enter_context(Wire(victim.address)) for _ in range(MAX_IN_CHAIN + 1)]
        victim.signal("quantizer", signal.SIGSTOP)
        try:
            for wire in wires:
                wire.send(**opening(e=True))
            (refused,) = wait_for(lambda: [wire for wire in wires if wire.socket.poll(0)])
            assert refused.receive()["code"] == "busy"
            with Client(victim.address, timeout=3) as hasty, pytest.raises(BusyError):
                hasty.search(queries[0])
            assert not client.status().ready
            patient = pool.submit(client.search, queries[0])
        finally:
            victim.signal("quantizer", signal.SIGCONT)
        assert patient.result().verdict == "match"
        assert {wire.receive()["verdict"] for wire in wires if wire is not refused} == {"no_match"}


def test_a_client_that_never_reads_holds_nobody_up(victim, client, queries):
    with Wire(victim.address) as deaf:
        deaf.send(t="w")
        for _ in range(5000):
            deaf.send(t="unknown")
        assert client.search(queries[0]).verdict == "match"


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is for Linux")
def test_a_message_of_endless_parts_only_restarts_ingest(victim, client, queries):
    ingest = victim.children()["ingest"]
    with Wire(victim.address) as wire:
        wire.socket.send_multipart([bytes(1_000_000)] * 2600, copy=False)
        wait_for(lambda: victim.children().get("ingest", ingest) != ingest)
    assert client.search(queries[0]).verdict == "match"


def test_stalled_and_vanished_queries_end_at_the_deadline(sample_catalog):
    with (
        Server(sample_catalog, BESTFIRST_QUERY_SECONDS=3) as server,
        Client(server.address) as client,
        Wire(server.address) as stalled,
    ):
        with Wire(server.address) as vanishing:
            ids = [vanishing.open()["query_id"], stalled.open()["query_id"]]
        assert stalled.receive()["code"] == "deadline"
        wait_for(lambda: client.status().open_queries == 0)
        ids.append(stalled.open()["query_id"])
        server.signal("ingest")  # then the scorer must end it
        for query_id in ids:
            verdicts = [update.verdict for update in client.watch(query_id, timeout=60)]
            assert verdicts == ["searching", "failed"]
        processes = psutil.Process(server.process.pid).children(recursive=True)
        server.process.kill()
        wait_for(lambda: not any(map(is_alive, processes)))


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_sigterm_finishes_open_queries_and_refuses_new_ones(victim, client, known_photos):
    """The last to use `victim`."""
    processes = victim.children().values()
    with Wire(victim.address) as wire, Wire(victim.address) as latecomer:
        wire.open()
        victim.process.terminate()
        # A slow probe is "not ready" too, before the signal has reached ingest.
        wait_for(lambda: "shutting down" in " ".join(client.status().problems))
        assert not client.status().ready
        assert latecomer.open()["code"] == "busy"
        reply = wire.ask(t="b", n=1, f=packed(known_photos[0], 248), e=True)
    assert reply["object"] == known_photos[0].parent.name
    assert victim.process.wait(60) == 0
    assert not any(map(is_alive, processes))
