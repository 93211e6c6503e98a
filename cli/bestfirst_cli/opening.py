"""Opening what a command works on: a catalog here or behind a gateway, or a server."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Annotated, Protocol

import typer

from bestfirst_services import defaults

if TYPE_CHECKING:
    from bestfirst.searcher import Searcher
    from bestfirst_common.catalog.entries import CatalogObject, Entry, HeldPhoto, Outcome
    from bestfirst_common.review.auditing import Finding

SearchedCatalog = Annotated[
    str | None,
    typer.Option(
        envvar="BESTFIRST_CATALOG",
        metavar="C",
        help=f"Search this catalog in this process.  [default: {defaults.CATALOG}]",
    ),
]
SearchedServer = Annotated[
    str | None,
    typer.Option(envvar="BESTFIRST_SERVER", metavar="ADDR", help="Search on this server."),
]


class Editable(Protocol):
    """The part of `Catalog` that these commands use."""

    def add_many(
        self, entries: Iterable[Entry], *, dry_run: bool = False, dask: str | None = None
    ) -> Iterator[Outcome]: ...

    def retag(self, *ids: str, add: Sequence[str] = (), remove: Sequence[str] = ()) -> None: ...

    def remove(self, *ids: str) -> None: ...

    def remove_view(self, id: str, view: str) -> CatalogObject: ...

    def get(self, id: str) -> CatalogObject: ...

    def holders(self, digests: Sequence[str]) -> Sequence[HeldPhoto]: ...

    def release(self, photo: HeldPhoto) -> None: ...

    def count(self, *, tag: str | None = None) -> int: ...

    def audit(self, *, tag: str | None, advance: Callable[[], object]) -> Sequence[Finding]: ...

    def photo(self, id: str, view: str) -> bytes: ...

    def tags(self) -> dict[str, int]: ...

    def list(
        self,
        *,
        after: str | None = None,
        limit: int | None = None,
        tag: str | None = None,
        find: str | None = None,
    ) -> Sequence[CatalogObject]: ...


def open_catalog(
    location: str, key: str | None, *, create: bool = False
) -> AbstractContextManager[Editable]:
    if location.lower().startswith(("http://", "https://")):
        from bestfirst_cli.remote_catalog import RemoteCatalog

        return RemoteCatalog(location, key)
    from bestfirst.catalog import Catalog

    return Catalog(location, create=create)


def open_searcher(
    context: typer.Context, catalog: str | None, server: str | None, key: str | None
) -> Searcher:
    """A typed option beats a variable. If both come from variables, the server is used."""
    catalog_is_typed, server_is_typed = (
        getattr(context.get_parameter_source(name), "name", None) == "COMMANDLINE"
        for name in ("catalog", "server")
    )
    if catalog_is_typed and server_is_typed:
        raise typer.BadParameter("give --catalog or --server, not both.")
    if server and not catalog_is_typed:
        from bestfirst.client import Client

        return Client(server, key=key)
    from bestfirst.catalog import Catalog

    return Catalog(catalog or defaults.CATALOG, create=False)
