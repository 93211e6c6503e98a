"""Who a request is from."""

from dataclasses import dataclass, field
from typing import Literal

Role = Literal["admin", "search", "visitor"]


@dataclass(frozen=True)
class Caller:
    role: Role
    owner: str | None = None
    """Whose its queries are, for ingest. None on a server with no keys."""
    name: str | None = None
    token: str | None = field(default=None, repr=False)
    account: str = ""
    """What its quotas are counted by: a visitor's address, or a key."""


ADMIN = Caller("admin")
