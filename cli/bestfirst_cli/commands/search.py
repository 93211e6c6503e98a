"""`bestfirst search`, `scan` and `watch`."""

import io
import os
import sys
from contextlib import closing, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer
from typer import Option

from bestfirst_cli.opening import SearchedCatalog, SearchedServer, open_searcher
from bestfirst_cli.options import JsonOption, KeyOption, Method, ServerOption
from bestfirst_cli.result_sheet import ResultSheet
from bestfirst_cli.terminal import complain, counted, printable
from bestfirst_proto.errors import PhotoError
from bestfirst_proto.limits import DEFAULT_BUDGET, LOCAL_SERVER, MAX_TOP, MIN_BUDGET
from bestfirst_proto.options import Encoding, Options, SearchOptions

if TYPE_CHECKING:
    from bestfirst.scanning import Change

_SEARCH_OPTIONS = SearchOptions.__annotations__
"""A flag with one of these names is passed on to the search."""
_Pixels = Annotated[bool, Option(help="Send the few pixels that the server asks to see.")]
_Pose = Annotated[bool, Option("--pose", help="Also find the camera's pose.")]
_Camera = Annotated[
    str | None,
    Option(metavar="FX,FY,CX,CY[,DISTORTION...]", help="The pose's intrinsics, in pixels."),
]


def search(
    context: typer.Context,
    photos: Annotated[list[str], typer.Argument(metavar="PHOTO|FOLDER...")],
    catalog: SearchedCatalog = None,
    server: SearchedServer = None,
    key: KeyOption = None,
    multi_view: Annotated[
        bool, Option("--multi-view", help="The photos show one object: make one query of them.")
    ] = False,
    method: Annotated[Method, Option(help="Ours, or a published one.")] = "auto",
    max_bytes: Annotated[
        int | None,
        Option(
            min=MIN_BUDGET,
            metavar="N",
            help="A query's budget.",
            show_default=f"{DEFAULT_BUDGET}, or by the photo's size with --all",
        ),
    ] = None,
    early_stop: Annotated[bool, Option(help="Stop sending once the answer is sure.")] = True,
    pixels: _Pixels = True,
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
    pose: _Pose = False,
    camera: _Camera = None,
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
    csv: Annotated[
        bool, Option("--csv", help="Print a row for each photo, for a spreadsheet.")
    ] = False,
) -> None:
    """Name the object in each photo, or say that it is not in the catalog."""
    from bestfirst_cli.display import OUT_OF_BUDGET, print_json, showing

    if csv and (json or any(name.lower().endswith(".csv") for name in photos)):
        raise typer.BadParameter("--csv takes no file and no --json; use `--csv > results.csv`.")
    photos, unlisted = _photos_in(photos)
    queries = [photos] if multi_view else [[photo] for photo in photos]
    if draw:
        from bestfirst_cli.drawing import destinations, save_drawing

        files = destinations(draw, len(queries))
    flags = {name: value for name, value in context.params.items() if name in _SEARCH_OPTIONS}
    options = cast(SearchOptions, flags | {"pairs": pairs or draw is not None})
    has_failed = bool(unlisted)
    with (
        open_searcher(context, catalog, server, key) as searcher,
        showing(with_progress=False, silent=json or csv) as show,
    ):
        sheet = _sheet() if csv else None
        for folder, problem in unlisted:
            _report(folder, problem, sheet)
        for number, views in enumerate(queries):
            label = " + ".join(views)
            try:
                for update in searcher.stream(views, **options):
                    show(label, update)
            except PhotoError as error:
                _report(label, error, sheet)
                has_failed = True
                continue
            if sheet:
                sheet.add(label, update)
                if update.out_of_budget:
                    complain(f"{label}: {OUT_OF_BUDGET}")
            if json:
                print_json(update, photo=views[0], **({"photos": views} if multi_view else {}))
            if draw:
                save_drawing(files[number], update, views, draw_from or searcher, key)
    raise typer.Exit(1 if has_failed else 0)


