"""`bestfirst add`, `list`, `remove` and `export`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bestfirst_cli.options import CatalogOption, Detail, JsonOption, KeyOption
from bestfirst_cli.terminal import complain, counted, printable
from bestfirst_proto.errors import NotFoundError
from bestfirst_proto.options import composed
from bestfirst_proto.scope import unknown_tag
from bestfirst_proto.widths import width_fields
from bestfirst_services import defaults

if TYPE_CHECKING:
    from bestfirst_cli.opening import Editable
    from bestfirst_common.catalog.entries import CatalogObject

PAGE = 500  # objects fetched at once
ID_WIDTH = 24  # the widest id that the columns make room for


def add(
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="PATH...", help="Photos, or folders of them.")
    ] = None,
    catalog: CatalogOption = defaults.CATALOG,
    id: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="Make all the photos one object.")
    ] = None,
    meta: Annotated[
        str | None, typer.Option(metavar="JSON", help="Metadata to set on each object.")
    ] = None,
    tag: Annotated[
        list[str] | None, typer.Option("--tag", metavar="TAG", help="Tag each object. Repeatable.")
    ] = None,
    detail: Annotated[
        Detail | None, typer.Option(help="high finds small parts of large photos.")
    ] = None,
    focal: Annotated[
        float | None,
        typer.Option(min=1, metavar="MM", help="The 35 mm focal length, in place of EXIF's."),
    ] = None,
    width: Annotated[
        float | None, typer.Option(metavar="METRES", help="Each object's width, for poses.")
    ] = None,
    csv: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A CSV file or workbook of ids and metadata."),
    ] = None,
    id_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The spreadsheet's column of ids.")
    ] = None,
    photo_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="Its column of file names, or '' for none.")
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="Its encoding, if it is not Unicode.")
    ] = None,
    worksheet: Annotated[
        str | None, typer.Option(metavar="NAME", help="Its worksheet, if several have ids.")
    ] = None,
    merge: Annotated[
        bool, typer.Option("--merge", help="Join photos from different places that get one id.")
    ] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="A changed file replaces its view, whatever it shows.")
    ] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Undo the edits that differ from the files.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show what would change.")
    ] = False,
    dask: Annotated[
        str | None,
        typer.Option(envvar="BESTFIRST_DASK", metavar="ADDR", help="Extract on a Dask cluster."),
    ] = None,
    key: KeyOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add photos to a catalog, or update it.

    Each subfolder is an object, and so is each loose photo. Run it again at any time: photos that
    the catalog has are skipped, and a changed file replaces its view if it shows the same thing.
    Edits that were made since then stay.
    """
    if not paths and csv is None and (id is None or not (meta or tag or width is not None)):
        raise typer.BadParameter("name a photo or a folder of photos.", param_hint="PATH")
    if csv and id is not None:
        raise typer.BadParameter(
            "the spreadsheet gives the ids, so leave it out.", param_hint="--id"
        )
    if not csv and (id_column or photo_column or encoding or worksheet):
        raise typer.BadParameter("name the spreadsheet that this describes.", param_hint="--csv")

    from bestfirst_cli.adding import add_gathered
    from bestfirst_common.catalog.checks import check_metadata, parse_json
    from bestfirst_common.importing.gathering import gather, with_options
    from bestfirst_common.importing.spreadsheet import Spreadsheet

    fields = {} if meta is None else check_metadata(parse_json(meta, "--meta"), "--meta")
    fields |= width_fields(width)
    amend = with_options(fields, tag or [], detail, focal, replaces=replace, overwrite=overwrite)
    sheet = Spreadsheet(csv, id_column, photo_column, encoding, worksheet) if csv else None
    gathered = gather(paths or [], id=id, sheet=sheet, merge=merge)
    gathered.entries = [amend(entry) for entry in gathered.entries]
    if not add_gathered(gathered, catalog, key, dry_run=dry_run, dask=dask, as_json=as_json):
        raise typer.Exit(1)


