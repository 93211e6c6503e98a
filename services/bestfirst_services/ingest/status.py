"""Answering `status` from what a probe finds on its way along the chain."""

import math
import time
from collections.abc import Callable
from dataclasses import asdict

from bestfirst_proto.updates import ServerStatus
from bestfirst_services.ingest.chain import Chain
from bestfirst_services.ingest.frontend import Frontend, Peer
from bestfirst_services.ingest.queries import Session
from bestfirst_services.transport.envelopes import Probe, Report

PROBE_SECONDS = 2.0
"""A chain that returns no probe for this long is down."""

_NO_ANSWER = "The quantizer, geometry or scorer service is starting or down."
_EMPTY = "The catalog is empty; add photos with `bestfirst add`."
_STOPPING = "The server is shutting down."


class StatusMonitor:
    def __init__(
        self,
        frontend: Frontend,
        chain: Chain[Session],
        open_queries: Callable[[], int],
        own_metrics: Callable[[], str],
    ) -> None:
        self._frontend, self._chain = frontend, chain
        self._open_queries, self._own_metrics = open_queries, own_metrics
        self._askers: dict[Peer, tuple[float, bool]] = {}
        self._returned_at = -math.inf
        self._is_stopping = False

    def chain_is_whole(self) -> bool:
        return time.monotonic() < self._returned_at + PROBE_SECONDS

    def ask(self, peer: Peer, wants_metrics: bool) -> None:
        if not self._askers:
            self._chain.probe(wants_metrics=wants_metrics)
        self._askers.setdefault(peer, (time.monotonic() + PROBE_SECONDS, wants_metrics))

    def tick(self, now: float, is_stopping: bool) -> None:
        self._is_stopping = is_stopping
        for peer in [peer for peer, (deadline, _) in self._askers.items() if deadline < now]:
            self._answer(peer, (Report(_NO_ANSWER),), is_whole=False)
        self._chain.probe(wants_metrics=any(wants for _, wants in self._askers.values()))

    def returned(self, probe: Probe) -> None:
        self._returned_at = time.monotonic()
        for peer, (_, wants_metrics) in list(self._askers.items()):
            if probe.wants_metrics or not wants_metrics:
                self._answer(peer, probe.reports, is_whole=True)

    def _answer(self, peer: Peer, reports: tuple[Report, ...], *, is_whole: bool) -> None:
        _, wants_metrics = self._askers.pop(peer)
        objects = next((report.objects for report in reports if report.objects is not None), None)
        problems = [report.problem for report in reports if report.problem]
        problems += [_EMPTY] * (objects == 0) + [_STOPPING] * self._is_stopping
        texts = [self._own_metrics(), *(r.metrics for r in reports)] if wants_metrics else None
        status = ServerStatus(
            ready=is_whole and bool(objects) and not self._is_stopping,
            problems=problems,
            objects=objects,
            open_queries=self._open_queries(),
            metrics="".join(texts) if texts else None,
        )
        self._frontend.reply(peer, "status", **asdict(status))
