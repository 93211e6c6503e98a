"""One search, without the socket: what to send, when, and when it is over."""

import math
import os
import time
from collections.abc import Callable
from functools import partial
from typing import TypedDict

from bestfirst.batches import Batches
from bestfirst.conversation import Conversation
from bestfirst.query_features import Photos, QueryFeatures
from bestfirst_proto import frames
from bestfirst_proto.frames import Frame
from bestfirst_proto.limits import DEFAULT_BUDGET, QUERY_ID_BYTES
from bestfirst_proto.options import Encoding, Options
from bestfirst_proto.updates import Update

WINDOW = 2
"""Unanswered batches. More would save round trips on a slow link, and waste bytes."""
PATIENCE_SECONDS = 0.04
"""An answer slower than this marks a slow link, where a second batch is worth its bytes."""


class SearchOptions(TypedDict, total=False):
    """The keyword arguments of `search` and `stream`. docs/python.md describes them."""

    method: str
    max_bytes: int
    early_stop: bool
    top: int
    encoding: Encoding
    find_all: bool
    pairs: bool
    tag: str | None
    focal: float | None
    source: str | None
    query_id: str | None
    caller: str | None


class Query(Conversation):
    outlives_interest = False

    def __init__(
        self,
        photos: Photos,
        *,
        method: str = Options.method,
        max_bytes: int = DEFAULT_BUDGET,
        early_stop: bool = Options.early_stop,
        top: int = Options.top,
        encoding: Encoding = Options.encoding,
        find_all: bool = Options.find_all,
        pairs: bool = Options.pairs,
        tag: str | None = None,
        focal: float | None = None,
        source: str | None = None,
        query_id: str | None = None,
        caller: str | None = None,
    ) -> None:
        self._started = time.monotonic()
        random_id = os.urandom(QUERY_ID_BYTES)
        self.id = query_id or random_id.hex()
        super().__init__(frames.CANCEL, "update", query_id=self.id, caller=caller)
        if not isinstance(photos, QueryFeatures):
            photos = QueryFeatures.of(photos, focal=focal)
        options = Options(photos.sizes, encoding, method, top, early_stop, find_all, pairs, tag)
        self._opening = frames.opening_values(options)
        self._opening.update(query_id=query_id or random_id, source=source, caller=caller)
        self._batches = Batches(photos, options, self._opening, max_bytes)
        self._attempt = self._answered = self._features_sent = self._bytes_sent = 0
        self._sent_at = 0.0

    def restart(self) -> None:
        if self._sent:
            self._attempt += 1
        self._sent = self._answered = self._features_sent = 0

    def due_at(self) -> float:
        unanswered = self._sent - self._answered
        if unanswered >= WINDOW or not self._batches.exists(self._sent):
            return math.inf
        is_patient = unanswered and self._batches.stops_early
        return self._sent_at + PATIENCE_SECONDS if is_patient else 0.0

    def preparation(self) -> Callable[[], object] | None:
        is_ready = self._batches.is_ready(self._sent)
        return None if is_ready else partial(self._batches.get, self._sent)

    def next_frame(self) -> bytes:
        batch = self._batches.get(self._sent)
        frame = frames.encode_batch(batch, {**self._opening, "attempt": self._attempt or None})
        self._sent += 1
        self._sent_at = time.monotonic()
        self._features_sent += self._batches.feature_count(batch)
        self._bytes_sent += len(frame)
        return frame

    @property
    def last_batch(self) -> frames.Batch:
        return self._batches.get(self._sent - 1)

    def progress(self) -> Frame:
        """What has been sent, as an update counts it."""
        return {
            "sequence": self._sent,
            "features_sent": self._features_sent,
            "bytes_sent": self._bytes_sent,
        }

    def farewell(self) -> bytes | None:
        return frames.encode(self._kind, **self._values) if self._sent else None

    def _is_meant_for_us(self, frame: Frame) -> bool:
        ours = (self.id, self._attempt)
        return "attempt" not in frame or (frame["query_id"], frame["attempt"]) == ours

    def _read(self, frame: Frame) -> list[Update]:
        self._answered = frame["sequence"]
        self.done = frame["verdict"] != "searching"
        if self.done:
            # Only the client knows what was still on its way when the verdict came.
            frame.update(self.progress(), sequence=self._answered)
        frame["elapsed_ms"] = round(1000 * (time.monotonic() - self._started), 2)
        return [Update.from_frame(frame)]
