"""`bestfirst scan`."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from bestfirst_cli.options import JsonOption, KeyOption
from bestfirst_cli.searchers import SearchedCatalog, SearchedServer, open_searcher
from bestfirst_cli.terminal import complain, printable
from bestfirst_proto.limits import MIN_BUDGET

if TYPE_CHECKING:
    from bestfirst.scanning import Change


def scan(
    context: typer.Context,
    video: Annotated[
        str, typer.Argument(metavar="VIDEO|CAMERA", help="A file, or a camera's number from 0.")
    ],
    catalog: SearchedCatalog = None,
    server: SearchedServer = None,
    key: KeyOption = None,
    tag: Annotated[str | None, Option(help="Search only the objects with this tag.")] = None,
    max_bytes: Annotated[
        int | None, Option(min=MIN_BUDGET, metavar="N", help="The budget for one frame.")
    ] = None,
    source: Annotated[str | None, Option(metavar="NAME", help="A label for subscribers.")] = None,
    json: JsonOption = False,
) -> None:
    """Watch a video or a camera, and say when a known object comes or goes."""
    from bestfirst.scanning import SCAN_BUDGET
    from bestfirst_cli.display import print_json
    from bestfirst_cli.video import Video

    frames, change = Video(video), None
    with open_searcher(context, catalog, server, key) as searcher, suppress(KeyboardInterrupt):
        for change in searcher.scan(
            frames,
            bgr=True,
            fps=frames.fps,
            live=frames.is_live,
            tag=tag,
            max_bytes=max_bytes or SCAN_BUDGET,
            source=source,
        ):
            seconds = round(change.frame / frames.fps, 2)
            if json:
                print_json(change, seconds=seconds)
            else:
                print(_line(change, seconds), flush=True)
    if change is None:
        complain("No known object came into view.")


def _line(change: "Change", seconds: float) -> str:
    minutes, tenths = divmod(round(10 * seconds), 600)
    news = f"{change.left} left" if change.object is None else f"match {change.object}"
    return printable(f"{minutes}:{tenths / 10:04.1f}  {news}")
