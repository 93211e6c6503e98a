"""What has happened to a catalog since some change, for those who follow it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from sqlalchemy import select

from bestfirst_common.catalog.database import Database, change_of, mark_of
from bestfirst_common.catalog.records import read_models
from bestfirst_common.catalog.schema import objects, tags, tombstones
from bestfirst_common.sfm.object_model import ObjectModel

OBJECTS_AT_ONCE = 64
"""In one transaction. A long one would keep SQLite from wiping a removed object's photos."""


@dataclass(frozen=True)
class Changeset:
    database: Database
    change: int
    """The change that it ends with."""
    mark: int | None
    retired: list[int]
    """Keys that are gone. The follower may never have seen some of them."""
    added: list[int]
    """New keys, ascending."""
    tags: dict[int, list[str]]

    @classmethod
    def since(cls, database: Database, change: int) -> Self:
        """From change 0, this is the whole catalog."""
        is_new = objects.c.change > change
        tagged = select(objects.c.key, tags.c.tag).join(tags, tags.c.object == objects.c.id)
        retired = select(tombstones.c.key).where(tombstones.c.change > change)
        tags_of = defaultdict(list)
        with database.reading() as connection:
            now = change_of(connection)
            for key, tag in connection.execute(tagged.where(is_new)):
                tags_of[key].append(tag)
            return cls(
                database,
                now,
                mark_of(connection, now),
                list(connection.scalars(retired)) if change else [],
                sorted(connection.scalars(select(objects.c.key).where(is_new))),
                dict(tags_of),
            )

    def added_objects(self) -> Iterator[tuple[int, ObjectModel, list[str]]]:
        """The added objects, but for any that a later change has removed by now."""
        for start in range(0, len(self.added), OBJECTS_AT_ONCE):
            with self.database.reading() as connection:
                models = read_models(connection, self.added[start : start + OBJECTS_AT_ONCE])
            for key, model in models:
                yield key, model, self.tags.get(key, [])
