"""Choosing where a command searches: on a server, or in a catalog in this process."""

from typing import TYPE_CHECKING, Annotated

import typer

from bestfirst_services import defaults

if TYPE_CHECKING:
    from bestfirst.searcher import Searcher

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


def open_searcher(
    context: typer.Context, catalog: str | None, server: str | None, key: str | None
) -> "Searcher":
    """An option that was typed beats one from the environment, where the server comes first."""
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
