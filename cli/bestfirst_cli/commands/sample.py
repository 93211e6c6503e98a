"""`bestfirst sample`."""

from pathlib import Path
from typing import Annotated

import typer

from bestfirst_cli.terminal import counted, printable
from bestfirst_proto.errors import RequestError


def sample(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    objects: Annotated[int, typer.Option(min=1, max=1000, help="How many objects.")] = 12,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other artwork.")] = 0,
) -> None:
    """Render photos to try bestfirst on: a catalog, queries, a video and a shop."""
    from bestfirst_cli.samples.dataset import write_sample
    from bestfirst_cli.samples.shop import write_shop
    from bestfirst_cli.samples.visit import write_visit

    try:
        if directory.exists() and any(directory.iterdir()):
            raise RequestError(f"{directory} is not empty; name a new or empty folder.")
        written = write_sample(directory, objects=objects, seed=seed)
        write_visit(directory / "visit.mp4", objects=objects, seed=seed)
        write_shop(directory / "shop", seed=seed)
    except OSError as error:
        raise RequestError(
            f"Cannot write the sample to {directory}: {error.strerror}; name another folder."
        ) from error
    queries = sum(len(shots) for shots in written.queries.values())
    counts = f"{counted(objects, 'object')}, {queries} queries, {len(written.strangers)}"
    print(printable(f"Wrote {counts} strangers, a video and a shop to {directory}."))
