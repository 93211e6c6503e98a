"""`bestfirst serve`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from bestfirst_cli.options import CatalogOption
from bestfirst_services import defaults


def _option(name: str, text: str, **settings: Any) -> Any:
    variable = f"BESTFIRST_{name.upper().replace('-', '_')}"
    return typer.Option(f"--{name}", envvar=variable, help=text, **settings)


def _port(name: str, text: str) -> Any:
    return _option(name, text, min=1, max=65535, metavar="N")


def serve(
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
    allow_origin: Annotated[
        list[str] | None,
        _option("allow-origin", "Let pages of this site use the API.", metavar="ORIGIN"),
    ] = None,
    public_search: Annotated[
        bool, _option("public-search", "Allow rate-limited HTTP searches without a key.")
    ] = False,
) -> None:
    """Run Redis and the services, and restart any that dies. Ctrl-C ends them all."""
    from bestfirst_cli.supervisor.server import run_server
    from bestfirst_services.settings import Settings

    settings = Settings.load(
        catalog=catalog,
        host=host,
        port=port,
        http_port=http_port,
        keys=keys,
        tls_cert=tls_cert,
        tls_key=tls_key,
        behind_proxy=behind_proxy,
        allow_origin=allow_origin or [],
        public_search=public_search,
    )
    run_server(settings, redis)
