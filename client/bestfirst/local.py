"""Searching in one process: the services' stages, with no sockets and no Redis."""

import time
from collections.abc import Generator
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from bestfirst.query import Query
from bestfirst.searcher import Searcher
from bestfirst_common.catalog.database import Database
from bestfirst_common.catalog.directory import Directory
from bestfirst_proto.updates import Update

if TYPE_CHECKING:
    from bestfirst_common.catalog.live_index import LiveIndex


class LocalSearch(Searcher):
    """The search modules load on the first search, so listing a catalog does not wait for numba."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._directory = Directory(database)

    def close(self) -> None:
        self._database.close()

    @cached_property
    def _live_index(self) -> "LiveIndex":
        from bestfirst_common.catalog.live_index import LiveIndex

        return LiveIndex(self._database)

    def _snapshot(self) -> Any:
        self._live_index.refresh()
        return self._live_index.snapshot

    def _run(self, query: Query) -> Generator[Update, None, None]:
        from bestfirst_common.catalog.findings import findings
        from bestfirst_common.stages import in_a_row
        from bestfirst_proto.requests import Open, parse

        opening = cast(Open, parse(query.next_frame()))  # the same checks as a server makes
        options = opening.options()
        stages = in_a_row(self._snapshot(), options)
        while True:
            frame = findings(stages(query.last_batch), options, self._directory)
            frame.update(t="update", query_id=query.id, source=opening.source, time=time.time())
            yield from query.receive(frame | query.progress())
            if query.done:
                return
            query.next_frame()
