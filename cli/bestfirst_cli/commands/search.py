"""`bestfirst search`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from bestfirst_cli.options import JsonOption, KeyOption, Method
from bestfirst_cli.searchers import SearchedCatalog, SearchedServer, open_searcher
from bestfirst_cli.terminal import complain
from bestfirst_proto.errors import PhotoError
from bestfirst_proto.limits import DEFAULT_BUDGET, MAX_TOP, MIN_BUDGET
from bestfirst_proto.options import Encoding, Options

if TYPE_CHECKING:
    from bestfirst.query import SearchOptions


def search(
    context: typer.Context,
    photos: Annotated[list[str], typer.Argument(metavar="PHOTO...")],
    catalog: SearchedCatalog = None,
    server: SearchedServer = None,
    key: KeyOption = None,
    multi_view: Annotated[
        bool, Option("--multi-view", help="The photos show one object: make one query of them.")
    ] = False,
    method: Annotated[Method, Option(help="Ours, or a published one.")] = "auto",
    max_bytes: Annotated[
        int, Option(min=MIN_BUDGET, metavar="N", help="A query's budget.")
    ] = DEFAULT_BUDGET,
    early_stop: Annotated[bool, Option(help="Stop sending once the answer is sure.")] = True,
    top: Annotated[
        int, Option(min=1, max=MAX_TOP, metavar="N", help="Objects to rank.")
    ] = Options.top,
    find_all: Annotated[bool, Option("--all", help="Find every known object in view.")] = False,
    pairs: Annotated[bool, Option("--pairs", help="Give the agreeing points in the JSON.")] = False,
    tag: Annotated[str | None, Option(help="Search only the objects with this tag.")] = None,
    encoding: Annotated[Encoding, Option(help="How features travel.")] = Options.encoding,
    focal: Annotated[
        float | None, Option(min=1, metavar="MM", help="The 35 mm equivalent focal length.")
    ] = None,
    source: Annotated[str | None, Option(metavar="NAME", help="A label for subscribers.")] = None,
    draw: Annotated[
        Path | None, Option(metavar="FILE", help="Save a picture of the query beside its match.")
    ] = None,
    draw_from: Annotated[
        str | None,
        Option(
            metavar="C", help="With --server: the catalog or gateway that has the match's photo."
        ),
    ] = None,
    json: JsonOption = False,
) -> None:
    """Name the object in each photo, or say that it is not in the catalog."""
    from bestfirst_cli.display import print_json, showing

    queries = [photos] if multi_view else [[photo] for photo in photos]
    if draw:
        from bestfirst_cli.drawing_files import destinations, save_drawing

        files = destinations(draw, len(queries))
    options: SearchOptions = {
        "method": method,
        "max_bytes": max_bytes,
        "early_stop": early_stop,
        "top": top,
        "find_all": find_all,
        "pairs": pairs or draw is not None,
        "tag": tag,
        "encoding": encoding,
        "focal": focal,
        "source": source,
    }
    has_failed = False
    with (
        open_searcher(context, catalog, server, key) as searcher,
        showing(with_progress=False, silent=json) as show,
    ):
        for number, views in enumerate(queries):
            try:
                for update in searcher.stream(views, **options):
                    show(" + ".join(views), update)
            except PhotoError as error:
                complain(str(error))
                has_failed = True
                continue
            if json:
                print_json(update, photo=views[0], **({"photos": views} if multi_view else {}))
            if draw:
                save_drawing(files[number], update, views, draw_from or searcher, key)
    raise typer.Exit(1 if has_failed else 0)