def _photos_in(paths: list[str]) -> tuple[list[str], list[tuple[str, Exception]]]:
    """The paths with each folder's photos in its place, and what failed in each folder."""
    photos: list[str] = []
    failures: list[tuple[str, Exception]] = []
    for path in paths:
        if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
            photos.append(path)
            continue
        from bestfirst_common.importing.folders import survey

        found = survey([Path(path)])
        photos += [str(photo.path) for photo in found.photos]
        failures += [(path, error) for error in found.errors]
        if found.raw:
            complain(f"Passed over {counted(len(found.raw), 'raw file')} in {path}.")
        if not found.photos and not found.errors:
            failures.append((path, PhotoError(f"There is no photo in the folder {path}.")))
    if failures and not photos:
        raise failures[0][1]
    return photos, failures


def _sheet() -> ResultSheet:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")  # whatever the locale
    return ResultSheet(sys.stdout)


def _report(photo: str, error: Exception, sheet: ResultSheet | None) -> None:
    complain(str(error))
    if sheet:
        sheet.add_failure(photo, error)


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
    pixels: _Pixels = True,
    track: Annotated[
        bool, Option("--track", help="Follow the object, and give every frame a line of JSON.")
    ] = False,
    pose: _Pose = False,
    camera: _Camera = None,
    draw: Annotated[
        Path | None, Option(metavar="FILE", help="Save the video with the outline and the axes.")
    ] = None,
    source: Annotated[str | None, Option(metavar="NAME", help="A label for subscribers.")] = None,
    json: JsonOption = False,
) -> None:
    """Watch a video or a camera, and say when a known object comes or goes."""
    from bestfirst.scanning import SCAN_BUDGET
    from bestfirst_cli.display import print_json
    from bestfirst_cli.video import DrawnVideo, Video

    frames, has_seen = Video(video), False
    with (
        open_searcher(context, catalog, server, key) as searcher,
        closing(DrawnVideo(draw, frames.fps)) if draw else nullcontext() as drawn,
        suppress(KeyboardInterrupt),
    ):
        for change in searcher.scan(
            frames,
            bgr=True,
            clock=lambda: frames.seconds,
            live=frames.is_live,
            tag=tag,
            max_bytes=max_bytes or SCAN_BUDGET,
            pixels=pixels,
            source=source,
            track=track or draw is not None,
            pose=pose,
            camera=camera,
        ):
            has_seen |= change.changed
            if drawn:
                drawn.add(frames.frame, change)
            if track or (json and change.changed):
                print_json(change)
            elif change.changed:
                print(_line(change), flush=True)
    if not has_seen:
        complain("No known object came into view.")


def _line(change: Change) -> str:
    from bestfirst_cli.display import outcome

    minutes, tenths = divmod(round(10 * change.seconds), 600)
    news = f"{change.left or 'it'} left" if change.verdict == "no_match" else outcome(change)
    return printable(f"{minutes}:{tenths / 10:04.1f}  {news}")


def watch(
    query_id: Annotated[
        str | None, typer.Argument(metavar="[QUERY_ID]", help="Follow this query to its end.")
    ] = None,
    source: Annotated[
        str | None, Option(metavar="NAME", help="Only the queries with this label.")
    ] = None,
    server: ServerOption = LOCAL_SERVER,
    key: KeyOption = None,
    json: JsonOption = False,
) -> None:
    """Follow rankings as they change."""
    from bestfirst.client import Client
    from bestfirst_cli.display import print_json, showing

    with Client(server, key=key) as client, suppress(KeyboardInterrupt):
        updates = client.watch(query_id, source=source)
        for problem in client.status().problems:
            complain(problem)
        if sys.stderr.isatty():
            complain(f"Waiting for {query_id or 'queries'} on {server}; Ctrl-C ends it.")
        with showing(with_progress=True, silent=json) as show:
            for update in updates:
                if update.gap:
                    complain("Some updates before this one may have been missed.")
                show(f"{update.source or ''} {update.query_id}".lstrip(), update)
                if json:
                    print_json(update)
