"""`bestfirst add`."""

from pathlib import Path
from typing import Annotated

import typer

from bestfirst_cli.options import CatalogOption, Detail, JsonOption, KeyOption
from bestfirst_services import defaults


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
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A spreadsheet of ids and metadata.")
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
    merge: Annotated[
        bool, typer.Option("--merge", help="Different sources that get one id are one object.")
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
    the catalog has are skipped, and a changed file replaces its view.
    """
    if not paths and csv is None and (id is None or not (meta or tag)):
        raise typer.BadParameter("name a photo or a folder of photos.", param_hint="PATH")
    if csv and id is not None:
        raise typer.BadParameter(
            "the spreadsheet gives the ids, so leave it out.", param_hint="--id"
        )
    if not csv and (id_column or photo_column or encoding):
        raise typer.BadParameter("name the spreadsheet that this describes.", param_hint="--csv")

    from bestfirst_cli.adding import add_gathered, with_options
    from bestfirst_common.catalog.intake.gathering import gather
    from bestfirst_common.catalog.intake.spreadsheet import Spreadsheet

    amend = with_options(meta, tag or [], detail, focal)
    sheet = Spreadsheet(csv, id_column, photo_column, encoding) if csv else None
    gathered = gather(paths or [], id=id, sheet=sheet, merge=merge)
    gathered.entries = [amend(entry) for entry in gathered.entries]
    if not add_gathered(gathered, catalog, key, dry_run=dry_run, dask=dask, as_json=as_json):
        raise typer.Exit(1)
