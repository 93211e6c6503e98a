"""The client's side of the protocol in proto/README.md.

A `Query` says what to send, when, and when the search is over. It sends the `Batches` that fit its
budget, and the patches and regions that the server asks for. An `Exchange` carries it, or any other
`Call`, over a connection and through restarts. Nothing here blocks, so `Client`, `AsyncClient` and
`Catalog` all run this code.
"""

import math
import os
import random
import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
import zmq

from bestfirst.connection import Connection
from bestfirst.query_features import Photos, QueryFeatures
from bestfirst_proto import errors, frames
from bestfirst_proto.features import Features
from bestfirst_proto.frames import Batch, Frame, encode_batch
from bestfirst_proto.limits import (
    CHECKPOINTS,
    DEFAULT_BUDGET,
    MAX_FEATURES,
    PIXEL_BYTES,
    QUERY_ID_BYTES,
)
from bestfirst_proto.options import Options
from bestfirst_proto.packing import POSITION_BYTES, RECORD_BYTES, pack, pack_positions
from bestfirst_proto.patches import PatchRequest
from bestfirst_proto.regions import RegionRequest, shelf_allowances, shelf_budget
from bestfirst_proto.updates import Found, Update

if TYPE_CHECKING:
    from bestfirst_common.pipeline import Scored, StoredPictures
    from bestfirst_common.scoring.model import Model

WINDOW = 2
"""Unanswered batches. More would save round trips on a slow link, and waste bytes."""
PATIENCE_SECONDS = 0.04
"""An answer slower than this marks a slow link, where a second batch is worth its bytes."""


class Call:
    """A remote call: one request and its reply. Queries and subscriptions go on for longer."""

    has_tagged_replies = False
    """Whether its late replies can be told from those of the connection's next call."""

    def __init__(self, kind: str, reply_type: str, **values: object) -> None:
        self.done = False
        self.reply: Frame = {}
        self._kind, self._reply_type, self._values = kind, reply_type, values
        self._sent = 0

    def restart(self) -> None:
        """Begin again, because the server has forgotten us."""
        self._sent = 0

    def due_at(self) -> float:
        """When the next frame should go, on the monotonic clock."""
        return math.inf if self._sent else 0.0

    def preparation(self) -> Callable[[], object] | None:
        """Slow work that the next frame needs, for an event loop to put on a thread."""
        return None

    def next_frame(self) -> bytes:
        self._sent += 1
        return frames.encode(self._kind, **self._values)

    def receive(self, frame: Frame) -> list[Update]:
        """The updates in a frame. Raises the error in an error frame that is meant for us."""
        if not self._is_meant_for_us(frame):
            return []
        if frame["t"] == "error":
            raise errors.error_from(frame["code"], frame["message"])
        return self._read(frame) if frame["t"] == self._reply_type else []

    def cancellation(self) -> bytes | None:
        """The frame to send when the caller gives up."""
        return None

    def _is_meant_for_us(self, frame: Frame) -> bool:
        # Only replies about a query name an attempt, and those outlive their call.
        return "attempt" not in frame

    def _read(self, frame: Frame) -> list[Update]:
        self.reply, self.done = frame, True
        return []


