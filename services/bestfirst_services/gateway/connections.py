"""Bounds on the gateway's connections: how many there are, and how long they may stall."""

import asyncio
import time
from collections.abc import Collection, Iterable
from typing import Any

from uvicorn.protocols.http.h11_impl import H11Protocol

from bestfirst_services.gateway import limits
from bestfirst_services.gateway.access import account_of
from bestfirst_services.settings import is_loopback


class Connection(H11Protocol):
    """uvicorn times only the silence after an answer. Here that timer runs from the start too, and
    only a request's complete headers stop it."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.timeout_keep_alive_task = self.loop.call_later(
            self.timeout_keep_alive, self.timeout_keep_alive_handler
        )
        if self.is_one_too_many(self.connections):
            transport.abort()

    def data_received(self, data: bytes) -> None:
        self.conn.receive_data(data)
        self.handle_events()

    def is_one_too_many(self, connections: Collection[Any]) -> bool:
        return len(connections) > limits.MAX_CONNECTIONS


class DirectConnection(Connection):
    """With no proxy in front, the peer is the visitor, and one must leave room for the others."""

    def is_one_too_many(self, connections: Collection[Any]) -> bool:
        most = limits.MAX_CONNECTIONS_FOR_AN_ADDRESS
        if len(connections) > most and self.client and not is_loopback(self.client[0]):
            accounts = [account_of(other.client[0]) for other in connections if other.client]
            if accounts.count(account_of(self.client[0])) > most:
                return True
        return super().is_one_too_many(connections)


class StalledReaders:
    """Closing a connection waits for its peer to read, so one that never does must be aborted."""

    def __init__(self) -> None:
        self._unread: dict[asyncio.Transport, tuple[int, float]] = {}
        """The bytes that wait for each peer, and when it last took any."""

    def drop(self, transports: Iterable[asyncio.Transport]) -> None:
        now, earlier, self._unread = time.monotonic(), self._unread, {}
        for transport in transports:
            if not (waiting := transport.get_write_buffer_size()):
                continue
            before, since = earlier.get(transport, (waiting, now))
            if waiting < before:
                since = now
            self._unread[transport] = waiting, since
            if now > since + limits.STALL_SECONDS:
                transport.abort()
