"""The socket that clients connect to, and who is on each connection."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import msgpack
import zmq
from zmq.utils.monitor import recv_monitor_message

from bestfirst_proto.errors import AccessError, BestfirstError
from bestfirst_proto.limits import MAX_FRAME_BYTES
from bestfirst_proto.scope import WHOLE, Scope
from bestfirst_services.ingest.admission import shown_frame
from bestfirst_services.keyring import EVERYONE, Holder, Keyring
from bestfirst_services.transport.sockets import Sockets, is_readable

_OPTIONS = {
    zmq.ROUTER_MANDATORY: 1,
    zmq.SNDHWM: 300,  # all the answers to one query, should a client send before it reads
    zmq.RCVHWM: 16,
    zmq.BACKLOG: 1024,
    # Past this libzmq drops the connection without a word, so leave room to explain.
    zmq.MAXMSGSIZE: 2 * MAX_FRAME_BYTES,
}


@dataclass(eq=False)
class Peer:
    """One connection. It carries one query or one subscription at a time."""

    address: bytes
    public_key: str
    is_connected: bool = True
    has_opened: bool = False
    session: Any = None
    envelopes_in_chain: int = 0
    scope: Scope = WHOLE
    """That of whoever sent its query or subscription. Every frame to it is cut down to this."""


class Frontend:
    def __init__(
        self,
        sockets: Sockets,
        address: str,
        keyring: Keyring | None,
        on_departure: Callable[[Peer], None],
    ) -> None:
        self._keyring, self._on_departure = keyring, on_departure
        self._peers: dict[bytes, Peer] = {}
        self._on_descriptor: dict[int, list[Peer]] = {}
        self.socket = sockets.new(zmq.ROUTER, _OPTIONS)
        self.monitor = self.socket.get_monitor_socket(zmq.EVENT_DISCONNECTED)
        sockets.bind(self.socket, address, self._admits if keyring else None)

    def receive(self) -> tuple[Peer, bytes] | None:
        """The next frame. A message of several parts comes as an empty one, which is malformed."""
        if not is_readable(self.socket):
            return None
        address = self.socket.recv()
        part = self.socket.recv(copy=False)
        data = b"" if part.more else part.bytes
        # The routing id is the client's own choice. Only the handshake's key says who it is.
        key = cast(str, part.get("User-Id")) if self._keyring else ""
        peer = self._peers.get(address)
        if peer is None or peer.public_key != key:
            peer = self._add_peer(address, key, part.get(zmq.SRCFD))
        while part.more:
            part = self.socket.recv(copy=False)
        return peer, data

    def holder(self, peer: Peer) -> Holder:
        """Asked at every frame, since a key may be revoked long after its handshake."""
        holder = self._keyring.holder_of_key(peer.public_key) if self._keyring else EVERYONE
        if holder is None:
            raise AccessError("This key has been revoked.")
        return holder

    def send(self, peer: Peer, frame: bytes) -> bool:
        """False if the peer has gone or does not read. Nobody waits for it."""
        if not peer.is_connected:
            return False
        try:
            self.socket.send(peer.address, _MORE_WITHOUT_WAITING)
        except zmq.ZMQError:
            return False
        self.socket.send(shown_frame(frame, peer.scope), copy=False)
        return True

    def reply(self, peer: Peer, kind: str, **values: Any) -> None:
        self.send(peer, msgpack.packb({"t": kind, **values}))

    def refuse(self, peer: Peer, error: BestfirstError, **about: Any) -> None:
        self.reply(peer, "error", code=error.code, message=str(error), **about)

    def notice_departures(self) -> None:
        """Forget closed connections, before a newcomer can claim their routing ids."""
        while is_readable(self.monitor):
            descriptor = recv_monitor_message(self.monitor)["value"]
            for peer in self._on_descriptor.pop(descriptor, ()):
                self._drop_peer(peer)

    def _admits(self, public_key: str) -> bool:
        return bool(self._keyring and self._keyring.holder_of_key(public_key))

    def _add_peer(self, address: bytes, key: str, descriptor: int) -> Peer:
        self.notice_departures()  # the descriptor's last user may be among them
        if address in self._peers:
            self._drop_peer(self._peers[address])
        peer = self._peers[address] = Peer(address, key)
        self._on_descriptor.setdefault(descriptor, []).append(peer)
        return peer

    def _drop_peer(self, peer: Peer) -> None:
        if peer.is_connected:
            peer.is_connected = False
            del self._peers[peer.address]
            self._on_departure(peer)


_MORE_WITHOUT_WAITING = int(zmq.SNDMORE | zmq.DONTWAIT)
