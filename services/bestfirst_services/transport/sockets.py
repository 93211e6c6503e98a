"""A service's sockets, under CURVE wherever there are keys, and its link in the chain."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import zmq
from zmq.auth.thread import ThreadAuthenticator

from bestfirst_proto.errors import RequestError
from bestfirst_services.keyring import Keyring, keyring_for
from bestfirst_services.transport.envelopes import Envelope
from bestfirst_services.transport.serialization import dumps, loads

Socket = zmq.Socket[bytes]
READABLE = int(zmq.POLLIN)


class _KeyCheck:
    def __init__(self, admits: Callable[[str], bool]) -> None:
        self._admits = admits

    def callback(self, _domain: str, key: bytes) -> bool:
        return self._admits(key.decode())


class Sockets:
    def __init__(self, keyring: Keyring | None) -> None:
        self._context = zmq.Context()
        self._keyring = keyring
        self._authenticator: ThreadAuthenticator | None = None
        if keyring:
            # Without this handler, CURVE would admit any client that knows the server's key.
            self._authenticator = ThreadAuthenticator(self._context)
            self._authenticator.start()

    def new(self, kind: int, options: dict[zmq.SocketOption, Any]) -> Socket:
        socket: Socket = self._context.socket(kind)
        for option, value in {zmq.LINGER: 200, zmq.TCP_KEEPALIVE: 1, **options}.items():
            socket.set(option, value)
        socket.set(zmq.TCP_KEEPALIVE_IDLE, 30)
        return socket

    def bind(self, socket: Socket, address: str, admits: Callable[[str], bool] | None) -> None:
        """Listen for the public keys that `admits` accepts, or in the clear if it is None."""
        if admits and self._keyring and self._authenticator:
            self._authenticator.configure_curve_callback(address, _KeyCheck(admits))
            socket.set(zmq.ZAP_DOMAIN, address.encode())
            socket.set(zmq.CURVE_SERVER, 1)
            socket.set(zmq.CURVE_SECRETKEY, self._keyring.own.secret.encode())
        socket.set(zmq.IPV6, "[" in address)
        try:
            socket.bind(address)
        except zmq.ZMQError as error:
            cause = zmq.strerror(error.errno or 0)
            raise RequestError(f"Cannot listen on {address}: {cause}.") from None

    def close(self) -> None:
        if self._authenticator:
            self._authenticator.stop()
        self._context.destroy()


def is_readable(socket: Socket) -> bool:
    return bool(int(socket.get(zmq.EVENTS)) & READABLE)


QUEUE_LENGTH = 4096
"""Messages. More than ingest lets into the chain, so only a frozen service fills it."""
ENVELOPES_A_TURN = 16
"""A turn's envelopes leave as one message. More would save messages and Redis round trips under
load, and hold back the first envelope's answer."""


class Link:
    """Envelopes come in from the service before this one, and go on to the next."""

    def __init__(self, sockets: Sockets, keyring: Keyring | None, inward: str, onward: str) -> None:
        self.inbox = sockets.new(zmq.PULL, {zmq.RCVHWM: QUEUE_LENGTH})
        self._leaving: list[Envelope] = []
        own_key = _key_for(inward, keyring)
        sockets.bind(self.inbox, inward, own_key.own.public.__eq__ if own_key else None)
        self._outbox = sockets.new(zmq.PUSH, {zmq.SNDHWM: QUEUE_LENGTH, zmq.IMMEDIATE: 1})
        # With IPv6 on, ZeroMQ prefers it for a name. That is right where we listen on it ourselves.
        self._outbox.set(zmq.IPV6, "[" in inward + onward)
        if own_key := _key_for(onward, keyring):
            self._outbox.set(zmq.CURVE_SERVERKEY, own_key.own.public.encode())
            self._outbox.set(zmq.CURVE_PUBLICKEY, own_key.own.public.encode())
            self._outbox.set(zmq.CURVE_SECRETKEY, own_key.own.secret.encode())
        try:
            self._outbox.connect(onward)
        except zmq.ZMQError:
            raise RequestError(f"{onward!r} is not a tcp:// or ipc:// address.") from None

    def receive(self) -> list[Envelope]:
        """The envelopes that are waiting."""
        envelopes: list[Envelope] = []
        while len(envelopes) < ENVELOPES_A_TURN and is_readable(self.inbox):
            envelopes += loads(self.inbox.recv())
        return envelopes

    def send(self, envelopes: list[Envelope]) -> None:
        """They leave at the next `flush`."""
        self._leaving += envelopes

    def flush(self) -> None:
        envelopes, self._leaving = self._leaving, []
        # With the next service away they are dropped. Ingest notices, and the clients replay.
        for first in range(0, len(envelopes), ENVELOPES_A_TURN):
            with suppress(zmq.Again):
                self._outbox.send(dumps(envelopes[first : first + ENVELOPES_A_TURN]), zmq.DONTWAIT)


def _key_for(address: str, keyring: Keyring | None) -> Keyring | None:
    """A Unix socket is as private as its folder. TCP beyond loopback must be encrypted."""
    if address.startswith("ipc://"):
        return None
    return keyring or keyring_for(urlsplit(address).hostname or address, None)
