"""The open queries: who gets in, whose turn it is, and how each ends."""

import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from bestfirst_proto.errors import (
    BestfirstError,
    BusyError,
    DeadlineError,
    LimitError,
    LostError,
    RequestError,
    error_from,
)
from bestfirst_proto.frames import Batch
from bestfirst_proto.limits import MAX_FEATURES, MAX_REGION_FEATURES
from bestfirst_proto.packing import POSITION_BYTES, RECORD_BYTES
from bestfirst_proto.requests import More, Open
from bestfirst_services.ingest.chain import LOST, Chain
from bestfirst_services.ingest.frontend import Frontend, Peer
from bestfirst_services.transport.envelopes import Answer, Opening, Progress, Stop

MAX_OPEN = 1024
MAX_OPEN_FOR_A_KEY = 512
MAX_IN_CHAIN = 128
"""Past this many envelopes, new queries are refused. It bounds the wait of those let in."""
ENVELOPES_FOR_A_CONNECTION = 2
"""A client's window. Past it, a flooding connection waits behind its own batches."""
IDLE_SECONDS = 1.0
"""When the table is full, a query that has been silent this long gives way to a new one."""

CANCELLED = Stop("cancelled")


@dataclass(eq=False)
class Session:
    """One attempt at a query."""

    opening: Opening
    peer: Peer
    deadline: float
    heard_at: float = 0.0
    progress: Progress = field(default=Progress(0, 0, 0))
    waiting: deque[tuple[Progress, Batch]] = field(default_factory=deque)
    """Batches that wait for this connection's turn in the chain."""
    is_complete: bool = False
    """No more batches are taken."""
    stop: Stop | None = None
    is_closed: bool = False

    @property
    def key(self) -> tuple[str, str]:
        return self.opening.owner, self.opening.query_id

    def accept(self, batch: Batch, frame_bytes: int) -> None:
        """Queue the next batch. A repeated or late one changes nothing."""
        progress = self.progress
        may_follow = (batch.pixels or batch.region) and not self.stop  # after the last batch
        if (self.is_complete and not may_follow) or batch.number < progress.batches:
            return
        if batch.number > progress.batches:
            raise RequestError(f"Batch {batch.number} came before batch {progress.batches}.")
        if batch.pixels and (batch.features or batch.last):
            raise RequestError("A batch with pixels has no features, and is never the last.")
        count = len(batch.features) // RECORD_BYTES[self.opening.options.encoding]
        if batch.region:
            if batch.pixels or batch.last or not self.is_complete:
                raise RequestError("A region comes after the last batch, and has only features.")
            if progress.features + count > MAX_FEATURES + MAX_REGION_FEATURES:
                raise LimitError(f"A query's regions may have {MAX_REGION_FEATURES} features.")
        if count and count + (0 if batch.region else progress.features) > MAX_FEATURES:
            raise LimitError(f"A query may have {MAX_FEATURES} features at most.")
        if len(batch.positions) > count * POSITION_BYTES or len(batch.photos) > count:
            raise RequestError("A batch has more positions or photo numbers than features.")
        self.progress = Progress(
            progress.batches + 1, progress.features + count, progress.bytes + frame_bytes
        )
        self.waiting.append((self.progress, batch))
        self.is_complete, self.heard_at = self.is_complete or batch.last, time.monotonic()


