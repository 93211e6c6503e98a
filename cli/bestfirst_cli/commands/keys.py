"""`bestfirst keys`."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

from bestfirst_cli.options import JsonOption
from bestfirst_cli.terminal import printable
from bestfirst_proto.errors import RequestError
from bestfirst_proto.scope import Scope

keys = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Create, list and revoke clients' keys."
)

DEFAULT_KEYS = Path("bestfirst-keys")
Folder = Annotated[
    Path, typer.Option("--keys", envvar="BESTFIRST_KEYS", metavar="DIR", help="The server's keys.")
]


@keys.command()
def create(
    name: str,
    role: Annotated[
        Literal["search", "admin"],
        typer.Option(help="An admin may also change the catalog and follow everyone's queries."),
    ] = "search",
    tag: Annotated[
        list[str] | None, typer.Option(help="Limit the key to the objects with this one tag.")
    ] = None,
    field: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Limit the key to the title and the fields so named."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the client's key file here.")
    ] = None,
    if_missing: Annotated[
        bool, typer.Option("--if-missing", help="Do nothing if there is a key of this name.")
    ] = False,
    folder: Folder = DEFAULT_KEYS,
) -> None:
    """Admit a client, and write the key file to give it. The first also makes the server's key."""
    from bestfirst_common.catalog.checks import check_name
    from bestfirst_services.keyring import Keyring

    if tag and len(tag) > 1:
        raise typer.BadParameter("a key takes one --tag; give all its objects a tag in common.")
    fields = tuple(sorted({check_name(one, "field") for one in field})) if field else None
    scope = Scope(check_name(tag[0], "tag") if tag else None, fields)
    keyring = Keyring.ensure(folder)
    holder = next((holder for holder in keyring.holders if holder.name == name), None)
    if not (if_missing and holder):
        key_file = keyring.create(name, role, out, scope)
        print(f"Give {key_file} to the client: pass it as --key, or send its token over HTTP.")
    elif holder.scope != scope:
        limits = _as_options(holder.scope) or "no --tag or --field"
        raise RequestError(f"The key {name} was made with {limits}; revoke it to change that.")


@keys.command("list")
def list_keys(folder: Folder = DEFAULT_KEYS, json: JsonOption = False) -> None:
    """Show each key's name, role and limits."""
    from json import dumps

    from bestfirst_services.keyring import Keyring

    for holder in Keyring(folder).holders:
        limits = {"tag": holder.tag, "fields": holder.fields}
        row: dict[str, object] = {"name": holder.name, "role": holder.role}
        row |= {name: limit for name, limit in limits.items() if limit is not None}
        line = f"{holder.role:8}{holder.name}  {_as_options(holder.scope)}"
        print(dumps(row) if json else printable(line.rstrip()))


@keys.command()
def revoke(name: str, folder: Folder = DEFAULT_KEYS) -> None:
    """Shut a key out, also on connections that are open."""
    from bestfirst_services.keyring import Keyring

    Keyring(folder).revoke(name)
    print(f"Revoked {name}.")


def _as_options(scope: Scope) -> str:
    words = ["--tag", scope.tag] if scope.tag else []
    return shlex.join(words + [word for name in scope.fields or () for word in ("--field", name)])
