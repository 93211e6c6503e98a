"""What travels along the chain of services. Every envelope comes back to ingest, in order."""

from dataclasses import dataclass
from typing import Any

from bestfirst_proto.options import Options


@dataclass(frozen=True)
class Opening:
    """What is fixed about one attempt at a query."""

    ticket: int
    """Ingest's own number for the attempt, so that no client's id can reach another's state."""
    query_id: str
    attempt: int
    owner: str
    source: str | None
    options: Options
    started: float
    """Seconds since the epoch."""


@dataclass(frozen=True)
class Progress:
    """How much of a query has arrived."""

    batches: int
    features: int
    bytes: int


@dataclass
class Envelope:
    serial: int
    closed: tuple[int, ...]
    """The tickets of queries that have ended. They ride along to save an envelope of their own."""
    opening: Opening | None
    progress: Progress | None
    body: Any
    """A `Batch`, which each stage replaces with its output, or one of the classes below."""


@dataclass(frozen=True)
class Stop:
    """The query ends without a result, as `cancelled` or with an error's code."""

    code: str
    message: str = ""


@dataclass(frozen=True)
class Answer:
    """The scorer's update, as the frame that the client gets."""

    frame: bytes
    final: bool


@dataclass(frozen=True)
class Report:
    """How one service is doing."""

    problem: str | None = None
    objects: int | None = None
    metrics: str = ""


@dataclass(frozen=True)
class Probe:
    """Collects a report from each stage. Its return shows which earlier envelopes were lost."""

    wants_metrics: bool
    reports: tuple[Report, ...] = ()
    tag: str | None = None
    """Count only the objects that have it."""
