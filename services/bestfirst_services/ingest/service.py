"""The ingest service: checks each frame, and hands it to the part that it concerns."""

from typing import Any

from prometheus_client import Counter, Gauge

from bestfirst_proto.errors import BestfirstError
from bestfirst_proto.limits import MAX_TOP_WITHOUT_LISTING
from bestfirst_proto.requests import Cancel, More, Open, Status, Watch, parse
from bestfirst_services.ingest.admission import Admission, Sender
from bestfirst_services.ingest.chain import Chain
from bestfirst_services.ingest.frontend import Frontend, Peer
from bestfirst_services.ingest.queries import Queries, Session
from bestfirst_services.ingest.status import StatusMonitor
from bestfirst_services.ingest.watchers import Watchers
from bestfirst_services.keyring import keyring_for
from bestfirst_services.resources import allow_many_open_files, cap_memory, check_memory
from bestfirst_services.service import Service
from bestfirst_services.settings import tcp_address

FRAMES_A_TURN = 16
"""Then the answers get their turn, so a flood of frames cannot hold them back."""


class IngestService(Service):
    name, next_service = "ingest", "quantizer"

    def prepare(self) -> None:
        settings = self.settings
        self.keyring = self.keyring or keyring_for(settings.host, None)
        self._admission = Admission(self.keyring, settings.public_scope)
        allow_many_open_files()
        cap_memory()
        address = tcp_address(settings.host, settings.port)
        frontend = Frontend(self.sockets, address, self.keyring, lambda p: self._watchers.remove(p))
        self._frontend = frontend
        self._watchers: Watchers = Watchers(frontend, settings.redis.get_secret_value())
        self._chain: Chain[Session] = Chain(self.link)
        self._queries = Queries(frontend, self._chain, settings.query_seconds, self._count)
        self._status = StatusMonitor(frontend, self._chain, self._queries.count, self.metrics)
        self._opened = Counter("queries", "Attempts at a query.", **self.metric)
        self._bytes = Counter("received_bytes", "Bytes in clients' frames.", **self.metric)
        self._refusals = Counter("refusals", "Error frames sent.", ["code"], **self.metric)
        for name, text, size in [
            ("open_queries", "Open queries.", self._queries.__len__),
            ("queue_depth", "Envelopes in the chain.", self._chain.__len__),
            ("subscribers", "Open subscriptions.", self._watchers.__len__),
        ]:
            Gauge(name, text, **self.metric).set_function(size)

    def inputs(self) -> list[Any]:
        frontend = self._frontend
        return [*super().inputs(), frontend.socket, frontend.monitor, self._watchers.wakeup]

    def is_ready(self) -> bool:
        return super().is_ready() and self._status.chain_is_whole()

    def work(self, ready: list[Any]) -> None:
        if self._frontend.monitor in ready:
            self._frontend.notice_departures()
        if self.link.inbox in ready:
            for session, body in self._chain.returns():
                if session:
                    self._queries.answer(session, body)
                else:
                    self._status.returned(body)
        if self._watchers.wakeup in ready:
            self._watchers.deliver()
        if self._frontend.socket in ready:
            self._queries.is_admitting = not self.is_stopping
            for _ in range(FRAMES_A_TURN):
                if not (received := self._frontend.receive()):
                    break
                self._handle(*received)

    def tick(self, now: float) -> None:
        check_memory()
        if self.keyring:
            self.keyring.refresh()
        self._queries.expire(now)
        self._status.tick(now, self.is_stopping)

    def is_finished(self, now: float) -> bool:
        if self._queries.has_clients():
            return False
        self._queries.abandon_all()
        self._chain.probe(wants_metrics=False)  # carries the last closing notices
        return True

    def _handle(self, peer: Peer, data: bytes) -> None:
        self._bytes.inc(len(data))
        try:
            holder, request = self._frontend.holder(peer), parse(data)
            sender = self._admission.sender(holder, getattr(request, "caller", None))
            match request:
                case Open():
                    self._opened.inc()
                    self._open(peer, sender, request, len(data))
                case More():
                    self._queries.extend(peer, request, len(data))
                case Cancel():
                    self._queries.cancel(sender.owner, request.query_id)
                    self._frontend.reply(peer, "ok")
                case Watch():
                    self._watchers.add(peer, sender, request)
                    peer.scope = sender.scope
                case Status():
                    self._status.ask(peer, sender, request.metrics and sender.is_operator)
        except BestfirstError as error:
            if peer.session:
                self._queries.fail(peer.session, error)
            else:
                self._count(error)
                self._frontend.refuse(peer, error)

    def _open(self, peer: Peer, sender: Sender, request: Open, frame_bytes: int) -> None:
        is_admin, peer.scope = sender.role == "admin", sender.scope
        top = request.top if is_admin else min(request.top, MAX_TOP_WITHOUT_LISTING)
        request = request.model_copy(update={"tag": sender.scope.narrowed(request.tag), "top": top})
        may_list_tags = is_admin and sender.scope.tag is None
        self._queries.open(peer, sender.owner, may_list_tags, request, frame_bytes)

    def _count(self, error: BestfirstError) -> None:
        self._refusals.labels(error.code).inc()