def list_objects(
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID...]", help="Show these, with their views.")
    ] = None,
    catalog: CatalogOption = defaults.CATALOG,
    tag: Annotated[
        str | None, typer.Option("--tag", metavar="TAG", help="Only objects with this tag.")
    ] = None,
    find: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="Only objects with these words in their id or metadata."),
    ] = None,
    key: KeyOption = None,
    as_json: JsonOption = False,
) -> None:
    """List a catalog's objects, with their views, 3D points, tags and metadata."""
    if ids and (tag is not None or find is not None):
        option = "--find" if tag is None else "--tag"
        raise typer.BadParameter("give ids or this, not both.", param_hint=option)

    from bestfirst_cli.opening import open_catalog

    count = 0
    with open_catalog(catalog, key) as opened:
        for one in [opened.get(id) for id in ids] if ids else _every_object(opened, tag, find):
            if not as_json and not count:
                print(f"{'ID':{ID_WIDTH}}  VIEWS  3D POINTS  TAGS AND METADATA")
            print(json.dumps(_as_dict(one)) if as_json else _as_lines(one, with_views=bool(ids)))
            count += 1
        if not count and tag is not None and composed(tag) not in (tags := opened.tags()):
            raise unknown_tag(tag, tags)
    if not count and not as_json:
        asked = [f"the {what} {text!r}" for what, text in (("tag", tag), ("text", find)) if text]
        complain(f"No object has {' and '.join(asked)}." if asked else "The catalog is empty.")


def _every_object(catalog: Editable, tag: str | None, find: str | None) -> Iterator[CatalogObject]:
    after = None
    while page := catalog.list(after=after, limit=PAGE, tag=tag, find=find):
        yield from page
        after = page[-1].id


def _as_dict(one: CatalogObject) -> dict[str, object]:
    return {
        "id": one.id,
        "views": len(one.views),
        "view_names": [view.name for view in one.views],
        "points": one.points,
        "tags": one.tags,
        "metadata": one.metadata,
    }


def _as_lines(one: CatalogObject, *, with_views: bool) -> str:
    notes = [f"#{tag}" for tag in one.tags]
    notes += [json.dumps(one.metadata, ensure_ascii=False)] * bool(one.metadata)
    lines = [f"{one.id:{ID_WIDTH}}  {len(one.views):5}  {one.points:9}  {' '.join(notes)}".rstrip()]
    for view in one.views if with_views else ():
        lines.append(f"  {view.name}  {view.size[0]}×{view.size[1]}, {view.detail} detail")
    return "\n".join(map(printable, lines))


def remove(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="The objects' ids.")],
    catalog: CatalogOption = defaults.CATALOG,
    view: Annotated[
        str | None, typer.Option(metavar="NAME", help="Remove only this view of one object.")
    ] = None,
    tag: Annotated[
        str | None, typer.Option("--tag", metavar="TAG", help="Only take this tag off them.")
    ] = None,
    key: KeyOption = None,
) -> None:
    """Remove objects and wipe their photos. If an id is unknown, none is removed."""
    if view is not None and (len(ids) > 1 or tag is not None):
        raise typer.BadParameter("it goes with one id, and no --tag.", param_hint="--view")

    from bestfirst_cli.opening import open_catalog

    with open_catalog(catalog, key) as opened:
        if view is not None:
            opened.remove_view(ids[0], view)
            what = f"the view {view} of "
        elif tag is not None:
            _take_tag_off(opened, ids, tag)
            what = f"the tag {tag} from "
        else:
            opened.remove(*ids)
            what = ""
    print(printable(f"Removed {what}{', '.join(dict.fromkeys(ids))}."))


def _take_tag_off(catalog: Editable, ids: list[str], tag: str) -> None:
    found, tag = [catalog.get(id) for id in ids], composed(tag)
    if not any(tag in one.tags for one in found):
        raise NotFoundError(
            f"None of these objects has the tag {tag!r}: `bestfirst list` shows all."
        )
    catalog.retag(*ids, remove=[tag])


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    catalog: CatalogOption = defaults.CATALOG,
) -> None:
    """Write a catalog's photos and metadata as folders that `add` reads back."""
    from bestfirst.catalog import Catalog

    with Catalog(catalog, create=False) as opened:
        count = opened.export(folder)
    print(printable(f"Exported {counted(count, 'object')} to {folder}."))
