"""A connection to ingest that passes frames on as they are, and never replays them."""

from collections.abc import Iterator
from contextlib import contextmanager

import zmq
from zmq.asyncio import Context, Socket

from bestfirst_proto.credentials import Credentials
from bestfirst_proto.errors import UnavailableError

_LINGER_MS = 200  # long enough for a last `cancel` to leave
_QUEUE = 16  # frames each way; past it, whoever sends must wait
_FAILURES = zmq.EVENT_DISCONNECTED | zmq.EVENT_CONNECT_RETRIED


class IngestSocket:
    def __init__(self, socket: Socket, monitor: Socket) -> None:
        self._socket, self._monitor = socket, monitor

    async def send(self, frame: bytes) -> None:
        await self._socket.send(frame)

    async def receive(self) -> bytes:
        return await self._socket.recv()

    async def watch(self) -> None:
        """Raises once the connection fails, since ingest has then forgotten its query."""
        await self._monitor.recv_multipart()
        raise UnavailableError("The search service does not answer; try again shortly.")


@contextmanager
def connected(context: Context, address: str, key: Credentials | None) -> Iterator[IngestSocket]:
    with context.socket(zmq.DEALER) as socket, socket.get_monitor_socket(_FAILURES) as monitor:
        socket.set(zmq.LINGER, _LINGER_MS)
        socket.set(zmq.SNDHWM, _QUEUE)
        socket.set(zmq.RCVHWM, _QUEUE)
        socket.set(zmq.IPV6, "[" in address)
        if key:
            socket.set(zmq.CURVE_SERVERKEY, key.server.encode())
            socket.set(zmq.CURVE_PUBLICKEY, key.public.encode())
            socket.set(zmq.CURVE_SECRETKEY, key.secret.encode())
        try:
            socket.connect(address if "://" in address else f"tcp://{address}")
            yield IngestSocket(socket, monitor)
        finally:
            socket.disable_monitor()
