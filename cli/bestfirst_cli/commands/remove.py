"""`bestfirst remove`."""

from typing import Annotated

import typer

from bestfirst_cli.options import CatalogOption, KeyOption
from bestfirst_cli.terminal import printable
from bestfirst_services import defaults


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

    from bestfirst_cli.catalogs import open_catalog, take_tag_off

    with open_catalog(catalog, key) as opened:
        if view is not None:
            opened.remove_view(ids[0], view)
            what = f"the view {view} of "
        elif tag is not None:
            take_tag_off(opened, ids, tag)
            what = f"the tag {tag} from "
        else:
            opened.remove(*ids)
            what = ""
    print(printable(f"Removed {what}{', '.join(dict.fromkeys(ids))}."))
