"""A service around one stage: receive, call the stage, send."""

import logging
import time
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import cv2
from prometheus_client import Gauge, Histogram

from bestfirst_common.features.sift import keep_freed_memory
from bestfirst_common.warm_up import warm_up
from bestfirst_proto.errors import BestfirstError, LostError
from bestfirst_proto.options import Options
from bestfirst_services.service import TICK_SECONDS, Service
from bestfirst_services.settings import Settings
from bestfirst_services.transport.envelopes import Envelope, Opening, Probe, Report, Stop

log = logging.getLogger(__name__)

MAX_QUERIES = 2048
"""Twice what ingest admits. Only queries whose ingest died can fill the rest."""
_SECONDS_BUCKETS = [0.0001 * 2**power for power in range(14)]


@cache
def prepare_process() -> None:
    keep_freed_memory()
    cv2.setNumThreads(1)  # waking another for a patch costs more than it saves
    warm_up()


@dataclass
class _Query:
    stage: Callable[[Any], Any]
    expires: float
    batches: int = 0


class StageService(Service):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._queries: dict[int, _Query] = {}
        self._seconds = Histogram(
            "batch_seconds", "Time in the stage.", buckets=_SECONDS_BUCKETS, **self.metric
        )
        open_queries = Gauge("open_queries", "Queries with state here.", **self.metric)
        open_queries.set_function(lambda: len(self._queries))
        self._worked_at = 0.0

    @abstractmethod
    def open_stage(self, options: Options) -> Callable[[Any], Any]: ...

    def report(self) -> Report:
        return Report()

    def count_objects(self, tag: str | None) -> int | None:
        return None

    def deliver(self, envelopes: list[Envelope]) -> None:
        self.link.send(envelopes)

    def prepare(self) -> None:
        prepare_process()

    def work(self, ready: list[Any]) -> None:
        envelopes = self.link.receive()
        for envelope in envelopes:
            for ticket in envelope.closed:
                self._queries.pop(ticket, None)
            body, opening, progress = envelope.body, envelope.opening, envelope.progress
            if isinstance(body, Probe):
                envelope.body = self._with_report(body)
            elif opening and progress and not isinstance(body, Stop):
                envelope.body = self._run(opening, progress.batches, body)
        self.deliver(envelopes)

    def tick(self, now: float) -> None:
        for ticket in [ticket for ticket, query in self._queries.items() if query.expires < now]:
            del self._queries[ticket]

    def is_finished(self, now: float) -> bool:
        # The pause lets a first batch through that was already upstream when the signal came.
        quiet_since = max(self.stopping_since, self._worked_at)
        return not self._queries and now > quiet_since + TICK_SECONDS

    def _run(self, opening: Opening, batches: int, body: Any) -> Any:
        self._worked_at = started = time.monotonic()
        try:
            query = self._open(opening) if batches == 1 else self._queries.get(opening.ticket)
            if query is None or query.batches + 1 != batches:
                raise LostError(f"The {self.name} service lost this query's earlier batches.")
            output = query.stage(body)
            query.batches = batches
        except BestfirstError as error:
            return Stop(error.code, str(error))
        except Exception:
            log.exception("The stage failed", extra={"fields": {"query_id": opening.query_id}})
            return Stop(BestfirstError.code, f"The {self.name} service failed; see its log.")
        self._seconds.observe(time.monotonic() - started)
        return output

    def _open(self, opening: Opening) -> _Query:
        if len(self._queries) >= MAX_QUERIES:
            del self._queries[next(iter(self._queries))]
        expires = time.monotonic() + self.settings.query_seconds + 1
        query = self._queries[opening.ticket] = _Query(self.open_stage(opening.options), expires)
        return query

    def _with_report(self, probe: Probe) -> Probe:
        metrics = self.metrics() if probe.wants_metrics else ""
        report = replace(self.report(), objects=self.count_objects(probe.tag), metrics=metrics)
        return replace(probe, reports=(*probe.reports, report))
