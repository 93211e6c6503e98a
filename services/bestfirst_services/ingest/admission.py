"""Who is behind a frame, and what they may get back.

The gateway only names its caller in each frame, so these rules hold for HTTP and WebSocket too.
"""

from dataclasses import dataclass
from typing import Any

import msgpack

from bestfirst_proto.errors import AccessError
from bestfirst_proto.frames import Frame
from bestfirst_proto.scope import WHOLE, Scope
from bestfirst_proto.widths import WIDTH_FIELD, width_in
from bestfirst_services.keyring import SERVICES, VISITOR_PREFIX, Holder, Keyring, Role


@dataclass(frozen=True)
class Sender:
    owner: str
    """The owner of its queries."""
    role: Role
    scope: Scope
    follows_others: bool = False
    """Whether it follows every query within its scope, or only its own."""

    @property
    def is_operator(self) -> bool:
        """Whether it may read metrics, and act for other callers."""
        return self.role == "admin" and self.scope == WHOLE


class Admission:
    def __init__(self, keyring: Keyring | None, public: Scope) -> None:
        self._keyring, self._public = keyring, public

    def sender(self, holder: Holder, caller: str | None) -> Sender:
        """`holder` has the connection's key, and `caller` is whom its frame says it acts for."""
        own = Sender(holder.owner, holder.role, holder.scope, holder.role == "admin")
        if caller is None:
            return own
        if not own.is_operator:
            raise AccessError("Only an admin key with no limits may act for another caller.")
        if holder.name != SERVICES or not self._keyring:
            return Sender(caller, holder.role, holder.scope)
        if caller.startswith(VISITOR_PREFIX):
            return Sender(caller, "visitor", self._public)
        return self.sender(self._keyring.holder_named(caller), None)


def shown_frame(frame: bytes, scope: Scope) -> bytes:
    """The frame without the private fields, wherever in it an object's metadata is."""
    if scope.fields is None or b"metadata" not in frame:
        return frame
    return msgpack.packb(_shown(msgpack.unpackb(frame), scope))


def _shown(value: Any, scope: Scope) -> Any:
    if isinstance(value, list):
        return [_shown(item, scope) for item in value]
    if not isinstance(value, dict):
        return value
    if value.get("unit") == "metre" and not scope.shows(WIDTH_FIELD):
        value = _in_widths(value)
    return {
        key: scope.shown_metadata(item) if key == "metadata" else _shown(item, scope)
        for key, item in value.items()
    }


def _in_widths(found: Frame) -> Frame:
    """The pose that the object would have without its width, which metres would give away."""
    width = width_in(found["metadata"])
    assert width  # it gave the pose its unit
    *rows, last = found["camera_from_object"]
    pose = [*([*row[:3], row[3] / width] for row in rows), last]
    scaled = {**found, "unit": "width", "camera_from_object": pose}
    if points := found.get("object_points"):
        scaled["object_points"] = [[x, y, *(n / width for n in point)] for x, y, *point in points]
    return scaled
