"""`/v1/stream`: the wire's frames over a WebSocket, relayed to ingest in the caller's name."""

import asyncio
import time
from contextlib import ExitStack, suppress
from typing import Any, Literal

import msgpack
from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from pydantic import BaseModel, TypeAdapter

from bestfirst_proto import requests
from bestfirst_proto.errors import (
    AccessError,
    BestfirstError,
    BusyError,
    LimitError,
    LostError,
    RequestError,
)
from bestfirst_proto.frames import KEYS, Frame
from bestfirst_proto.limits import MAX_BATCHES
from bestfirst_services.gateway import limits
from bestfirst_services.gateway.ingest_socket import IngestSocket
from bestfirst_services.gateway.quotas import Caller
from bestfirst_services.gateway.refusals import SignInError, checked
from bestfirst_services.gateway.state import Gateway, gateway_of

router = APIRouter()


class Hello(BaseModel):
    """What HTTP says in headers, which a browser cannot set on a WebSocket."""

    t: Literal["h"]
    token: str | None = None
    visitor: str | None = None


_HELLO = TypeAdapter(Hello)
_MAX_HELLO_BYTES = 1024


@router.websocket("/v1/stream")
async def stream(socket: WebSocket) -> None:
    gateway = gateway_of(socket)
    await socket.accept()
    with suppress(WebSocketDisconnect):
        try:
            async with asyncio.timeout(limits.HELLO_SECONDS):
                first = await _receive(socket)
            hello = _hello_in(first)
            stated = hello or Hello(t="h")
            caller = gateway.access.identify(
                socket, limits.SMALL_REQUEST_COST, stated.token, stated.visitor
            )
            with gateway.sockets.holding(caller), gateway.connect() as ingest:
                await Relay(gateway, caller, socket, ingest).run(None if hello else first)
        except BestfirstError as error:
            await _refuse(socket, error)
        except TimeoutError:
            pass
        await socket.close()


def in_the_name_of(caller: Caller, data: bytes) -> bytes:
    """The frame for ingest, which applies the scope of the caller that it names."""
    frame, key = msgpack.unpackb(data), KEYS["caller"]
    if key in frame:
        raise AccessError(f"A frame may not set `{key}` here; the token says who you are.")
    return data if caller.owner is None else msgpack.packb(frame | {key: caller.owner})


class Relay:
    """One WebSocket and its own connection to ingest. When either ends, so does the other."""

    def __init__(
        self, gateway: Gateway, caller: Caller, socket: WebSocket, ingest: IngestSocket
    ) -> None:
        self._gateway, self._caller, self._socket, self._ingest = gateway, caller, socket, ingest
        self._query: tuple[str, int] | None = None
        """The id and the attempt of the open query."""
        self._batches: int | None = None
        """How many have come since the last `open`."""
        self._query_slot, self._subscription_slot = ExitStack(), ExitStack()
        self._active_at = time.monotonic()

    async def run(self, first: bytes | None) -> None:
        work = self._carry_requests(first), self._carry_replies(), self._ingest.watch()
        tasks = [asyncio.create_task(job) for job in work]
        with self._query_slot, self._subscription_slot:
            try:
                while time.monotonic() < self._active_at + limits.IDLE_SOCKET_SECONDS:
                    done, _ = await asyncio.wait(
                        tasks, timeout=1.0, return_when=asyncio.FIRST_COMPLETED
                    )
                    for task in done:
                        task.result()
                    self._check_key()
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)

    async def _carry_requests(self, first: bytes | None) -> None:
        if first is not None:
            await self._forward(first)
        while True:
            await self._forward(await _receive(self._socket))

    async def _forward(self, data: bytes) -> None:
        self._check_key()
        self._active_at = time.monotonic()
        gateway, caller, request = self._gateway, self._caller, requests.parse(data)
        if isinstance(request, requests.More):
            self._count_batch()
            if request.region:
                gateway.access.charge(caller, limits.SMALL_REQUEST_COST)
            if self._query:
                await self._ingest.send(data)
            return
        frame = in_the_name_of(caller, data)
        if isinstance(request, requests.Open):
            await self._open(request, frame)
            return
        gateway.access.charge(caller, limits.SMALL_REQUEST_COST)
        if isinstance(request, requests.Watch):
            self._subscription_slot.enter_context(gateway.streams.holding(caller))
        if isinstance(request, requests.Watch | requests.Cancel):
            await self._ingest.send(frame)
        else:
            await self._socket.send_bytes(msgpack.packb(await self._status()))

    async def _open(self, request: requests.Open, frame: bytes) -> None:
        self._end_query()
        self._batches = 0
        try:
            self._gateway.access.charge(self._caller, 1.0)
            self._query_slot.enter_context(self._gateway.relayed.holding(self._caller))
        except BusyError as error:  # the connection stays, since a new one costs round trips
            await _refuse(self._socket, error, query_id=request.query_id, attempt=request.attempt)
            return
        self._query = request.query_id, request.attempt
        await self._ingest.send(frame)

    def _count_batch(self) -> None:
        """Batches are not charged to the rate limit, so their number must be bounded."""
        if self._batches is None:
            raise LostError("No query is open on this connection; send it from its first batch.")
        self._batches += 1
        if self._batches >= MAX_BATCHES:
            raise LimitError(f"A query may have {MAX_BATCHES} batches at most.")

    async def _status(self) -> Frame:
        """As `GET /v1/status`, and so with no metrics."""
        seen = await self._gateway.status_for(self._caller)
        return {"t": "status"} | {key: vars(seen)[key] for key in ("ready", "objects", "problems")}

    async def _carry_replies(self) -> None:
        while True:
            data = await self._ingest.receive()
            self._check_key()
            self._active_at = time.monotonic()
            frame = msgpack.unpackb(data)
            is_about_query = (frame.get("query_id"), frame.get("attempt")) == self._query
            if is_about_query and frame.get("verdict") != "searching":
                self._end_query()
            elif frame.get("ended") or (frame["t"] == "error" and "attempt" not in frame):
                self._subscription_slot.close()
            await self._socket.send_bytes(data)

    def _end_query(self) -> None:
        self._query = None
        self._query_slot.close()

    def _check_key(self) -> None:
        if not self._gateway.access.still_admits(self._caller):
            raise SignInError("This key has been revoked.")


async def _receive(socket: WebSocket) -> bytes:
    message = await socket.receive()
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect
    if message.get("bytes") is None:
        raise RequestError("A frame must be a binary message, not text.")
    return bytes(message["bytes"])


def _hello_in(data: bytes) -> Hello | None:
    try:
        frame = msgpack.unpackb(data[:_MAX_HELLO_BYTES])
    except ValueError, TypeError, msgpack.UnpackException:
        return None
    return checked(_HELLO, frame) if isinstance(frame, dict) and frame.get("t") == "h" else None


async def _refuse(socket: WebSocket, error: BestfirstError, **about: Any) -> None:
    frame = {"t": "error", "code": error.code, "message": str(error), **about}
    await socket.send_bytes(msgpack.packb(frame))
