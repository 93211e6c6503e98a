import time

import msgpack
import psutil
import pytest
import redis

from bestfirst_services.rankings import publisher, store
from bestfirst_services.rankings.publisher import Publication, Publisher
from bestfirst_services.rankings.subscriptions import Subscriber, Subscriptions
from tests.services.rankings.test_publisher import publication, publish_all, stored
from tests.support.processes import wait_for
from tests.support.redis_servers import local_redis


@pytest.fixture
def url():
    """A Redis of its own, as small as the one that `serve` starts."""
    with local_redis("--maxmemory", "128mb", "--maxmemory-policy", "volatile-ttl") as port:
        yield f"redis://127.0.0.1:{port}"


class Reader:
    def __init__(self, url, *, owner=None, query_id=None, source=None, after=None):
        self.frames = []
        self.subscriber = Subscriber(None, owner, query_id, source, after, time.monotonic())
        Subscriptions(url, self._receive).add(self.subscriber)
        wait_for(lambda: self.subscriber.position)

    def _receive(self, deliveries):
        self.frames += [msgpack.unpackb(frame) for _, frame, _ in deliveries]

    def until(self, query_id):
        """All the updates, once one of this query has come."""

        def updates():
            told = [update for frame in list(self.frames) for update in frame["updates"]]
            return any(update["query_id"] == query_id for update in told) and told

        told = wait_for(updates)
        self.subscriber.is_active = False
        return told


def result(query_id, owner="me", ticket=None, **more):
    update = publication(query_id, 1, "match").update | {"source": None, **more}
    return Publication(owner, update, ticket)


def gaps(updates):
    return [update["query_id"] for update in updates if update.get("gap")]


def newest(connection):
    return connection.xrevrange(store.FEED, count=1)[0][0].decode()


def test_large_results_keep_the_feed_within_its_bytes_and_a_gap_is_told_once(url):
    early = newest(publish_all(url, result("first")))
    large = [result(f"q{n}", metadata={"text": "x" * 60_000}) for n in range(1500)]
    for start in range(0, 1200, 300):
        late = newest(publish_all(url, *large[start : start + 300]))
    connection = publish_all(url, *large[1200:])
    size = connection.memory_usage(store.FEED, samples=0)
    assert store.FEED_BYTES / 2 < size < 1.25 * store.FEED_BYTES

    in_time = Reader(url, after=late, owner="me").until("q1499")
    assert ([update["query_id"] for update in in_time[:300]], gaps(in_time)) == (
        [f"q{n}" for n in range(1200, 1500)],
        [],
    )
    too_late = Reader(url, after=early).until("q1499")
    assert gaps(too_late) == [too_late[0]["query_id"]] != ["q0"]


@pytest.mark.parametrize("loss", ["expired", "restarted"])
def test_a_feed_that_has_gone_is_a_gap_for_those_who_had_not_read_it(url, loss):
    behind = newest(publish_all(url, result("read")))
    connection = publish_all(url, result("unread"))
    caught_up = newest(connection)
    connection.delete(store.FEED) if loss == "expired" else connection.flushall()
    wait_for(lambda: 1000 * time.time() > int(caught_up.partition("-")[0]) + 5)
    fresh = Reader(url)
    publish_all(url, result("next"))
    assert gaps(fresh.until("next")) == []
    assert gaps(Reader(url, after=behind).until("next")) == ["next"]
    # After a restart, nobody can know.
    assert gaps(Reader(url, after=caught_up).until("next")) == ["next"] * (loss == "restarted")


def test_a_gap_waits_for_the_next_update_that_the_subscriber_wants(url):
    cursor = newest(publish_all(url))
    publish_all(url, result("missed", source="kiosk")).delete(store.FEED)
    connection = publish_all(url, result("other"))
    reader = Reader(url, source="kiosk", after=cursor)
    wait_for(lambda: reader.subscriber.position == newest(connection) and reader.frames)
    assert {frame["cursor"] for frame in reader.frames} == {cursor}
    publish_all(url, result("wanted", source="kiosk"), result("later", source="kiosk"))
    assert gaps(reader.until("later")) == ["wanted"]


def test_a_scorer_that_restarts_while_redis_is_away_leaves_a_gap(url):
    server = publish_all(url, publication("before", 1))
    [(cursor, _)] = server.xrevrange(store.FEED, count=1)
    reader = Reader(url, after=cursor.decode())
    process = psutil.Process(server.info()["process_id"])
    process.suspend()
    try:
        restarted = Publisher(url, 60)
        wait_for(lambda: restarted.problem)
    finally:
        process.resume()
    restarted.publish([publication("after", 1)])
    assert gaps(reader.until("after")) == ["after"]


def test_updates_that_never_reached_redis_are_a_gap(monkeypatch):
    monkeypatch.setattr(publisher, "BACKLOG_BYTES", 2000)
    with local_redis() as port:
        url, connection = f"redis://127.0.0.1:{port}", redis.Redis(port=port)
        reader, writer = Reader(url), Publisher(url, 60)
        connection.config_set("maxmemory", 1)
        writer.publish([result("dropped"), result("kept")])
        connection.config_set("maxmemory", 0)
        assert [(u["query_id"], u["gap"]) for u in reader.until("kept")] == [("kept", True)]


def test_ids_rise_although_the_clock_of_redis_was_set_back(url):
    connection = publish_all(url)
    ahead = f"{round(1000 * time.time()) + 3_600_000}-0"
    connection.hset(store.FEED_LOG, "last", ahead)
    connection.delete(store.FEED)
    publish_all(url, result("next"))
    assert gaps(Reader(url, after=ahead).until("next")) == []


def test_a_query_whose_first_updates_have_gone_says_so(url):
    steps = [result("q", sequence=n, verdict="searching" if n < 3 else "match") for n in (1, 2, 3)]
    publish_all(url, steps[0]).delete(store.query_key("q", "updates"))
    publish_all(url, *steps[1:])
    told = Reader(url, query_id="q").until("q")
    assert [(update["sequence"], update.get("gap")) for update in told] == [(2, True), (3, None)]


def test_each_owner_of_one_id_is_on_the_feed_and_follows_their_own(url):
    feed = Reader(url)
    publish_all(url, result("q", "ann", object="a"), result("q", "bob", object="b"), result("end"))
    assert [u["object"] for u in feed.until("end") if u["query_id"] == "q"] == ["a", "b"]
    for owner, expected in [("ann", ["a"]), ("bob", ["b"]), (None, ["a"])]:
        assert [u["object"] for u in Reader(url, owner=owner, query_id="q").until("q")] == expected


def test_a_new_query_under_a_used_id_is_on_the_feed_but_no_repeat_or_replay_is(url):
    first, second, replay = (result("q", ticket=ticket) for ticket in (11, 12, None))
    connection = publish_all(url, first, first, replay, second, first, second, replay)
    assert stored(connection, store.FEED, "q") == [(1, "match")] * 2
