"""One attempt at a query, as ingest sees it."""

import time
from collections import deque
from dataclasses import dataclass, field

from bestfirst_proto.errors import LimitError, RequestError
from bestfirst_proto.frames import Batch
from bestfirst_proto.limits import MAX_FEATURES
from bestfirst_proto.packing import POSITION_BYTES, RECORD_BYTES
from bestfirst_services.ingest.door import Peer
from bestfirst_services.transport.parcels import Opening, Progress, Stop


@dataclass(eq=False)
class Session:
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
        if self.is_complete or batch.number < progress.batches:
            return
        if batch.number > progress.batches:
            raise RequestError(f"Batch {batch.number} came before batch {progress.batches}.")
        count = len(batch.features) // RECORD_BYTES[self.opening.options.encoding]
        if progress.features + count > MAX_FEATURES:
            raise LimitError(f"A query may have {MAX_FEATURES} features at most.")
        if len(batch.positions) > count * POSITION_BYTES or len(batch.photos) > count:
            raise RequestError("A batch has more positions or photo numbers than features.")
        self.progress = Progress(
            progress.batches + 1, progress.features + count, progress.bytes + frame_bytes
        )
        self.waiting.append((self.progress, batch))
        self.is_complete, self.heard_at = batch.last, time.monotonic()
