"""`bestfirst review`."""

import json
from typing import Annotated

import typer

from bestfirst_cli.options import CatalogOption, JsonOption, KeyOption
from bestfirst_cli.terminal import counted, printable, progress_bar
from bestfirst_proto.errors import NotFoundError
from bestfirst_services import defaults

_HEADINGS = {
    "hard": "Hard to recognise. Add photos that are closer, sharper or show more detail.",
    "duplicate": "Duplicates. These have the same photo: keep one, or correct the photo.",
    "confusable": "Easily confused. Unless they are one object, add photos of what differs.",
}


def review(
    catalog: CatalogOption = defaults.CATALOG,
    tag: Annotated[
        str | None, typer.Option("--tag", metavar="TAG", help="Only objects with this tag.")
    ] = None,
    key: KeyOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the objects that are hard to recognise, duplicates, or easily confused.

    It searches the catalog with its own photos, altered as a visitor's would be.
    """
    from bestfirst_cli.opening import open_catalog

    with open_catalog(catalog, key) as opened:
        if not (count := opened.count(tag=tag)):
            what = "The catalog is empty" if tag is None else f"No object has the tag {tag!r}"
            raise NotFoundError(f"{what}, so there is nothing to review.")
        with progress_bar("Searching", count) as advance:
            findings = opened.audit(tag=tag, advance=lambda: advance(1))
    if as_json:
        for finding in findings:
            print(json.dumps({"kind": finding.kind, "objects": finding.ids}))
        return
    for kind, heading in _HEADINGS.items():
        if lines := [f"  {', '.join(one.ids)}" for one in findings if one.kind == kind]:
            print(heading, *map(printable, lines), "", sep="\n")
    at_risk = len({id for finding in findings for id in finding.ids})
    print(f"Checked {counted(count, 'object')}: {at_risk or 'none'} may be missed or mistaken.")
