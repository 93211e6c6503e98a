"""`bestfirst list`."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from bestfirst_cli.options import CatalogOption, JsonOption, KeyOption
from bestfirst_cli.terminal import complain, printable
from bestfirst_services import defaults

if TYPE_CHECKING:
    from bestfirst_cli.catalogs import Editable
    from bestfirst_common.catalog.descriptions import CatalogObject

PAGE = 500  # objects fetched at once
ID_WIDTH = 24  # the widest id that the columns make room for


def list_objects(
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID...]", help="Show these, with their views.")
    ] = None,
    catalog: CatalogOption = defaults.CATALOG,
    tag: Annotated[
        str | None, typer.Option("--tag", metavar="TAG", help="Only objects with this tag.")
    ] = None,
    key: KeyOption = None,
    as_json: JsonOption = False,
) -> None:
    """List a catalog's objects, with their views, 3D points, tags and metadata."""
    if ids and tag is not None:
        raise typer.BadParameter("give ids or a tag, not both.", param_hint="--tag")

    from bestfirst_cli.catalogs import open_catalog

    count = 0
    with open_catalog(catalog, key) as opened:
        for one in [opened.get(id) for id in ids] if ids else _every_object(opened, tag):
            if not as_json and not count:
                print(f"{'ID':{ID_WIDTH}}  VIEWS  3D POINTS  TAGS AND METADATA")
            print(json.dumps(_as_dict(one)) if as_json else _as_lines(one, with_views=bool(ids)))
            count += 1
    if not count and not as_json:
        complain("The catalog is empty." if tag is None else f"No object has the tag {tag!r}.")


def _every_object(catalog: "Editable", tag: str | None) -> Iterator["CatalogObject"]:
    after = None
    while page := catalog.list(after=after, limit=PAGE, tag=tag):
        yield from page
        after = page[-1].id


def _as_dict(one: "CatalogObject") -> dict[str, object]:
    return {
        "id": one.id,
        "views": len(one.views),
        "view_names": [view.name for view in one.views],
        "points": one.points,
        "tags": one.tags,
        "metadata": one.metadata,
    }


def _as_lines(one: "CatalogObject", *, with_views: bool) -> str:
    notes = [f"#{tag}" for tag in one.tags]
    notes += [json.dumps(one.metadata, ensure_ascii=False)] * bool(one.metadata)
    lines = [f"{one.id:{ID_WIDTH}}  {len(one.views):5}  {one.points:9}  {' '.join(notes)}".rstrip()]
    for view in one.views if with_views else ():
        lines.append(f"  {view.name}  {view.size[0]}×{view.size[1]}, {view.detail} detail")
    return "\n".join(map(printable, lines))
