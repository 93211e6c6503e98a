"""Subscriptions as server-sent events."""

import asyncio
import json
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Annotated

from fastapi import APIRouter, Header, Path, Query, Request, Response
from starlette.types import Receive, Scope, Send

from bestfirst_proto.errors import BestfirstError, RequestError
from bestfirst_proto.limits import MAX_LABEL, QUERY_ID_PATTERN
from bestfirst_proto.updates import Update
from bestfirst_services.gateway.access import REFRESH_SECONDS, VISITOR_HEADER
from bestfirst_services.gateway.quotas import Caller
from bestfirst_services.gateway.state import Anyone, Gateway, gateway_of

KEEPALIVE_SECONDS = 15.0
"""Under the time after which proxies drop a silent connection."""
END = "end"
"""The id of a query's last event. A browser that comes back with it is told to stop."""

router = APIRouter(tags=["Following"])

_FEED_CURSOR = r"^([0-9]{1,18}-[0-9]{1,18})?$"
_QUERY_CURSOR = rf"^([0-9]{{1,18}}|{END})?$"
_RESUME = "Resume after the event with this id."


class Events(Response):
    """Relays updates until they end, the reader leaves, its key is revoked or the gateway stops."""

    media_type = "text/event-stream"

    def __init__(
        self, gateway: Gateway, caller: Caller, updates: AsyncGenerator[Update], *, ends: bool
    ) -> None:
        self.status_code, self.background = 200, None
        self.init_headers({"X-Accel-Buffering": "no"})
        self._gateway, self._caller, self._updates, self._ends = gateway, caller, updates, ends

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._send = send
        with self._gateway.streams.holding(self._caller):
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            await self._write("retry: 1000\n\n")
            work = (self._relay(), self._keep_alive(), _until_disconnected(receive))
            tasks = [asyncio.create_task(job) for job in work]
            try:
                while self._may_go_on() and not any(task.done() for task in tasks):
                    await asyncio.wait(tasks, timeout=1.0, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for task in tasks:
                    task.cancel()
            # A reader that has stopped reading would hold this up for good.
            with suppress(TimeoutError):
                async with asyncio.timeout(REFRESH_SECONDS):
                    await send({"type": "http.response.body"})

    def _may_go_on(self) -> bool:
        gateway = self._gateway
        is_cut_off = gateway.is_stopping and not (self._ends and gateway.searches.taken())
        return not is_cut_off and gateway.access.still_admits(self._caller)

    async def _relay(self) -> None:
        # After an error the reader reconnects, and resumes by its last id.
        with suppress(BestfirstError):
            async with aclosing(self._updates) as updates:
                async for update in updates:
                    if not self._gateway.access.still_admits(self._caller):
                        return
                    event_id = END if self._ends and update.final else update.cursor
                    await self._write(f"id: {event_id}\ndata: {json.dumps(update.to_dict())}\n\n")

    async def _keep_alive(self) -> None:
        while True:
            await asyncio.sleep(KEEPALIVE_SECONDS)
            await self._write(":\n\n")

    async def _write(self, text: str) -> None:
        await self._send({"type": "http.response.body", "body": text.encode(), "more_body": True})


async def _until_disconnected(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


class _Documented(Response):
    media_type = Events.media_type


@router.get("/v1/queries/{id}/events", response_class=_Documented)
async def follow_one_query(
    request: Request,
    caller: Anyone,
    id: Annotated[str, Path(pattern=QUERY_ID_PATTERN, description="The query's id.")],
    last_event_id: Annotated[str, Header(pattern=_QUERY_CURSOR, description=_RESUME)] = "",
) -> Response:
    """One query's updates from its first to its result. The query need not have started."""
    if last_event_id == END:
        return Response(status_code=204)
    return _subscribe(request, caller, id, None, last_event_id)


@router.get("/v1/events", response_class=_Documented)
async def follow_all_queries(
    request: Request,
    caller: Anyone,
    source: Annotated[
        str, Query(max_length=MAX_LABEL, description="Only the queries with this label.")
    ] = "",
    last_event_id: Annotated[str, Header(pattern=_FEED_CURSOR, description=_RESUME)] = "",
) -> Response:
    """Updates from now on: all within its tag for an admin, and otherwise the caller's own."""
    return _subscribe(request, caller, None, source or None, last_event_id)


def _subscribe(
    request: Request, caller: Caller, query_id: str | None, source: str | None, after: str
) -> Events:
    if caller.role == "visitor" and VISITOR_HEADER not in request.headers:
        raise RequestError(
            f"To follow queries without a key, send one random {VISITOR_HEADER} header with the "
            "search and with this request."
        )
    gateway, owner = gateway_of(request), caller.owner
    gateway.streams.check(caller)
    updates = gateway.client.watch(query_id, source=source, after=after or None, caller=owner)
    return Events(gateway, caller, updates, ends=query_id is not None)
