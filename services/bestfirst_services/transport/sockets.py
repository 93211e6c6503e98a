"""Opening a service's sockets, under CURVE wherever there are keys."""

from collections.abc import Callable
from typing import Any

import zmq
from zmq.auth.thread import ThreadAuthenticator

from bestfirst_proto.errors import RequestError
from bestfirst_services.keyring import Keyring

Socket = zmq.Socket[bytes]
READABLE = int(zmq.POLLIN)


class _Gatekeeper:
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
            self._authenticator.configure_curve_callback(address, _Gatekeeper(admits))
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
