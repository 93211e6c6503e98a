"""What all the routes share."""

import asyncio
import threading
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from typing import Annotated, Literal

import zmq.asyncio
from fastapi import Depends, Request, Security
from fastapi.concurrency import run_in_threadpool
from fastapi.requests import HTTPConnection
from fastapi.security import HTTPBearer
from prometheus_client import CollectorRegistry, Gauge, ProcessCollector, generate_latest

from bestfirst.catalog import Catalog
from bestfirst.client import AsyncClient
from bestfirst_proto.errors import AccessError, BestfirstError
from bestfirst_proto.scope import WHOLE, Scope
from bestfirst_proto.updates import ServerStatus
from bestfirst_services.gateway import limits
from bestfirst_services.gateway.access import Access
from bestfirst_services.gateway.auditing import Audits
from bestfirst_services.gateway.imports.registry import Imports
from bestfirst_services.gateway.ingest_socket import IngestSocket, connected
from bestfirst_services.gateway.pixels import DecodingBudget
from bestfirst_services.gateway.quotas import Caller, Slots
from bestfirst_services.gateway.refusals import SignInError
from bestfirst_services.keyring import VISITOR_PREFIX, Keyring
from bestfirst_services.settings import Settings

STATUS_SECONDS = 2.5
"""Longer than ingest takes to give up on its chain."""
NAMESPACE = "bestfirst_gateway"


class Gateway:
    def __init__(self, settings: Settings, keyring: Keyring | None) -> None:
        self.settings = settings
        self.access = Access(settings, keyring)
        key = self._key = keyring.own if keyring else None
        self.client = AsyncClient(settings.server, key=key, timeout=settings.query_seconds)
        self.searches = Slots("searches", *limits.MAX_SEARCHES)
        self.relayed = Slots("searches", *limits.MAX_RELAYED_SEARCHES)
        self.sockets = Slots("WebSockets", *limits.MAX_SOCKETS)
        self.streams = Slots("event streams", *limits.MAX_STREAMS)
        self.misses = Slots("photos to keep", *limits.MAX_MISSES)
        self.edits = Slots("changes", limits.MAX_EDITS)
        self.uploads = Slots("uploads", limits.MAX_HELD_BYTES, 2 * limits.MAX_VISITOR_UPLOAD_BYTES)
        self.decoding = DecodingBudget(settings.query_seconds)
        self.imports = Imports(self.decoding)
        self.audits = Audits(settings)
        self.is_stopping = False
        self.registry = self._measure()
        self._prober = AsyncClient(settings.server, key=key, timeout=STATUS_SECONDS)
        self._probes: dict[tuple[bool, str | None], asyncio.Task[ServerStatus]] = {}
        self._catalog: Catalog | None = None
        self._opening = threading.Lock()
        self._context = zmq.asyncio.Context()
        self._context.set(zmq.MAX_SOCKETS, 4 * limits.MAX_SOCKETS[0])  # a monitor takes two

    def connect(self) -> AbstractContextManager[IngestSocket]:
        """A connection of its own to ingest, under the gateway's admin key."""
        return connected(self._context, self.settings.server, self._key)

    def catalog(self) -> Catalog:
        """The whole catalog. A route takes its caller's part of it, from `catalog_of`.

        It is opened on first use, so that the gateway may start before its database. It blocks.
        """
        with self._opening:
            if self._catalog is None:
                self._catalog = Catalog(self.settings.catalog.get_secret_value())
            return self._catalog

    async def status(self, *, metrics: bool = False, caller: str | None = None) -> ServerStatus:
        """Ingest's status. Those who ask the same at the same time share one request."""
        probe = self._probes.get(asked := (metrics, caller))
        if not probe or probe.done():
            probe = self._probes[asked] = asyncio.create_task(self._probe(*asked))
        return await asyncio.shield(probe)

    async def status_for(self, caller: Caller) -> ServerStatus:
        """The status as a caller may see it. A visitor learns nothing about the services."""
        # Only a tag changes the count of objects, so all other callers share one request.
        # So do visitors, who may each have another name.
        owner = VISITOR_PREFIX if caller.role == "visitor" else caller.owner
        status = await self.status(caller=owner if caller.scope.tag else None)
        return replace(status, problems=[]) if caller.role == "visitor" else status

    async def is_ready(self) -> bool:
        """Also with an empty catalog, since the gateway is a way to fill it."""
        return not self.is_stopping and (await self.status()).objects is not None

    def metrics(self) -> str:
        return generate_latest(self.registry).decode()

    async def keep_sweeping(self) -> None:
        while True:
            await asyncio.sleep(limits.SWEEP_SECONDS)
            with suppress(BestfirstError):
                await run_in_threadpool(lambda: self.imports.sweep(self.catalog()))

    async def close(self) -> None:
        await run_in_threadpool(self.imports.stop)
        await self.client.close()
        await self._prober.close()
        self._context.destroy()
        if self._catalog is not None:
            self._catalog.close()

    async def _probe(self, metrics: bool, caller: str | None) -> ServerStatus:
        try:
            return await self._prober.status(metrics=metrics, caller=caller)
        except BestfirstError as error:
            return ServerStatus(ready=False, problems=[str(error)], objects=None, open_queries=0)

    def _measure(self) -> CollectorRegistry:
        registry = CollectorRegistry()
        ProcessCollector(NAMESPACE, registry=registry)
        for name, text, slots in [
            ("queue_depth", "Searches running or waiting.", self.searches),
            ("websockets", "Open WebSockets.", self.sockets),
            ("subscribers", "Open event streams.", self.streams),
            ("held_bytes", "Bytes of uploads in memory.", self.uploads),
        ]:
            Gauge(name, text, namespace=NAMESPACE, registry=registry).set_function(slots.taken)
        return registry


def gateway_of(request: HTTPConnection) -> Gateway:
    gateway: Gateway = request.app.state.gateway
    return gateway


def catalog_of(request: Request) -> Catalog:
    """The catalog as the request's caller sees it, and may change it. It blocks."""
    return gateway_of(request).catalog().within(scope_of(request))


def scope_of(request: Request) -> Scope:
    caller: Caller = request.state.caller
    return caller.scope


class Admission(HTTPBearer):
    """A dependency that gives the caller, and tells OpenAPI of the bearer token."""

    def __init__(self, cost: float, admits: Literal["anyone", "curators", "operators"]) -> None:
        super().__init__(scheme_name="token", description="The `token` in a key file.")
        self._cost, self.admits = cost, admits

    async def __call__(self, request: Request) -> Caller:  # type: ignore[override]
        caller = request.state.caller = gateway_of(request).access.identify(request, self._cost)
        if self.admits != "anyone" and caller.role != "admin":
            kind = SignInError if caller.role == "visitor" else AccessError
            raise kind("This needs an admin key: `bestfirst keys create NAME --role admin`.")
        if self.admits == "operators" and caller.scope != WHOLE:
            raise AccessError("This needs an admin key that was made with no --tag or --field.")
        return caller


Searching = Annotated[Caller, Security(Admission(1.0, "anyone"))]
Anyone = Annotated[Caller, Security(Admission(limits.SMALL_REQUEST_COST, "anyone"))]
CURATORS = [Depends(Admission(limits.SMALL_REQUEST_COST, "curators"))]
"""Admins, also those with a tag or fields. The route must keep to `catalog_of`."""
ADMINS_ONLY = [Depends(Admission(limits.SMALL_REQUEST_COST, "operators"))]
"""Only admins who may see everything."""
