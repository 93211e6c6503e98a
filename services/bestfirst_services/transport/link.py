"""A service's place in the chain: parcels come in on one link and leave on the next."""

from contextlib import suppress
from urllib.parse import urlsplit

import zmq

from bestfirst_proto.errors import RequestError
from bestfirst_services.keyring import Keyring, keyring_for
from bestfirst_services.transport.parcels import Parcel
from bestfirst_services.transport.serialization import dumps, loads
from bestfirst_services.transport.sockets import Sockets, is_readable

QUEUE_LENGTH = 4096
"""Messages. More than ingest lets into the chain, so only a frozen service fills it."""
PARCELS_A_TURN = 16
"""A turn's parcels leave as one message. More would save messages and Redis round trips under
load, and hold back the first parcel's answer."""


class Link:
    def __init__(self, sockets: Sockets, keyring: Keyring | None, inward: str, onward: str) -> None:
        self.inbox = sockets.new(zmq.PULL, {zmq.RCVHWM: QUEUE_LENGTH})
        own_key = _key_for(inward, keyring)
        sockets.bind(self.inbox, inward, own_key.own.public.__eq__ if own_key else None)
        self._outbox = sockets.new(zmq.PUSH, {zmq.SNDHWM: QUEUE_LENGTH, zmq.IMMEDIATE: 1})
        if own_key := _key_for(onward, keyring):
            self._outbox.set(zmq.CURVE_SERVERKEY, own_key.own.public.encode())
            self._outbox.set(zmq.CURVE_PUBLICKEY, own_key.own.public.encode())
            self._outbox.set(zmq.CURVE_SECRETKEY, own_key.own.secret.encode())
        try:
            self._outbox.connect(onward)
        except zmq.ZMQError:
            raise RequestError(f"{onward!r} is not a tcp:// or ipc:// address.") from None

    def receive(self) -> list[Parcel]:
        """The parcels that are waiting."""
        parcels: list[Parcel] = []
        while len(parcels) < PARCELS_A_TURN and is_readable(self.inbox):
            parcels += loads(self.inbox.recv())
        return parcels

    def send(self, parcels: list[Parcel]) -> None:
        # With the next service away they are dropped. Ingest notices, and the clients replay.
        for first in range(0, len(parcels), PARCELS_A_TURN):
            with suppress(zmq.Again):
                self._outbox.send(dumps(parcels[first : first + PARCELS_A_TURN]), zmq.DONTWAIT)


def _key_for(address: str, keyring: Keyring | None) -> Keyring | None:
    """A Unix socket is as private as its folder. TCP beyond loopback must be encrypted."""
    if address.startswith("ipc://"):
        return None
    return keyring or keyring_for(urlsplit(address).hostname or address, None)
