"""The blocking client."""

import os
from collections.abc import Generator
from contextlib import closing

import zmq

from bestfirst.connection import Server, milliseconds
from bestfirst.conversation import Conversation
from bestfirst.exchange import Exchange, Wait
from bestfirst.query import Query
from bestfirst.searcher import Searcher
from bestfirst.subscription import Subscription
from bestfirst_proto import frames
from bestfirst_proto.credentials import Credentials
from bestfirst_proto.limits import LOCAL_SERVER, MAX_QUERY_SECONDS
from bestfirst_proto.updates import ServerStatus, Update


class Client(Searcher):
    """Searches a server. Threads may share one.

    `key` is a file from `bestfirst keys create`. A search that meets a busy or restarting server
    is replayed until `timeout` seconds have passed.
    """

    def __init__(
        self,
        address: str = LOCAL_SERVER,
        *,
        key: str | os.PathLike[str] | Credentials | None = None,
        timeout: float = MAX_QUERY_SECONDS,
    ) -> None:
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
    ) -> Generator[Update, None, None]:
        """One query's updates from its first to its result, or else every query's from now on."""
        return self._converse(Subscription(query_id, source, after, caller), timeout)

    def cancel(self, query_id: str, *, caller: str | None = None) -> None:
        """End a query with the verdict `cancelled`, unless it has ended already."""
        self._ask(Conversation(frames.CANCEL, "ok", query_id=query_id, caller=caller))

    def status(self, *, metrics: bool = False) -> ServerStatus:
        talk = Conversation(frames.STATUS, "status", metrics=metrics)
        return ServerStatus.from_frame(self._ask(talk))

    def close(self) -> None:
        self._server.close()

    def _run(self, query: Query) -> Generator[Update, None, None]:
        return self._converse(query, self._timeout)

    def _ask(self, talk: Conversation) -> frames.Frame:
        next(self._converse(talk, self._timeout), None)
        return talk.reply

    def _converse(self, talk: Conversation, timeout: float | None) -> Generator[Update, None, None]:
        with (
            self._server.borrow(talk) as connection,
            closing(Exchange(connection, talk, timeout).steps()) as steps,
        ):
            for step in steps:
                if isinstance(step, Update):
                    yield step
                elif isinstance(step, Wait):
                    zmq.zmq_poll(connection.interests(step.writing), milliseconds(step.seconds))
                else:
                    step()
