"""What Review calls the objects that its records name. They may have gone since."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Connection

from bestfirst_common.catalog.records import PAGE, read_records
from bestfirst_proto.scope import TITLE, Scope


@dataclass(frozen=True)
class Named:
    id: str
    title: str | None


def names_of(connection: Connection, scope: Scope, ids: Iterable[str]) -> dict[str, Named]:
    """Those of the objects that are still there, and in the scope."""
    names, ids = {}, list(set(ids))
    for start in range(0, len(ids), PAGE):
        for id, record in read_records(connection, ids[start : start + PAGE]).items():
            if scope.covers(record.tags):
                title = record.metadata.get(TITLE)
                names[id] = Named(id, None if title is None else str(title))
    return names
