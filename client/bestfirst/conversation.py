"""What a client can be saying to a server, without the socket."""

import math
from collections.abc import Callable

from bestfirst_proto import frames
from bestfirst_proto.errors import error_from
from bestfirst_proto.frames import Frame
from bestfirst_proto.updates import Update


class Conversation:
    """One request and its reply. Queries and subscriptions go on for longer."""

    outlives_interest = True
    """Whether, once abandoned, its replies could be taken for the next conversation's."""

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
            raise error_from(frame["code"], frame["message"])
        return self._read(frame) if frame["t"] == self._reply_type else []

    def farewell(self) -> bytes | None:
        """The frame to send when the caller loses interest."""
        return None

    def _is_meant_for_us(self, frame: Frame) -> bool:
        # Only replies about a query name an attempt, and those outlive their conversation.
        return "attempt" not in frame

    def _read(self, frame: Frame) -> list[Update]:
        self.reply, self.done = frame, True
        return []
