"""`bestfirst keys`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from bestfirst_cli.options import JsonOption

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
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the client's key file here.")
    ] = None,
    if_missing: Annotated[
        bool, typer.Option("--if-missing", help="Do nothing if there is a key of this name.")
    ] = False,
    folder: Folder = DEFAULT_KEYS,
) -> None:
    """Admit a client, and write the key file to give it. The first also makes the server's key."""
    from bestfirst_services.keyring import Keyring

    keyring = Keyring.ensure(folder)
    if not (if_missing and any(holder.name == name for holder in keyring.holders)):
        key_file = keyring.create(name, role, out)
        print(f"Give {key_file} to the client: pass it as --key, or send its token over HTTP.")


@keys.command("list")
def list_keys(folder: Folder = DEFAULT_KEYS, json: JsonOption = False) -> None:
    """Show each key's name and role."""
    from json import dumps

    from bestfirst_services.keyring import Keyring

    for holder in Keyring(folder).holders:
        row = {"name": holder.name, "role": holder.role}
        print(dumps(row) if json else f"{holder.role:8}{holder.name}")


@keys.command()
def revoke(name: str, folder: Folder = DEFAULT_KEYS) -> None:
    """Shut a key out, also on connections that are open."""
    from bestfirst_services.keyring import Keyring

    Keyring(folder).revoke(name)
    print(f"Revoked {name}.")
