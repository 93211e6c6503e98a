"""Ingest's side of subscriptions: which connection follows what."""

import os
import queue
import time

from bestfirst_proto.errors import AccessError, BusyError
from bestfirst_proto.requests import Watch
from bestfirst_services.ingest.admission import Sender
from bestfirst_services.ingest.frontend import Frontend, Peer
from bestfirst_services.rankings.subscriptions import Delivery, Subscriber, Subscriptions

MAX_WATCHERS = 2048


class Watchers:
    def __init__(self, frontend: Frontend, redis_url: str) -> None:
        self._frontend = frontend
        self._by_peer: dict[Peer, Subscriber] = {}
        # Only the service's own thread may use the socket, so frames come to it by queue.
        self._deliveries: queue.Queue[list[Delivery]] = queue.Queue(4)
        self.wakeup, self._wakeup_writer = os.pipe()
        self._subscriptions = Subscriptions(redis_url, self._hand_over)

    def __len__(self) -> int:
        return len(self._by_peer)

    def add(self, peer: Peer, sender: Sender, request: Watch) -> None:
        if peer in self._by_peer:
            raise BusyError("This connection has a subscription already; open another.")
        if len(self._by_peer) >= MAX_WATCHERS:
            raise BusyError("The server has too many subscribers; try again shortly.")
        since = time.monotonic() - request.age / 1000
        owner, tag = None if sender.follows_others else sender.owner, sender.scope.tag
        subscriber = Subscriber(
            peer, owner, request.query_id, request.source, request.after, since, tag
        )
        self._by_peer[peer] = subscriber
        self._subscriptions.add(subscriber)

    def remove(self, peer: Peer) -> None:
        if subscriber := self._by_peer.pop(peer, None):
            subscriber.is_active = False

    def deliver(self) -> None:
        os.read(self.wakeup, 1)
        for subscriber, frame, is_last in self._deliveries.get_nowait():
            peer = subscriber.peer
            # One that does not read is dropped. It notices the silence, and resumes by its cursor.
            if self._by_peer.get(peer) is subscriber and (not self._send(peer, frame) or is_last):
                self.remove(peer)

    def _send(self, peer: Peer, frame: bytes) -> bool:
        try:
            self._frontend.holder(peer)
        except AccessError as error:
            self._frontend.refuse(peer, error)
            return False
        return self._frontend.send(peer, frame)

    def _hand_over(self, frames: list[Delivery]) -> None:
        self._deliveries.put(frames)
        os.write(self._wakeup_writer, b".")
