"""What `Client` and `AsyncClient` share, whichever way they wait."""

import os
from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from bestfirst.connection import Server
from bestfirst.conversation import Conversation
from bestfirst.subscription import Subscription
from bestfirst_proto.credentials import Credentials
from bestfirst_proto.limits import LOCAL_SERVER, MAX_QUERY_SECONDS

Updates = TypeVar("Updates")
"""A generator of updates, blocking or asynchronous."""


class Remote(ABC, Generic[Updates]):
    def __init__(
        self,
        address: str = LOCAL_SERVER,
        *,
        key: str | os.PathLike[str] | Credentials | None = None,
        timeout: float = MAX_QUERY_SECONDS,
    ) -> None:
        """`key` is a file from `bestfirst keys create`.

        A search that meets a busy or restarting server is replayed for `timeout` seconds.
        """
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
    ) -> Updates:
        """One query's updates from its first to its result, or else every query's from now on."""
        return self._converse(Subscription(query_id, source, after, caller), timeout)

    @abstractmethod
    def _converse(self, talk: Conversation, timeout: float | None) -> Updates: ...