class Queries:
    def __init__(
        self,
        frontend: Frontend,
        chain: Chain[Session],
        seconds: float,
        on_refusal: Callable[[BestfirstError], None],
    ) -> None:
        self._frontend, self._chain = frontend, chain
        self._seconds, self._on_refusal = seconds, on_refusal
        self._sessions: dict[tuple[str, str], Session] = {}  # oldest first
        self._open_by_owner: Counter[str] = Counter()
        self.is_admitting = True

    def __len__(self) -> int:
        return len(self._sessions)

    def count(self, owner: str | None) -> int:
        """How many queries this owner has open, or everyone."""
        return len(self._sessions) if owner is None else self._open_by_owner[owner]

    def has_clients(self) -> bool:
        return any(session.peer.is_connected for session in self._sessions.values())

    def open(
        self, peer: Peer, owner: str, may_list_tags: bool, request: Open, frame_bytes: int
    ) -> None:
        peer.has_opened = True
        earlier = self._sessions.get((owner, request.query_id))
        is_stale = earlier and request.attempt <= earlier.opening.attempt
        if earlier and is_stale and earlier.peer is peer:
            return
        if peer.session and peer.session is not earlier:
            self._stop(peer.session, CANCELLED)
            peer.session = None
        try:
            if earlier and is_stale and earlier.peer.is_connected:
                raise RequestError(f"Query {request.query_id} is open already; use a new id.")
            if earlier:
                self._close(earlier)
            self._make_room(peer, owner)
        except BestfirstError as error:
            self._refuse(peer, error, request.query_id, request.attempt)
            return
        opening = Opening(
            self._chain.next_number(),
            request.query_id,
            request.attempt,
            owner,
            request.source,
            replace(request.options(), may_list_tags=may_list_tags),
            time.time(),
        )
        session = peer.session = Session(opening, peer, time.monotonic() + self._seconds)
        self._sessions[session.key] = session
        self._open_by_owner[owner] += 1
        session.accept(request.batch(0), frame_bytes)
        self._take_turn(peer)

    def extend(self, peer: Peer, request: More, frame_bytes: int) -> None:
        if not peer.has_opened:
            raise LostError("No query is open on this connection; send it from its first batch.")
        if peer.session:
            peer.session.accept(request.batch(request.number), frame_bytes)
            self._take_turn(peer)

    def cancel(self, owner: str, query_id: str) -> None:
        if session := self._sessions.get((owner, query_id)):
            self._stop(session, CANCELLED)

    def fail(self, session: Session, error: BestfirstError) -> None:
        """Tell the client now, and the subscribers through the chain."""
        self._stop(session, Stop(error.code, str(error)))
        self._end_with(session, error)

    def answer(self, session: Session, body: Any) -> None:
        """Pass on what the chain made of one of the session's envelopes."""
        peer = session.peer
        peer.envelopes_in_chain -= 1
        if session.is_closed:
            pass
        elif isinstance(body, Answer):
            if peer.session is session:
                self._frontend.send(peer, body.frame)
            if body.final:
                self._close(session)
        elif body is LOST and session.stop:
            self._send(session, session.stop)  # or its client would replay a cancelled query
        elif isinstance(body, Stop):
            self._end_with(session, error_from(body.code, body.message))
        self._take_turn(peer)

    def expire(self, now: float) -> None:
        while self._sessions and (oldest := next(iter(self._sessions.values()))).deadline < now:
            self.fail(oldest, DeadlineError(f"A query must end within {self._seconds:g} s."))

    def abandon_all(self) -> None:
        """Free the stages of queries whose clients have gone, and may be replaying elsewhere."""
        for session in list(self._sessions.values()):
            self._close(session)

    def _make_room(self, peer: Peer, owner: str) -> None:
        if not self.is_admitting:
            raise BusyError("The server is shutting down; try again shortly.")
        # A connection that opens query after query without waiting is flooding.
        if len(self._chain) >= MAX_IN_CHAIN or peer.envelopes_in_chain > ENVELOPES_FOR_A_CONNECTION:
            raise BusyError("The server is busy; try again shortly.")
        is_greedy = owner and self._open_by_owner[owner] >= MAX_OPEN_FOR_A_KEY
        if is_greedy or len(self._sessions) >= MAX_OPEN:
            idle_since = time.monotonic() - IDLE_SECONDS
            for session in self._sessions.values():
                if session.heard_at < idle_since and (not is_greedy or session.key[0] == owner):
                    self._end_with(session, LostError("The query stalled; send it again."))
                    return
            raise BusyError("Too many queries are open; try again shortly.")

    def _take_turn(self, peer: Peer) -> None:
        session = peer.session
        while session and session.waiting and peer.envelopes_in_chain < ENVELOPES_FOR_A_CONNECTION:
            progress, batch = session.waiting.popleft()
            peer.envelopes_in_chain += 1
            self._chain.send(session, session.opening, progress, batch)

    def _stop(self, session: Session, stop: Stop) -> None:
        if not session.stop:
            session.stop, session.is_complete = stop, True
            session.waiting.clear()
            self._send(session, stop)

    def _send(self, session: Session, stop: Stop) -> None:
        session.peer.envelopes_in_chain += 1
        self._chain.send(session, session.opening, session.progress, stop)

    def _end_with(self, session: Session, error: BestfirstError) -> None:
        self._refuse(session.peer, error, session.opening.query_id, session.opening.attempt)
        self._close(session)

    def _refuse(self, peer: Peer, error: BestfirstError, query_id: str, attempt: int) -> None:
        self._on_refusal(error)
        self._frontend.refuse(peer, error, query_id=query_id, attempt=attempt)

    def _close(self, session: Session) -> None:
        session.is_closed = True
        del self._sessions[session.key]
        owner = session.opening.owner
        self._open_by_owner[owner] -= 1
        if not self._open_by_owner[owner]:
            del self._open_by_owner[owner]
        if session.peer.session is session:
            session.peer.session = None
        self._chain.close(session.opening.ticket)
