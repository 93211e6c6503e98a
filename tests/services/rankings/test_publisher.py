import json
import signal
import uuid

import psutil
import pytest
import redis

from bestfirst_services.rankings.publisher import Publication, Publisher
from tests.support.processes import free_port, wait_for
from tests.support.redis_servers import local_redis


def publication(query_id, sequence, verdict="searching", owner="me", **scores):
    ranking = [{"object": name, "score": score} for name, score in scores.items()]
    update = {"query_id": query_id, "sequence": sequence, "verdict": verdict, "ranking": ranking}
    return Publication(owner, update | {"source": None})


def stored(store, key, query_id):
    updates = [json.loads(row[b"update"]) for _, row in store.xrange(key)]
    return [(u["sequence"], u["verdict"]) for u in updates if u["query_id"] == query_id]


def publish_all(url, *publications):
    """Returns once Redis has seen them all."""
    store, marker = redis.Redis.from_url(url), uuid.uuid4().hex
    Publisher(url, 60).publish([*publications, publication(marker, 1)])
    wait_for(lambda: store.exists(f"bestfirst:{{feed}}:state:{marker}:me"))
    return store


@pytest.fixture
def query():
    return uuid.uuid4().hex


def test_the_ranking_is_replaced_whole_and_everything_expires(redis_url, query):
    store = publish_all(redis_url, publication(query, 1, a=1, b=2), publication(query, 2, c=3.25))
    ranking = store.zrange(f"bestfirst:query:{{{query}}}:ranking", 0, -1, withscores=True)
    assert [tuple(row) for row in ranking] == [(b"c", 3.25)]
    keys = store.keys(f"*{query}*")
    assert len(keys) == 4
    assert all(0 < store.ttl(key) <= 60 for key in keys)


def test_a_replayed_query_ends_exactly_once(redis_url, query):
    attempts = [(1,), (2,), (1,), (2,), (1, "cancelled"), (3, "match"), (4,)]
    store = publish_all(redis_url, *(publication(query, *attempt) for attempt in attempts))
    for key in (f"bestfirst:query:{{{query}}}:updates", "bestfirst:{feed}"):
        assert stored(store, key, query) == [(1, "searching"), (2, "searching"), (3, "cancelled")]


def test_another_owner_cannot_write_into_a_query(redis_url, query):
    store = publish_all(redis_url, publication(query, 1), publication(query, 2, "match", "you"))
    assert stored(store, f"bestfirst:query:{{{query}}}:updates", query) == [(1, "searching")]


def test_updates_wait_for_a_redis_that_is_away(query):
    port = free_port()
    publisher = Publisher(f"redis://127.0.0.1:{port}", 60)
    publisher.publish([publication(query, 1, "match")])
    wait_for(lambda: publisher.problem)
    with local_redis(port=port):
        wait_for(lambda: not publisher.problem)
        assert stored(redis.Redis(port=port), "bestfirst:{feed}", query) == [(1, "match")]


@pytest.mark.parametrize("fault", ["frozen", "full"])
def test_nothing_is_lost_or_doubled_while_redis_fails(fault, query):
    with local_redis() as port:
        store, publisher = redis.Redis(port=port), Publisher(f"redis://127.0.0.1:{port}", 60)
        process = psutil.Process(store.info()["process_id"])
        publisher.publish([publication(query, 1)])
        wait_for(lambda: stored(store, "bestfirst:{feed}", query))
        process.suspend() if fault == "frozen" else store.config_set("maxmemory", 1)
        publisher.publish([publication(query, 2)])
        publisher.publish([publication(query, 3, "match")])
        wait_for(lambda: publisher.problem)
        process.send_signal(signal.SIGCONT)
        store.config_set("maxmemory", 0)
        wait_for(lambda: not publisher.problem)
        assert [sequence for sequence, _ in stored(store, "bestfirst:{feed}", query)] == [1, 2, 3]