class Query(Call):
    """One search. It takes `SearchOptions`."""

    has_tagged_replies = True

    def __init__(
        self,
        photos: Photos,
        *,
        max_bytes: int | None = None,
        pixels: bool = True,
        focal: float | None = None,
        source: str | None = None,
        query_id: str | None = None,
        caller: str | None = None,
        **options: Any,
    ) -> None:
        self._started = time.monotonic()
        random_id = os.urandom(QUERY_ID_BYTES)
        self.id = query_id or random_id.hex()
        super().__init__(frames.CANCEL, "update", query_id=self.id, caller=caller)
        if not isinstance(photos, QueryFeatures):
            photos = QueryFeatures.of(photos, focal=focal)
        self._photos, self.source = photos, source
        if options.get("pose") or options.get("camera") is not None:
            options.update(pose=True, camera=photos.camera(options.get("camera")))
        self.options, budget = _divided(Options(photos.sizes, **options), photos, max_bytes, pixels)
        self._opening = frames.opening_values(self.options)
        self._opening.update(query_id=query_id or random_id, source=source, caller=caller)
        self._batches = Batches(photos, self.options, self._opening, budget)
        self._attempt = self._bytes_sent = 0
        self.restart()

    def restart(self) -> None:
        if self._sent:
            self._attempt += 1
        self._sent = self._answered = self._feature_batches = self._features_sent = 0
        self._sent_at, self._allowance = 0.0, self.options.pixel_bytes
        self._region_allowance = self.options.region_bytes
        self._request: PatchRequest | RegionRequest | None = None
        self._answer: Batch | None = None
        self._found: list[Found] = []
        self._sent_with_patch = 0

    def due_at(self) -> float:
        if self._request:
            return 0.0
        unanswered = self._sent - self._answered
        is_waiting = unanswered >= WINDOW or self._answered < self._sent_with_patch
        if is_waiting or not self._batches.exists(self._feature_batches):
            return math.inf
        may_be_wasted = unanswered and self.options.stops_early
        return self._sent_at + PATIENCE_SECONDS if may_be_wasted else 0.0

    def preparation(self) -> Callable[[], object] | None:
        if self._request and self.options.region_bytes and not self._answer:
            return self._prepare_answer
        is_ready = self._request or self._batches.is_ready(self._feature_batches)
        return None if is_ready else partial(self._batches.get, self._feature_batches)

    def _prepare_answer(self) -> Batch:
        request, photos = self._request, self._photos
        assert request
        if isinstance(request, RegionRequest):
            features = pack(photos.region(request), self.options.encoding)
            self._answer = Batch(self._sent, features, region=request.box)
        else:
            cut = photos.detailed_patch if self.options.region_bytes else photos.patch
            self._answer = Batch(self._sent, b"", pixels=cut(request))
        return self._answer

    def next_frame(self) -> bytes:
        if self._request:
            batch = self._answer or self._prepare_answer()
            self._request, self._answer, self._sent_with_patch = None, None, self._sent + 1
        else:
            batch = replace(self._batches.get(self._feature_batches), number=self._sent)
            self._feature_batches += 1
        frame = encode_batch(batch, {**self._opening, "attempt": self._attempt or None})
        self.last_batch, self._sent_at = batch, time.monotonic()
        self._sent += 1
        self._features_sent += self._batches.feature_count(batch)
        self._bytes_sent += len(frame)
        return frame

    def progress(self) -> Frame:
        """What has been sent, as an update counts it."""
        return {
            "sequence": self._sent,
            "features_sent": self._features_sent,
            "bytes_sent": self._bytes_sent,
        }

    def run_in_process(
        self, snapshot: Any, pictures: StoredPictures, model: Model | None = None
    ) -> Iterator[Scored]:
        """Be the server too: check the query as ingest does, and score each batch in turn."""
        from bestfirst_common.pipeline import in_a_row
        from bestfirst_proto.requests import Open, parse

        stages = in_a_row(snapshot, cast(Open, parse(self.next_frame())).options(), pictures, model)
        while (scored := stages(self.last_batch)).ranking.verdict == "searching":
            yield scored
            self._request = scored.request
            self.next_frame()
        yield scored

    def cancellation(self) -> bytes | None:
        return frames.encode(self._kind, **self._values) if self._sent else None

    def _is_meant_for_us(self, frame: Frame) -> bool:
        ours = (self.id, self._attempt)
        return "attempt" not in frame or (frame["query_id"], frame["attempt"]) == ours

    def _read(self, frame: Frame) -> list[Update]:
        self._answered = frame["sequence"]
        self.done = frame["verdict"] != "searching"
        if "patch" in frame:
            self._request = PatchRequest(**frame["patch"])
            self._allowance -= self._request.cost
            if self._allowance < 0:
                raise errors.BestfirstError("The server asked for more pixels than it was offered.")
        if "region" in frame:
            self._request = RegionRequest(frame["region"]["box"], frame["region"]["features"])
            self._region_allowance -= self._request.cost(self.options.encoding)
            if self._region_allowance < 0:
                raise errors.BestfirstError("The server asked for more regions than it may.")
        if self.done:
            # Only the client knows what was still on its way when the verdict came.
            frame.update(self.progress(), sequence=self._answered)
        frame["elapsed_ms"] = round(1000 * (time.monotonic() - self._started), 2)
        update = Update.from_frame(frame)
        self._found = self._found + update.found
        is_unlisted = self._found and update.verdict in ("searching", "cancelled")
        return [replace(update, objects=self._found) if is_unlisted else update]


