"""Reading Redis once for all subscribers, on a thread of its own."""

import json
import logging
import queue
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgpack

from bestfirst_proto.frames import Frame
from bestfirst_proto.limits import KEEPALIVE_SECONDS
from bestfirst_services.rankings import store

log = logging.getLogger(__name__)

BLOCK_MS = 50
"""How long one read waits for news, and so how long a new subscriber may wait."""
PAGE = 256
PAUSE_FOR_A_SUBSCRIBER, LONGEST_PAUSE = 0.002, 0.2
"""Seconds between reads. With many subscribers, updates go out in fewer, fuller frames."""

Delivery = tuple["Subscriber", bytes, bool]  # to whom, the frame, and whether it is the last
StreamEntry = tuple[str, str, Frame]  # the stream's id, the query's owner, the update


@dataclass(eq=False)
class Subscriber:
    peer: Any
    owner: str | None
    """Whose queries it may see, or None for everyone's."""
    query_id: str | None
    source: str | None
    after: str | None
    since: float
    """When the feed starts, on the monotonic clock, unless `after` says."""
    tag: str | None = None
    """It may see only the queries that searched within this tag."""
    position: str | None = None
    """How far the feed has been read for it."""
    is_active: bool = True
    told_at: float = 0.0

    def wants(self, owner: str, update: Frame) -> bool:
        return (
            self.owner in (None, owner)
            and self.tag in (None, update.get("tag"))
            and self.query_id in (None, update["query_id"])
            and self.source in (None, update["source"])
        )


class Subscriptions:
    def __init__(self, url: str, deliver: Callable[[list[Delivery]], None]) -> None:
        store.check_url(url)
        self._url, self._deliver = url, deliver
        self._redis: Any = None
        self._newcomers: queue.SimpleQueue[Subscriber] = queue.SimpleQueue()
        self._subscribers: list[Subscriber] = []
        self._frames: list[Delivery] = []
        threading.Thread(target=self._serve, daemon=True).start()

    def add(self, subscriber: Subscriber) -> None:
        """Serve it until its query ends, or until someone clears its `is_active`."""
        self._newcomers.put(subscriber)

    def _serve(self) -> None:
        while True:
            while not self._subscribers or not self._newcomers.empty():
                self._subscribers.append(self._newcomers.get())
            self._subscribers = [s for s in self._subscribers if s.is_active]
            pause = min(PAUSE_FOR_A_SUBSCRIBER * len(self._subscribers), LONGEST_PAUSE)
            try:
                self._redis = self._redis or store.connect(self._url, KEEPALIVE_SECONDS)
                self._start_newcomers()
                if self._read_feed():
                    pause = 0.0
            except store.FAILURES as error:
                log.debug("Cannot read Redis: %s", error)
                self._redis, pause = None, LONGEST_PAUSE
            self._keep_alive()
            self._flush()
            time.sleep(pause)

    def _start_newcomers(self) -> None:
        for subscriber in [s for s in self._subscribers if s.position is None]:
            if subscriber.query_id:
                # The feed's end first: whatever is not yet in the history will come after it.
                newest = self._redis.xrevrange(store.FEED, count=1)
                history = self._redis.xrange(store.query_key(subscriber.query_id, "updates"))
                self._tell_of_query(subscriber, _entries(history))
                subscriber.position = newest[0][0].decode() if newest else "0-0"
            else:
                subscriber.position = subscriber.after = subscriber.after or self._id_at(subscriber)
        self._flush()

    def _id_at(self, subscriber: Subscriber) -> str:
        """Where the feed stood when the subscriber asked, by Redis's own clock."""
        clock = "local t = redis.call('TIME') return t[1] * 1000 + math.floor(t[2] / 1000)"
        milliseconds = self._redis.eval(clock, 1, store.FEED)
        age = round(1000 * (time.monotonic() - subscriber.since))
        return f"{max(milliseconds - age - 1, 0)}-0"

    def _read_feed(self) -> bool:
        """Read on from each position that subscribers are at. True if more is waiting."""
        groups = defaultdict(list)
        for subscriber in self._subscribers:
            groups[subscriber.position].append(subscriber)
        is_behind = False
        for position, group in groups.items():
            block = BLOCK_MS if group is next(reversed(groups.values())) else None
            reply = self._redis.xread({store.FEED: position}, count=PAGE, block=block)
            if entries := _entries(reply[0][1] if reply else []):
                self._tell_group(group, entries)
                is_behind |= len(entries) == PAGE
        return is_behind

    def _tell_group(self, group: list[Subscriber], entries: list[StreamEntry]) -> None:
        position = entries[-1][0]
        by_query = defaultdict(list)
        for entry in entries:
            by_query[entry[2]["query_id"]].append(entry)
        frames: dict[tuple[str | None, ...], bytes | None] = {}
        for subscriber in group:
            subscriber.position = position
            if subscriber.query_id:
                self._tell_of_query(subscriber, by_query.get(subscriber.query_id, []))
                continue
            subscriber.after = position
            interest = (subscriber.owner, subscriber.tag, subscriber.source)
            if interest not in frames:
                updates = [{**u, "cursor": at} for at, o, u in entries if subscriber.wants(o, u)]
                frames[interest] = _events(updates, position) if updates else None
            if frame := frames[interest]:
                self._tell(subscriber, frame)

    def _tell_of_query(self, subscriber: Subscriber, entries: list[StreamEntry]) -> None:
        visible = [update for _, owner, update in entries if subscriber.wants(owner, update)]
        has_ended = any(update["verdict"] != "searching" for update in visible)
        seen = int(subscriber.after or 0)
        news = [{**u, "cursor": str(u["sequence"])} for u in visible if u["sequence"] > seen]
        if (news or has_ended) and subscriber.is_active:
            subscriber.after = news[-1]["cursor"] if news else subscriber.after
            self._tell(subscriber, _events(news, subscriber.after, has_ended), has_ended)

    def _keep_alive(self) -> None:
        overdue = time.monotonic() - KEEPALIVE_SECONDS
        for subscriber in self._subscribers:
            if subscriber.is_active and subscriber.told_at < overdue:
                self._tell(subscriber, _events([], subscriber.after))

    def _tell(self, subscriber: Subscriber, frame: bytes, is_last: bool = False) -> None:
        subscriber.told_at = time.monotonic()
        if is_last:
            subscriber.is_active = False
        self._frames.append((subscriber, frame, is_last))

    def _flush(self) -> None:
        if self._frames:
            frames, self._frames = self._frames, []
            self._deliver(frames)


def _entries(rows: list[Any]) -> list[StreamEntry]:
    return [(at.decode(), row[b"owner"].decode(), json.loads(row[b"update"])) for at, row in rows]


def _events(updates: list[Frame], cursor: str | None, ended: bool = False) -> bytes:
    return msgpack.packb({"t": "events", "updates": updates, "cursor": cursor, "ended": ended})
