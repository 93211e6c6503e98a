"""A client's sockets. Each carries one call at a time."""

import itertools
import math
import os
import random
import re
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import TYPE_CHECKING, Any

import msgpack
import zmq

from bestfirst_proto.credentials import Credentials
from bestfirst_proto.errors import RequestError, UnavailableError
from bestfirst_proto.frames import Frame

if TYPE_CHECKING:
    from bestfirst.query import Call

_EVENTS = (
    zmq.EVENT_CONNECT_RETRIED
    | zmq.EVENT_DISCONNECTED
    | zmq.EVENT_HANDSHAKE_SUCCEEDED
    | zmq.EVENT_HANDSHAKE_FAILED_AUTH
)
LIFETIME_SECONDS = 60.0
"""Then a connection is renewed between queries, so that a balancer can move it to a new replica."""
RETRY_SECONDS = (0.1, 1.0)
"""The first and the longest time between attempts to connect."""
_NEVER_MS = 10**9
_LINGER_MS = 200  # long enough for a last `cancel` to leave
_READABLE, _WRITABLE = int(zmq.POLLIN), int(zmq.POLLOUT)
_monitor_numbers = itertools.count()


@cache
def _context(_process: int) -> zmq.Context[Any]:
    """One for each process, since a context does not survive a fork."""
    context = zmq.Context()
    context.set(zmq.MAX_SOCKETS, 16_384)
    return context


class Connection:
    """A socket, and the monitor that tells what becomes of it.

    We reconnect ourselves, and only while a call reads the events. ZeroMQ would go on while nobody
    does, fill the monitor, and then block the thread that serves every socket of the process.
    """

    def __init__(self, server: Server) -> None:
        self.server = server
        self._failures = 0  # in a row
        self._open()

    def _open(self) -> None:
        self.opened_at, self.retry_at, self._process = time.monotonic(), math.inf, os.getpid()
        self.socket: zmq.Socket[bytes] = _context(self._process).socket(zmq.DEALER)
        self.socket.set(zmq.LINGER, _LINGER_MS)
        self.socket.set(zmq.IMMEDIATE, 1)  # frames never queue for a server that is away
        self.socket.set(zmq.RCVHWM, 64)
        self.socket.set(zmq.RECONNECT_IVL, _NEVER_MS)
        # ZeroMQ tries only one of a name's addresses, so IPv4 and IPv6 take turns.
        is_turn_of_ipv6 = self._failures % 2 and re.search("//.*[a-zA-Z]", self.server.address)
        self.socket.set(zmq.IPV6, "[" in self.server.address or bool(is_turn_of_ipv6))
        monitor_address = f"inproc://monitor-{next(_monitor_numbers)}"
        self.monitor: zmq.Socket[bytes] = self.socket.get_monitor_socket(_EVENTS, monitor_address)
        self.descriptors = self.socket.fileno(), self.monitor.fileno()
        try:
            if credentials := self.server.credentials:
                self.socket.set(zmq.CURVE_SERVERKEY, credentials.server.encode())
                self.socket.set(zmq.CURVE_PUBLICKEY, credentials.public.encode())
                self.socket.set(zmq.CURVE_SECRETKEY, credentials.secret.encode())
            self.socket.connect(self.server.address)
        except zmq.ZMQError:
            self.close()
            raise RequestError(
                f"Cannot connect to {self.server.address!r}; an address looks like "
                "tcp://127.0.0.1:7400, and a key comes from `bestfirst keys create`."
            ) from None

    def reopen(self) -> None:
        self.close()
        self._open()

    def close(self) -> None:
        if not self._is_inherited():
            self.socket.disable_monitor()
        self.monitor.close(0)  # in a forked child, pyzmq only forgets them
        self.socket.close()

    def events(self) -> list[int]:
        """What has happened since the last call. From `retry_at`, it also connects again."""
        events = []
        while _can(self.monitor, _READABLE):
            events.append(memoryview(self.monitor.recv_multipart()[0])[:2].cast("H")[0])
        if zmq.EVENT_HANDSHAKE_SUCCEEDED in events:
            self._failures = 0
        if zmq.EVENT_CONNECT_RETRIED in events or zmq.EVENT_DISCONNECTED in events:
            pause = min(RETRY_SECONDS[0] * 2 ** min(self._failures, 9), RETRY_SECONDS[1])
            self.retry_at = self.opened_at + pause * random.uniform(0.5, 1.0)
        if time.monotonic() >= self.retry_at:
            self._failures += 1
            self.reopen()
        return events

    def receive(self) -> Frame | None:
        """A call starts with this, and comes back to it after every wait."""
        if self._is_inherited():
            self.reopen()
        if not _can(self.socket, _READABLE):
            return None
        try:
            frame: Frame = msgpack.unpackb(self.socket.recv())
            frame["t"]
        except ValueError, TypeError, KeyError:
            raise UnavailableError(f"{self.server.address} is not a bestfirst server.") from None
        return frame

    def is_writable(self) -> bool:
        return _can(self.socket, _WRITABLE)

    def send(self, frame: bytes) -> None:
        # It fails only on a disconnection, which `events` then reports.
        if not self._is_inherited():
            with suppress(zmq.Again):
                self.socket.send(frame, zmq.DONTWAIT)

    def interests(self, writing: bool) -> list[tuple[zmq.Socket[bytes], int]]:
        wanted = _READABLE | _WRITABLE if writing else _READABLE
        return [(self.socket, wanted), (self.monitor, _READABLE)]

    def has_news(self, writing: bool) -> bool:
        return any(_can(socket, flags) for socket, flags in self.interests(writing))

    def _is_inherited(self) -> bool:
        """After a fork, the sockets are the parent's alone."""
        return self._process != os.getpid()


def _can(socket: zmq.Socket[bytes], flag: int) -> bool:
    return bool(int(socket.get(zmq.EVENTS)) & flag)


def milliseconds(seconds: float) -> int:
    return max(0, math.ceil(1000 * seconds))


class Server:
    """An address, and the idle connections to it. Any thread may borrow one."""

    def __init__(self, address: str, key: str | os.PathLike[str] | Credentials | None) -> None:
        self.address = address if "://" in address else f"tcp://{address}"
        self.credentials = Credentials.read(key) if isinstance(key, str | os.PathLike) else key
        self.has_answered = False
        self._is_closed = False
        self._idle = deque([Connection(self)])  # connects while the first photo is being read

    @contextmanager
    def borrow(self, call: Call) -> Iterator[Connection]:
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = Connection(self)
        has_failed = False
        try:
            yield connection
        except Exception:
            has_failed = True  # more errors may be on their way, and they name no query
            raise
        finally:
            is_quiet = not has_failed and (call.done or call.has_tagged_replies)
            if is_quiet and not self._is_closed:
                if time.monotonic() > connection.opened_at + LIFETIME_SECONDS:
                    connection.reopen()
                self._idle.append(connection)
            else:
                connection.close()

    def close(self) -> None:
        self._is_closed = True
        while self._idle:
            self._idle.pop().close()
