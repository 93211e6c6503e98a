"""The steps from each catalog format to the next.

`Database` runs those that are due in one transaction, so a run that is killed changes nothing.
To change the format, change schema.py and then the unreleased step here, or add a step if the
last one is released. A test compares a migrated format 1 catalog's tables with a new one's.
"""

from collections.abc import Callable
from typing import Any

from sqlalchemy import Column, Connection, Index, Table, inspect
from sqlalchemy.schema import CreateColumn

from bestfirst_common.catalog import schema
from bestfirst_common.catalog.finding import write_all_texts


def _to_format_2(connection: Connection) -> None:
    _add(connection, schema.views_by_digest)
    _add(connection, schema.vocabulary.c.codec)
    _add(connection, schema.texts)
    write_all_texts(connection)
    for table in (schema.searches, schema.misses, schema.missed_photos, schema.audits):
        _add(connection, table)


def _to_format_3(connection: Connection) -> None:
    _add(connection, schema.views.c.outline)
    _add(connection, schema.vocabulary_state)


def _to_format_4(connection: Connection) -> None:
    _add(connection, schema.objects.c.imports)
    _add(connection, schema.tombstones_by_id)


STEPS: list[Callable[[Connection], None]] = [_to_format_2, _to_format_3, _to_format_4]
FORMAT = 1 + len(STEPS)


def migrate(connection: Connection, found: int) -> None:
    """Bring a catalog of the format `found` to `FORMAT`."""
    for step in STEPS[found - 1 :]:
        step(connection)
    connection.execute(schema.catalog.update().values(format=FORMAT))


def _add(connection: Connection, part: Table | Index | Column[Any]) -> None:
    """Create it as schema.py has it, unless it came with a table that an earlier step made."""
    if not isinstance(part, Column):
        part.create(connection, checkfirst=True)
    elif all(one["name"] != part.name for one in inspect(connection).get_columns(part.table.name)):
        definition = CreateColumn(part).compile(connection)
        connection.exec_driver_sql(f"ALTER TABLE {part.table.name} ADD COLUMN {definition}")
