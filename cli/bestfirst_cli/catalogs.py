"""The catalog that `add`, `remove` and `list` work on."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from bestfirst_common.catalog.descriptions import CatalogObject
from bestfirst_common.catalog.entries import Entry, Outcome
from bestfirst_proto.errors import NotFoundError
from bestfirst_proto.spelling import composed


class Editable(Protocol):
    """The part of `Catalog` that these commands use."""

    def add_many(
        self, entries: Iterable[Entry], *, dry_run: bool = False, dask: str | None = None
    ) -> Iterator[Outcome]: ...

    def edit(self, id: str, *, tags: Sequence[str] | None = None) -> CatalogObject: ...

    def remove(self, *ids: str) -> None: ...

    def remove_view(self, id: str, view: str) -> CatalogObject: ...

    def get(self, id: str) -> CatalogObject: ...

    def photo(self, id: str, view: str) -> bytes: ...

    def list(
        self, *, after: str | None = None, limit: int | None = None, tag: str | None = None
    ) -> Sequence[CatalogObject]: ...


def open_catalog(
    location: str, key: str | None, *, create: bool = False
) -> AbstractContextManager[Editable]:
    if location.lower().startswith(("http://", "https://")):
        from bestfirst_cli.remote_catalog import RemoteCatalog

        return RemoteCatalog(location, key)
    from bestfirst.catalog import Catalog

    return Catalog(location, create=create)


def take_tag_off(catalog: Editable, ids: list[str], tag: str) -> None:
    found, tag = [catalog.get(id) for id in ids], composed(tag)
    if not any(tag in one.tags for one in found):
        raise NotFoundError(
            f"None of these objects has the tag {tag!r}: `bestfirst list` shows all."
        )
    for one in found:
        catalog.edit(one.id, tags=[other for other in one.tags if other != tag])
