"""A bare socket, for tests that say exactly which frames a client sends."""

import os

import msgpack
import zmq

from bestfirst import QueryFeatures
from bestfirst_proto.packing import RECORD_BYTES, pack

RECORD = RECORD_BYTES["compact"]


def answer_of(update):
    """What must not depend on the way that a query took."""
    return update.verdict, update.object, update.ranking, update.outline, update.ties


def frames_of(query):
    sent = [query.next_frame()]
    while not query.last_batch.last:
        sent.append(query.next_frame())
    return sent


def packed(photo, count):
    return pack(QueryFeatures.of(photo).first(count), "compact")


class Wire:
    def __init__(self, address, key=None, routing_id=None):
        self.socket = zmq.Context.instance().socket(zmq.DEALER)
        self.socket.set(zmq.LINGER, 0)
        self.socket.set(zmq.RCVTIMEO, 30_000)
        if routing_id:
            self.socket.set(zmq.ROUTING_ID, routing_id)
        if key:
            self.socket.set(zmq.CURVE_SERVERKEY, key.server.encode())
            self.socket.set(zmq.CURVE_PUBLICKEY, key.public.encode())
            self.socket.set(zmq.CURVE_SECRETKEY, key.secret.encode())
        self.socket.connect(address)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def send(self, **frame):
        self.socket.send(msgpack.packb(frame))

    def receive(self):
        return msgpack.unpackb(self.socket.recv())

    def ask(self, **frame):
        self.send(**frame)
        return self.receive()

    def open(self, features=b"", **more):
        """Opens a query and returns the first reply."""
        return self.ask(**opening(features, **more))


def opening(features=b"", **more):
    return {"t": "o", "v": 1, "q": os.urandom(12), "d": [640, 480], "f": features, **more}
