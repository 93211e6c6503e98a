"""Writing updates to Redis without ever making a search wait for it."""

import json
import logging
import threading
import time
from collections import deque
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import msgpack

from bestfirst_proto.frames import Frame
from bestfirst_services.rankings import store

log = logging.getLogger(__name__)

INLINE_SECONDS = 0.02
"""The longest that a search waits. After one failure, a thread takes over until Redis is back."""
RETRYING_SECONDS = 1.0
PAUSE_SECONDS = 0.25
BACKLOG_BYTES = 32 * 1024 * 1024
"""Updates kept for when Redis returns. The oldest are dropped first."""
_WRITES_A_TRIP = 100

_SCRIPT = files(__package__).joinpath("append.lua").read_text()
_to_json = json.JSONEncoder(separators=(",", ":")).encode


@dataclass(frozen=True)
class Publication:
    owner: str
    update: Frame
    ticket: int | None = None
    """Set for a first attempt only, to tell a new query that reuses an id from a replay."""

    @property
    def final(self) -> bool:
        return bool(self.update["verdict"] != "searching")


class _Write:
    """The script's two runs for one update: on the query's keys, then on the feed's."""

    def __init__(self, publication: Publication, retention: int) -> None:
        update = dict(publication.update)
        query_id, sequence = update["query_id"], update.pop("sequence")
        rest = _to_json(update)[1:]
        ranking = [value for row in update["ranking"] for value in (row["score"], row["object"])]
        owner, ticket = publication.owner, f"{publication.ticket or ''}"
        shared = (owner, sequence, int(publication.final), rest, retention, ticket)
        parts = ("state", "updates", "ranking")
        history = [store.query_key(query_id, part, who) for who in (None, owner) for part in parts]
        feed = (store.feed_state_key(query_id, owner), store.FEED, store.FEED_LOG)
        self.runs = (
            (6, *history, "history", *shared, msgpack.packb(ranking)),
            (3, *feed, "feed", *shared, store.FEED_LENGTH, store.FEED_BYTES),
        )
        self.size = len(rest) + 1024
        self.expires = time.monotonic() + retention


class Publisher:
    """The script ignores repeats, so a write that may have failed is simply made again."""

    def __init__(self, url: str, retention: int) -> None:
        store.check_url(url)
        self.problem: str | None = None
        self._url, self._retention = url, retention
        self._inline: Any = None
        self._retrying: Any = None
        self._digest = ""
        self._is_inline = self._has_lost = False
        self._backlog: deque[_Write] = deque()
        self._backlog_bytes = 0
        self._lock = threading.Lock()
        self._wake = threading.Event()
        threading.Thread(target=self._keep_retrying, daemon=True).start()

    def publish(self, publications: list[Publication]) -> None:
        writes = [_Write(publication, self._retention) for publication in publications]
        if not writes:
            return
        with self._lock:
            if self._is_inline:
                try:
                    self._send(self._inline, writes)
                    return
                except store.FAILURES:
                    self._is_inline = False
            self._backlog.extend(writes)
            self._backlog_bytes += sum(write.size for write in writes)
            while self._backlog_bytes > BACKLOG_BYTES:
                self._drop_oldest()
                self._has_lost = True
        self._wake.set()

    def _send(self, client: Any, writes: list[_Write]) -> None:
        # Histories first: a subscriber that has read the feed's end must find the rest there.
        rounds = list(zip(*(write.runs for write in writes), strict=True))
        store.run_script(client, self._digest, rounds)

    def _drop_oldest(self) -> None:
        self._backlog_bytes -= self._backlog.popleft().size

    def _keep_retrying(self) -> None:
        has_reached_redis = False
        while True:
            try:
                self._catch_up()
            except store.FAILURES as error:
                if self.problem is None:
                    log.warning("Redis failed, so subscriptions are paused: %s", error)
                # A scorer before this one may have died with updates that waited for Redis.
                self._has_lost |= not has_reached_redis
                self.problem = store.problem_with(error)
                self._is_inline, self._retrying = False, None
                time.sleep(PAUSE_SECONDS)
            else:
                if self.problem:
                    log.warning("Redis is back")
                self.problem, has_reached_redis = None, True
                self._wake.wait(RETRYING_SECONDS)
                self._wake.clear()

    def _catch_up(self) -> None:
        """Check on Redis, write the backlog, and hand the writing back to `publish`."""
        if self._retrying is None:
            self._retrying, self._inline = store.connect(self._url, RETRYING_SECONDS), None
            store.try_out(self._retrying)
        self._digest = self._retrying.script_load(_SCRIPT)
        while not self._is_inline:
            with self._lock:
                while self._backlog and self._backlog[0].expires < time.monotonic():
                    self._drop_oldest()
                    self._has_lost = True
                writes = [self._backlog[i] for i in range(min(len(self._backlog), _WRITES_A_TRIP))]
                if not writes and self._inline and not self._has_lost:
                    self._is_inline = True
                    return
            if self._has_lost:
                self._retrying.hset(store.FEED_LOG, "lost", store.LOST)
                self._has_lost = False
            if not writes:
                self._inline = self._connect_inline()
                if not self._inline:
                    return
            self._send(self._retrying, writes)
            with self._lock:
                for write in writes:
                    if self._backlog and self._backlog[0] is write:
                        self._drop_oldest()

    def _connect_inline(self) -> Any:
        """None where Redis is too far away to answer in time. This thread then does all writes."""
        try:
            return store.connect(self._url, INLINE_SECONDS)
        except store.FAILURES:
            return None
