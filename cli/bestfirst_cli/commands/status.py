"""`bestfirst status`."""

import typer

from bestfirst_cli.options import JsonOption, KeyOption, ServerOption
from bestfirst_cli.terminal import counted
from bestfirst_proto.limits import LOCAL_SERVER

_TIMEOUT_SECONDS = 5.0


def status(
    server: ServerOption = LOCAL_SERVER, key: KeyOption = None, json: JsonOption = False
) -> None:
    """Say how a server is doing. Exits with 0 when a query would be answered."""
    from json import dumps

    from bestfirst.client import Client

    with Client(server, key=key, timeout=_TIMEOUT_SECONDS) as client:
        state = client.status()
    if json:
        print(dumps({name: value for name, value in vars(state).items() if name != "metrics"}))
    elif state.ready:
        word = "ready, but degraded" if state.problems else "ready"
        queries = "query" if state.open_queries == 1 else "queries"
        counts = f"{counted(state.objects or 0, 'object')}, {state.open_queries} open {queries}"
        print(f"{server} is {word}: {counts}.", *state.problems, sep="\n")
    else:
        print(f"{server} is not ready.", *state.problems, sep="\n")
    raise typer.Exit(0 if state.ready else 1)