def _divided(
    options: Options, photos: QueryFeatures, budget: int | None, pixels: bool
) -> tuple[Options, int]:
    """`options` with the allowances for what the server may ask for, and the bytes left."""
    if options.encoding not in RECORD_BYTES:
        raise errors.RequestError(
            f"The encoding must be compact or sift, not {options.encoding!r}."
        )
    patches = regions = 0
    if options.find_all and photos.original is not None:
        budget = shelf_budget(photos.sizes[0], options.encoding) if budget is None else budget
        patches, regions = shelf_allowances(budget, pixels)
    else:
        budget = DEFAULT_BUDGET if budget is None else budget
        if pixels and photos.has_pixels and budget >= PIXEL_BYTES:
            patches = min(budget // 4, budget if options.find_all else PIXEL_BYTES)
    return replace(options, pixel_bytes=patches, region_bytes=regions), budget - patches - regions


# With no verdict to wait for: a quick first ranking, then few batches, to save headers and refits.
_ENDS_WITHOUT_EARLY_STOP = (CHECKPOINTS[0], *CHECKPOINTS[4:-1:2], MAX_FEATURES)
# Room for the header of a later batch, with one position and one photo number.
_HEADER_BYTES = 32


class Batches:
    """Plans each batch when it is first needed, and keeps it, so a replay sends the same."""

    def __init__(
        self, features: QueryFeatures, options: Options, opening: Frame, budget: int
    ) -> None:
        self._source, self._encoding, self._opening = features, options.encoding, opening
        self._record = RECORD_BYTES[options.encoding]
        self._ends = CHECKPOINTS if options.stops_early else _ENDS_WITHOUT_EARLY_STOP
        self._room, self._count = budget, 0  # bytes left, and features planned
        self._planned: list[Batch] = []

    def exists(self, number: int) -> bool:
        return number == 0 or not self._planned[number - 1].last

    def is_ready(self, number: int) -> bool:
        """Whether `get(number)` would return without extracting features."""
        return number < len(self._planned) or self._source.has_ready(self._next_end())

    def get(self, number: int) -> Batch:
        if number == len(self._planned):
            batch = self._plan()
            self._planned.append(batch)
            self._room -= self._size(batch)
            self._count += self.feature_count(batch)
        return self._planned[number]

    def feature_count(self, batch: Batch) -> int:
        return len(batch.features) // self._record

    def _next_end(self) -> int:
        affordable = self._count + max(self._room // self._record, 1)
        return min(self._ends[len(self._planned)], affordable)

    def _plan(self) -> Batch:
        number = len(self._planned)
        features = self._source.first(self._next_end())[self._count :]
        batch = self._packed(number, features)
        is_full = self._count + len(features) == self._ends[number] < MAX_FEATURES
        if is_full and self._room - self._size(batch) >= _HEADER_BYTES + self._record:
            return batch
        batch = replace(batch, last=True)
        while self._size(batch) > self._room:
            if self.feature_count(batch) <= 1:
                raise errors.RequestError(
                    f"A budget of {self._room} bytes holds no feature; raise it."
                )
            batch = self._shortened(batch)
        return batch

    def _packed(self, number: int, features: Features) -> Batch:
        placed = np.logical_and.accumulate(np.isfinite(features.positions[:, 0]))
        return Batch(
            number,
            pack(features, self._encoding),
            pack_positions(features.positions[placed]) if placed.any() else b"",
            features.photos.tobytes() if features.photos.any() else b"",
        )

    def _shortened(self, batch: Batch) -> Batch:
        count = self.feature_count(batch) - 1
        return replace(
            batch,
            features=batch.features[: count * self._record],
            positions=batch.positions[: count * POSITION_BYTES],
            photos=batch.photos[:count],
        )

    def _size(self, batch: Batch) -> int:
        return len(encode_batch(batch, self._opening))


class Subscription(Call):
    """Remembers its cursor, so that after a reconnection it misses and repeats nothing."""

    def __init__(
        self, query_id: str | None, source: str | None, after: str | None, caller: str | None
    ) -> None:
        super().__init__(
            frames.WATCH, "events", query_id=query_id, source=source, after=after, caller=caller
        )
        self._created = time.monotonic()

    def next_frame(self) -> bytes:
        # The feed starts when the caller asked for it, however late the connection comes.
        self._values["age"] = round(1000 * (time.monotonic() - self._created))
        return super().next_frame()

    def _read(self, frame: Frame) -> list[Update]:
        self._values["after"], self.done = frame["cursor"], frame["ended"]
        return [Update.from_frame(update) for update in frame["updates"]]


SILENCE_SECONDS = 5.0
"""After this long with no frame, a connection is taken for dead and replaced."""
FIRST_CONTACT_SECONDS = 1.0
"""How long to go on trying an address that turns us away and has never answered."""
BACKOFF_SECONDS = (0.05, 1.0)
"""The first and the longest pause before another attempt."""


class Wait(NamedTuple):
    """Sleep until a frame arrives, or until sending is possible if `writing`."""

    seconds: float
    writing: bool


Step = Update | Wait | Callable[[], object]


class Exchange:
    """Carries a call through restarts and overload. It never blocks, but yields waits."""

    def __init__(self, connection: Connection, call: Call, timeout: float | None) -> None:
        self._connection, self._call, self._timeout = connection, call, timeout
        self._started = self._active_at = time.monotonic()
        self._deadline = math.inf if timeout is None else self._started + timeout
        self._resume_at = 0.0
        self._backoff = BACKOFF_SECONDS[0]
        self._last_error: errors.BestfirstError | None = None

    def steps(self) -> Generator[Step]:
        """Updates for the caller, waits, and slow work to run, until the call is done."""
        connection, call = self._connection, self._call
        try:
            while not call.done:
                if frame := connection.receive():
                    connection.server.has_answered = True
                    self._active_at, self._last_error = time.monotonic(), None
                    try:
                        updates = call.receive(frame)
                    except (errors.BusyError, errors.LostError) as error:
                        self._back_off(error)
                    else:
                        yield from updates
                elif step := self._step():
                    yield step
        finally:
            if not call.done and (cancellation := call.cancellation()):
                connection.send(cancellation)

    def _step(self) -> Step | None:
        connection, call = self._connection, self._call
        self._notice_events()
        now = time.monotonic()
        self._give_up_if_late(now)
        if now > self._active_at + SILENCE_SECONDS:
            connection.reopen()
            call.restart()
            self._active_at = now
        due_at = max(call.due_at(), self._resume_at)
        is_due = due_at <= now
        if is_due and connection.is_writable():
            if work := call.preparation():
                self._active_at = math.inf
                return work
            connection.send(call.next_frame())
            self._active_at = now
            due_at = call.due_at()
            if due_at <= now:
                return None
            is_due = False
        self._active_at = min(self._active_at, now)
        wake_at = min(self._deadline, now + FIRST_CONTACT_SECONDS, math.inf if is_due else due_at)
        return Wait(min(wake_at, connection.retry_at) - now, writing=is_due)

    def _notice_events(self) -> None:
        server = self._connection.server
        for event in self._connection.events():
            if event == zmq.EVENT_HANDSHAKE_SUCCEEDED:
                if isinstance(self._last_error, errors.UnavailableError):
                    self._last_error = None
            elif event == zmq.EVENT_HANDSHAKE_FAILED_AUTH:
                raise errors.AccessError(
                    f"The server at {server.address} does not accept this key."
                )
            elif event == zmq.EVENT_DISCONNECTED:
                self._call.restart()
                self._last_error = errors.UnavailableError(
                    f"The server at {server.address} closed the connection; check that it is "
                    "running, and that you pass its key if and only if it uses keys."
                )
            else:
                self._last_error = self._last_error or self._no_server()

    def _back_off(self, error: errors.BestfirstError) -> None:
        if isinstance(error, errors.BusyError) and self._backoff > BACKOFF_SECONDS[0]:
            self._connection.reopen()  # a balancer may have a replica that is not busy
        self._call.restart()
        self._last_error = error if isinstance(error, errors.BusyError) else None
        # Jitter, so that clients refused together do not come back together.
        self._resume_at = time.monotonic() + self._backoff * random.uniform(0.5, 1.0)
        self._backoff = min(2 * self._backoff, BACKOFF_SECONDS[1])

    def _give_up_if_late(self, now: float) -> None:
        server = self._connection.server
        is_turned_away = self._last_error and not server.has_answered
        if now < self._deadline and not (
            is_turned_away and now >= self._started + FIRST_CONTACT_SECONDS
        ):
            return
        if not self._connection.is_writable():
            raise self._last_error or self._no_server()
        raise self._last_error or errors.DeadlineError(
            f"The server at {server.address} gave no result within {self._timeout:g} s."
        )

    def _no_server(self) -> errors.UnavailableError:
        address = self._connection.server.address
        return errors.UnavailableError(
            f"No server answers at {address}; start one with `bestfirst serve`."
        )
