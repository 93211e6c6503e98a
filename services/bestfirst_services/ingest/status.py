"""Answering `status` from what a probe finds on its way along the chain."""

import math
import time
from collections.abc import Callable
from dataclasses import asdict
from typing import NamedTuple

from bestfirst_proto.updates import ServerStatus
from bestfirst_services.ingest.admission import Sender
from bestfirst_services.ingest.chain import Chain
from bestfirst_services.ingest.frontend import Frontend, Peer
from bestfirst_services.ingest.queries import Session
from bestfirst_services.transport.envelopes import Probe, Report

PROBE_SECONDS = 2.0
"""A chain that returns no probe for this long is down."""

_NO_ANSWER = "The quantizer, geometry or scorer service is starting or down."
_EMPTY = "The catalog is empty; add photos with `bestfirst add`."
_STOPPING = "The server is shutting down."


class _Asker(NamedTuple):
    sender: Sender
    wants_metrics: bool
    deadline: float


class StatusMonitor:
    def __init__(
        self,
        frontend: Frontend,
        chain: Chain[Session],
        open_queries: Callable[[str | None], int],
        own_metrics: Callable[[], str],
    ) -> None:
        self._frontend, self._chain = frontend, chain
        self._open_queries, self._own_metrics = open_queries, own_metrics
        self._askers: dict[Peer, _Asker] = {}
        self._returned_at = -math.inf
        self._is_stopping = False

    def chain_is_whole(self) -> bool:
        return time.monotonic() < self._returned_at + PROBE_SECONDS

    def ask(self, peer: Peer, sender: Sender, wants_metrics: bool) -> None:
        if sender.scope.tag not in self._tags():
            self._chain.probe(wants_metrics=wants_metrics, tag=sender.scope.tag)
        deadline = time.monotonic() + PROBE_SECONDS
        self._askers.setdefault(peer, _Asker(sender, wants_metrics, deadline))

    def tick(self, now: float, is_stopping: bool) -> None:
        self._is_stopping = is_stopping
        for peer in [peer for peer, asker in self._askers.items() if asker.deadline < now]:
            self._answer(peer, (Report(_NO_ANSWER),), is_whole=False)
        self._chain.probe(wants_metrics=any(one.wants_metrics for one in self._askers.values()))
        for tag in self._tags() - {None}:
            self._chain.probe(wants_metrics=False, tag=tag)

    def returned(self, probe: Probe) -> None:
        self._returned_at = time.monotonic()
        for peer, (sender, wants_metrics, _) in list(self._askers.items()):
            if probe.tag == sender.scope.tag and (probe.wants_metrics or not wants_metrics):
                self._answer(peer, probe.reports, is_whole=True)

    def _tags(self) -> set[str | None]:
        return {asker.sender.scope.tag for asker in self._askers.values()}

    def _answer(self, peer: Peer, reports: tuple[Report, ...], *, is_whole: bool) -> None:
        sender, wants_metrics, _ = self._askers.pop(peer)
        objects = next((report.objects for report in reports if report.objects is not None), None)
        problems = [report.problem for report in reports if report.problem]
        problems += [_EMPTY] * (objects == 0) + [_STOPPING] * self._is_stopping
        texts = [self._own_metrics(), *(r.metrics for r in reports)] if wants_metrics else None
        sees_load = sender.role != "visitor" and sender.scope.tag is None
        status = ServerStatus(
            ready=is_whole and bool(objects) and not self._is_stopping,
            problems=[] if sender.role == "visitor" else problems,
            objects=objects,
            open_queries=self._open_queries(None if sees_load else sender.owner),
            metrics="".join(texts) if texts else None,
        )
        self._frontend.reply(peer, "status", **asdict(status))
