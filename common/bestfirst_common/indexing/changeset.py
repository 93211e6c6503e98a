"""What has happened to a catalog since some change, for those who follow it."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from sqlalchemy import select

from bestfirst_common.catalog.database import Database, change_of, mark_of
from bestfirst_common.catalog.editor import Editor
from bestfirst_common.catalog.records import read_models
from bestfirst_common.catalog.revision import VERSIONS
from bestfirst_common.catalog.schema import models, objects, tags, tombstones
from bestfirst_common.sfm.object_model import ObjectModel
from bestfirst_proto.errors import CatalogError

if TYPE_CHECKING:
    from bestfirst_common.index.encoding import EncodedObject
    from bestfirst_common.index.tree import Tree

log = logging.getLogger(__name__)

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
        """From change 0, this is the whole catalog.

        Features from an earlier extractor or codec are first extracted again.
        """
        is_new = objects.c.change > change
        added = select(objects.c.key, objects.c.id, models.c.extractor, models.c.codec)
        added = added.join(models, models.c.object == objects.c.id).where(is_new)
        tagged = select(objects.c.key, tags.c.tag).join(tags, tags.c.object == objects.c.id)
        retired = select(tombstones.c.key).where(tombstones.c.change > change)
        while True:
            with database.reading(change) as connection:
                rows = connection.execute(added).all()
                if not (others := {row.id: row[2:] for row in rows if row[2:] != VERSIONS}):
                    tags_of = defaultdict(list)
                    for key, tag in connection.execute(tagged.where(is_new)):
                        tags_of[key].append(tag)
                    return cls(
                        database,
                        now := change_of(connection),
                        mark_of(connection, now),
                        list(connection.scalars(retired)) if change else [],
                        sorted(row.key for row in rows),
                        dict(tags_of),
                    )
            _extract_again(database, others)

    def added_objects(self) -> Iterator[tuple[int, ObjectModel, list[str]]]:
        """The added objects, but for any that a later change has removed by now."""
        for start in range(0, len(self.added), OBJECTS_AT_ONCE):
            with self.database.reading(self.change) as connection:
                found = read_models(connection, self.added[start : start + OBJECTS_AT_ONCE])
            for key, model in found:
                yield key, model, self.tags.get(key, [])

    def encoded(self, tree: Tree) -> Iterator[EncodedObject]:
        """`added_objects`, as the index keeps them."""
        from bestfirst_common.index.encoding import encode  # numba, which most writes do without

        return (encode(tree, *entry) for entry in self.added_objects())


def _extract_again(database: Database, versions_by_id: dict[str, Any]) -> None:
    for id, versions in versions_by_id.items():
        if any(theirs > ours for theirs, ours in zip(versions, VERSIONS, strict=True)):
            raise CatalogError(
                f"The object {id} in the catalog {database.name} has the features of a later "
                "release: upgrade bestfirst."
            )
    log.warning(
        "Extracting the features of %d objects in %s again, since an earlier release made them.",
        len(versions_by_id),
        database.name,
    )
    database.allow_upgrades()
    Editor(database, after_changes=lambda _: None).extract_again(list(versions_by_id))
