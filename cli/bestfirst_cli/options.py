"""Options that several commands share."""

from typing import Annotated

import typer

DEFAULT_CATALOG = "bestfirst-catalog"

CatalogOption = Annotated[
    str,
    typer.Option(
        envvar="BESTFIRST_CATALOG",
        metavar="C",
        help="A folder, a database URL or, to add, remove and list, a gateway's address.",
    ),
]
ServerOption = Annotated[
    str, typer.Option(envvar="BESTFIRST_SERVER", metavar="ADDR", help="The server's address.")
]
KeyOption = Annotated[
    str | None,
    typer.Option(envvar="BESTFIRST_KEY", metavar="FILE", help="A key file from `bestfirst keys`."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
