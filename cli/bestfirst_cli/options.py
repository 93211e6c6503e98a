"""Options that several commands share."""

from typing import Annotated, Literal

import typer

# Named again here, since their tables load numba or OpenCV. A test keeps them in step.
Method = Literal["auto", "embedded", "visual", "rerank3d", "vote", "rotation", "ransac", "pairwise"]
Detail = Literal["normal", "high"]

CatalogOption = Annotated[
    str,
    typer.Option(
        envvar="BESTFIRST_CATALOG",
        metavar="C",
        help="A folder or a database URL. add, list, remove and review also take a gateway's.",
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
