"""`Client` and `AsyncClient`: each runs the steps of an `Exchange`, and does its waiting."""

import asyncio
import os
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Generator, Iterable
from contextlib import aclosing, closing
from typing import Self, Unpack

import zmq

from bestfirst.connection import Connection, Server, milliseconds
from bestfirst.query import Call, Exchange, Query, Subscription, Wait
from bestfirst.query_features import Photos, QueryFeatures
from bestfirst.scanning import Change, ScanOptions
from bestfirst.searcher import Searcher
from bestfirst.tracking import scanner_for
from bestfirst_common.imaging.photo import PhotoSource
from bestfirst_proto import frames
from bestfirst_proto.credentials import Credentials
from bestfirst_proto.limits import LOCAL_SERVER, MAX_QUERY_SECONDS
from bestfirst_proto.options import SearchOptions
from bestfirst_proto.updates import ServerStatus, Update

"""A generator of updates, blocking or asynchronous."""


class Remote[Updates](ABC):
    """What the two clients share."""

    def __init__(
        self,
        address: str = LOCAL_SERVER,
        *,
        key: str | os.PathLike[str] | Credentials | None = None,
        timeout: float = MAX_QUERY_SECONDS,
    ) -> None:
        """`key` is a file from `bestfirst keys create`.

        A search that meets a busy or restarting server is replayed for `timeout` seconds.
        """
        self._server = Server(address, key)
        self._timeout = timeout

    def watch(
        self,
        query_id: str | None = None,
        *,
        source: str | None = None,
        after: str | None = None,
        timeout: float | None = None,
        caller: str | None = None,
    ) -> Updates:
        """One query's updates from its first to its result, or else every query's from now on."""
        return self._exchange(Subscription(query_id, source, after, caller), timeout)

    @abstractmethod
    def _exchange(self, call: Call, timeout: float | None) -> Updates: ...


class Client(Remote[Generator[Update]], Searcher):
    """Searches a server. Threads may share one."""

    def cancel(self, query_id: str, *, caller: str | None = None) -> None:
        """End a query with the verdict `cancelled`, unless it has ended already."""
        self._ask(Call(frames.CANCEL, "ok", query_id=query_id, caller=caller))

    def status(self, *, metrics: bool = False, caller: str | None = None) -> ServerStatus:
        call = Call(frames.STATUS, "status", metrics=metrics, caller=caller)
        return ServerStatus.from_frame(self._ask(call))

    def close(self) -> None:
        self._server.close()

    def _run(self, query: Query) -> Generator[Update]:
        return self._exchange(query, self._timeout)

    def _ask(self, call: Call) -> frames.Frame:
        next(self._exchange(call, self._timeout), None)
        return call.reply

    def _exchange(self, call: Call, timeout: float | None) -> Generator[Update]:
        with (
            self._server.borrow(call) as connection,
            closing(Exchange(connection, call, timeout).steps()) as steps,
        ):
            for step in steps:
                if isinstance(step, Update):
                    yield step
                elif isinstance(step, Wait):
                    zmq.zmq_poll(connection.interests(step.writing), milliseconds(step.seconds))
                else:
                    step()


CONCURRENT_SEARCHES = 32
"""Each takes a connection. Further ones wait their turn."""


class AsyncClient(Remote[AsyncGenerator[Update]]):
    """`Client` for asyncio, with the same methods. Photos are read on a thread."""

    _loop: asyncio.AbstractEventLoop | None = None

    async def search(self, photos: Photos, **options: Unpack[SearchOptions]) -> Update:
        updates = [update async for update in self.stream(photos, **options)]
        return updates[-1]

    async def stream(
        self, photos: Photos, **options: Unpack[SearchOptions]
    ) -> AsyncGenerator[Update]:
        async with self._turns:
            if isinstance(photos, QueryFeatures):
                query = Query(photos, **options)
            else:
                query = await asyncio.to_thread(Query, photos, **options)
            async with aclosing(self._exchange(query, self._timeout)) as updates:
                async for update in updates:
                    yield update

    async def scan(
        self,
        frames: Iterable[PhotoSource] | AsyncIterable[PhotoSource],
        **options: Unpack[ScanOptions],
    ) -> AsyncGenerator[Change]:
        scanner = scanner_for(frames, **options)
        async for frame in frames if isinstance(frames, AsyncIterable) else _on_a_thread(frames):
            photo = await asyncio.to_thread(scanner.choose, frame)
            result = await self.search(photo, **scanner.options) if photo else None
            if change := scanner.conclude(result):
                yield change

    async def cancel(self, query_id: str, *, caller: str | None = None) -> None:
        await self._ask(Call(frames.CANCEL, "ok", query_id=query_id, caller=caller))

    async def status(self, *, metrics: bool = False, caller: str | None = None) -> ServerStatus:
        call = Call(frames.STATUS, "status", metrics=metrics, caller=caller)
        return ServerStatus.from_frame(await self._ask(call))

    async def close(self) -> None:
        self._server.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @property
    def _turns(self) -> asyncio.Semaphore:
        """A semaphore serves one event loop, and a forked child has another."""
        if self._loop is not (loop := asyncio.get_running_loop()):
            self._loop, self._semaphore = loop, asyncio.Semaphore(CONCURRENT_SEARCHES)
        return self._semaphore

    async def _ask(self, call: Call) -> frames.Frame:
        await anext(self._exchange(call, self._timeout), None)
        return call.reply

    async def _exchange(self, call: Call, timeout: float | None) -> AsyncGenerator[Update]:
        with (
            self._server.borrow(call) as connection,
            closing(Exchange(connection, call, timeout).steps()) as steps,
        ):
            for step in steps:
                if isinstance(step, Update):
                    yield step
                elif isinstance(step, Wait):
                    await _wait(connection, step)
                else:
                    await asyncio.to_thread(step)


async def _on_a_thread(frames: Iterable[PhotoSource]) -> AsyncIterator[PhotoSource]:
    """A camera blocks until its next frame."""
    remaining = iter(frames)
    while (frame := await asyncio.to_thread(lambda: next(remaining, None))) is not None:
        yield frame


async def _wait(connection: Connection, wait: Wait) -> None:
    # A socket's descriptor signals only changes, so look at its state before sleeping on it.
    if connection.has_news(wait.writing):
        return
    loop, woken, descriptors = asyncio.get_running_loop(), asyncio.Event(), connection.descriptors
    timer = loop.call_later(wait.seconds, woken.set)
    for descriptor in descriptors:
        loop.add_reader(descriptor, woken.set)
    try:
        await woken.wait()
    finally:
        timer.cancel()
        for descriptor in descriptors:
            loop.remove_reader(descriptor)
