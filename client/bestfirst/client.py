"""The blocking client."""

from collections.abc import Generator
from contextlib import closing

import zmq

from bestfirst.connection import milliseconds
from bestfirst.conversation import Conversation
from bestfirst.exchange import Exchange, Wait
from bestfirst.query import Query
from bestfirst.remote import Remote
from bestfirst.searcher import Searcher
from bestfirst_proto import frames
from bestfirst_proto.updates import ServerStatus, Update


class Client(Remote[Generator[Update, None, None]], Searcher):
    """Searches a server. Threads may share one."""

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
