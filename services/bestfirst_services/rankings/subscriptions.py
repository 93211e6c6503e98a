"""Reading Redis once for all subscribers, on a thread of its own."""

import json
import logging
import queue
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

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

# The feed's id of ARGV[1] ms ago, by Redis's own clock, and the id at which its records start.
_ID_AT = """
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
redis.call('HSETNX', KEYS[1], 'start', string.format('%d-0', now - 1))
return {string.format('%d-0', math.max(now - ARGV[1] - 1, 0)), redis.call('HGET', KEYS[1], 'start')}
"""


class StreamEntry(NamedTuple):
    id: str
    owner: str
    update: Frame
    previous: str
    """On the feed: the id of the entry that was written before it."""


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
    has_gap: bool = False
    """It may have missed updates, and its next one will say so."""
    is_active: bool = True
    told_at: float = 0.0

    def wants(self, entry: StreamEntry) -> bool:
        return (
            self.owner in (None, entry.owner)
            and self.tag in (None, entry.update.get("tag"))
            and self.query_id in (None, entry.update["query_id"])
            and self.source in (None, entry.update["source"])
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
                self._tell_history(subscriber, subscriber.query_id)
                subscriber.position = newest[0][0].decode() if newest else "0-0"
            else:
                subscriber.position = subscriber.after = subscriber.after or self._id_at(subscriber)
        self._flush()

    def _tell_history(self, subscriber: Subscriber, query_id: str) -> None:
        for owner in dict.fromkeys([None, subscriber.owner]):
            rows = self._redis.xrange(store.query_key(query_id, "updates", owner))
            self._tell_of_query(subscriber, _entries(rows))

    def _id_at(self, subscriber: Subscriber) -> str:
        """Where the feed stood when the subscriber asked, by Redis's own clock."""
        age = round(1000 * (time.monotonic() - subscriber.since))
        ids: list[bytes] = self._redis.eval(_ID_AT, 1, store.FEED_LOG, age)
        return max((one.decode() for one in ids), key=_order)

    def _read_feed(self) -> bool:
        """Read on from each position that subscribers are at. True if more is waiting."""
        groups = defaultdict(list)
        for subscriber in self._subscribers:
            groups[subscriber.position or ""].append(subscriber)
        is_behind = False
        for position, group in groups.items():
            block = BLOCK_MS if group is next(reversed(groups.values())) else None
            reply = self._redis.xread({store.FEED: position}, count=PAGE, block=block)
            if entries := _entries(reply[0][1] if reply else []):
                self._tell_group(group, position, entries)
                is_behind |= len(entries) == PAGE
        return is_behind

    def _tell_group(self, group: list[Subscriber], start: str, entries: list[StreamEntry]) -> None:
        position = entries[-1].id
        read = zip([start, *(entry.id for entry in entries)], entries, strict=False)
        gaps = {entry.id for before, entry in read if _order(entry.previous) > _order(before)}
        by_query = defaultdict(list)
        for entry in entries:
            by_query[entry.update["query_id"]].append(entry)
        pages: dict[tuple[object, ...], tuple[bytes | None, bool]] = {}
        for subscriber in group:
            if subscriber.query_id:
                if gaps:
                    self._tell_history(subscriber, subscriber.query_id)
                self._tell_of_query(subscriber, by_query.get(subscriber.query_id, []))
            else:
                interest = (subscriber.owner, subscriber.tag, subscriber.source, subscriber.has_gap)
                if interest not in pages:
                    pages[interest] = _page(subscriber, entries, gaps)
                frame, subscriber.has_gap = pages[interest]
                # Its cursor stays before an untold gap, which a reconnection then finds again.
                if not subscriber.has_gap:
                    subscriber.after = position
                if frame:
                    self._tell(subscriber, frame)
            subscriber.position = position

    def _tell_of_query(self, subscriber: Subscriber, entries: list[StreamEntry]) -> None:
        news, has_ended = [], False
        for entry in entries:
            if has_ended or not subscriber.wants(entry):
                continue
            subscriber.owner = entry.owner  # of two queries with one id, an admin follows the first
            update, seen = entry.update, int(subscriber.after or 0)
            has_ended = update["verdict"] != "searching"
            if update["sequence"] > seen:
                # A query that is cut short skips the batches that were still waiting.
                is_cut_short = update["verdict"] in ("cancelled", "failed")
                subscriber.after = str(update["sequence"])
                has_gap = update["sequence"] > seen + 1 and not is_cut_short
                news.append(_delivered(update, subscriber.after, has_gap))
        if (news or has_ended) and subscriber.is_active:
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


def _page(
    subscriber: Subscriber, entries: list[StreamEntry], gaps: set[str]
) -> tuple[bytes | None, bool]:
    """The frame with the entries that it wants, and whether a gap remains to be told."""
    updates, has_gap = [], subscriber.has_gap
    for entry in entries:
        has_gap |= entry.id in gaps
        if subscriber.wants(entry):
            updates.append(_delivered(entry.update, entry.id, has_gap))
            has_gap = False
    if not updates:
        return None, has_gap
    return _events(updates, updates[-1]["cursor"] if has_gap else entries[-1].id), has_gap


def _delivered(update: Frame, cursor: str, has_gap: bool) -> Frame:
    return {**update, "cursor": cursor, **({"gap": True} if has_gap else {})}


def _entries(rows: list[Any]) -> list[StreamEntry]:
    return [
        StreamEntry(
            id.decode(),
            row[b"owner"].decode(),
            json.loads(row[b"update"]),
            row.get(b"previous", b"0-0").decode(),
        )
        for id, row in rows
    ]


def _order(id: str) -> tuple[int, int]:
    milliseconds, _, number = id.partition("-")
    return int(milliseconds), int(number or 0)


def _events(updates: list[Frame], cursor: str | None, ended: bool = False) -> bytes:
    return msgpack.packb({"t": "events", "updates": updates, "cursor": cursor, "ended": ended})
