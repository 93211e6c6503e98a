"""bestfirst export"""

from pathlib import Path
from typing import Annotated

import typer

from bestfirst_cli.options import DEFAULT_CATALOG, CatalogOption
from bestfirst_cli.terminal import printable


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    catalog: CatalogOption = DEFAULT_CATALOG,
) -> None:
    """Write a catalog's photos and metadata as folders that `add` reads back."""
    from bestfirst.catalog import Catalog
    from bestfirst_cli.add_report import counted

    with Catalog(catalog, create=False) as opened:
        count = opened.export(folder)
    print(printable(f"Exported {counted(count, 'object')} to {folder}."))
