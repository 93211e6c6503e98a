"""Following one query, or the feed of all of them."""

import time

from bestfirst.conversation import Conversation
from bestfirst_proto import frames
from bestfirst_proto.frames import Frame
from bestfirst_proto.updates import Update


class Subscription(Conversation):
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
