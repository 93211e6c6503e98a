"""`bestfirst export`."""

from pathlib import Path
from typing import Annotated

import typer

from bestfirst_cli.options import CatalogOption
from bestfirst_cli.terminal import counted, printable
from bestfirst_services import defaults


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    catalog: CatalogOption = defaults.CATALOG,
) -> None:
    """Write a catalog's photos and metadata as folders that `add` reads back."""
    from bestfirst.catalog import Catalog

    with Catalog(catalog, create=False) as opened:
        count = opened.export(folder)
    print(printable(f"Exported {counted(count, 'object')} to {folder}."))
