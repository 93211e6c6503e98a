"""`bestfirst watch`."""

import sys
from contextlib import suppress
from typing import Annotated

import typer

from bestfirst_cli.options import JsonOption, KeyOption, ServerOption
from bestfirst_cli.terminal import complain
from bestfirst_proto.limits import LOCAL_SERVER


def watch(
    query_id: Annotated[
        str | None, typer.Argument(metavar="[QUERY_ID]", help="Follow this query to its end.")
    ] = None,
    source: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only the queries with this label.")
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
                show(f"{update.source or ''} {update.query_id}".lstrip(), update)
                if json:
                    print_json(update)
