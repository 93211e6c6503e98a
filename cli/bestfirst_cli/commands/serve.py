"""`bestfirst serve`, `service` and `status`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from bestfirst_cli.options import CatalogOption, JsonOption, KeyOption, ServerOption
from bestfirst_cli.terminal import counted
from bestfirst_proto.limits import LOCAL_SERVER
from bestfirst_services import defaults


def _option(name: str, text: str, **settings: Any) -> Any:
    variable = f"BESTFIRST_{name.upper().replace('-', '_')}"
    return typer.Option(f"--{name}", envvar=variable, help=text, **settings)


def _port(name: str, text: str) -> Any:
    return _option(name, text, min=1, max=65535, metavar="N")


def serve(
    context: typer.Context,
    catalog: CatalogOption = defaults.CATALOG,
    host: Annotated[
        str, _option("host", "Beyond loopback, this needs --keys.", metavar="H")
    ] = defaults.HOST,
    port: Annotated[int, _port("port", "The port for ZeroMQ clients.")] = defaults.PORT,
    http_port: Annotated[
        int, _port("http-port", "The port of the HTTP API and the page.")
    ] = defaults.HTTP_PORT,
    redis: Annotated[
        str | None, _option("redis", "Use this Redis, not a private one.", metavar="URL")
    ] = None,
    keys: Annotated[
        Path | None, _option("keys", "Admit only the keys in this folder.", metavar="DIR")
    ] = None,
    tls_cert: Annotated[
        Path | None, _option("tls-cert", "Serve HTTPS with this certificate.", metavar="FILE")
    ] = None,
    tls_key: Annotated[
        Path | None, _option("tls-key", "The certificate's private key.", metavar="FILE")
    ] = None,
    behind_proxy: Annotated[
        bool, _option("behind-proxy", "A proxy in front provides TLS and names the visitor.")
    ] = False,
    proxy_hops: Annotated[
        int, _option("proxy-hops", "Addresses that proxies add to X-Forwarded-For.", metavar="N")
    ] = 1,
    allow_origin: Annotated[
        list[str] | None,
        _option("allow-origin", "Let pages of this site use the API.", metavar="ORIGIN"),
    ] = None,
    public_search: Annotated[
        bool, _option("public-search", "Allow rate-limited HTTP searches without a key.")
    ] = False,
    public_tag: Annotated[
        str | None,
        _option("public-tag", "Show visitors only the objects with this tag.", metavar="TAG"),
    ] = None,
    public_field: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Show visitors this field, beside the title."),
    ] = None,
    keep_misses: Annotated[
        int,
        _option(
            "keep-misses",
            "Keep the photos of failed searches this long, for Review.",
            min=0,
            max=defaults.MOST_MISS_DAYS,
            metavar="DAYS",
        ),
    ] = 0,
) -> None:
    """Run Redis and the services, and restart any that dies. Ctrl-C ends them all."""
    from bestfirst_cli.supervisor import run_server
    from bestfirst_services.settings import Settings

    # Each flag is the setting of its name.
    flags = {name: value for name, value in context.params.items() if name != "redis"}
    if not public_field:  # the settings read its variable, where names may have spaces
        del flags["public_field"]
    run_server(Settings.load(**flags | {"allow_origin": allow_origin or []}), redis)


def service(name: Literal["ingest", "quantizer", "geometry", "scorer", "gateway"]) -> None:
    """Run one service in the foreground, set up by BESTFIRST_* variables. For containers."""
    from bestfirst_services.launch import run_service
    from bestfirst_services.settings import Settings

    run_service(name, Settings.load())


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
