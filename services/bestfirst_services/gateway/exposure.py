"""Checking, before anything listens, that the settings let no stranger in."""

import os
import re
import socket
import ssl

from bestfirst_proto.errors import AccessError, RequestError
from bestfirst_services.keyring import Keyring, keyring_for
from bestfirst_services.settings import Settings, is_loopback

_ORIGIN = re.compile(r"[a-z][a-z0-9+.-]*://([a-z0-9_.-]+|\[[0-9a-f:]+\])(:[0-9]{1,5})?")
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


def check_exposure(settings: Settings) -> Keyring | None:
    """The gateway's keys. Raises if it would be unsafe or unable to start."""
    keyring = keyring_for(settings.host, settings.keys)
    if not keyring and (settings.behind_proxy or settings.public_search):
        option = "--behind-proxy" if settings.behind_proxy else "--public-search"
        raise AccessError(
            f"{option} needs keys, or everyone could change the catalog: run "
            "`bestfirst keys create NAME --role admin`, then pass --keys bestfirst-keys."
        )
    if settings.tls_cert or settings.tls_key:
        _check_certificate(settings)
    elif not is_loopback(settings.host) and not settings.behind_proxy:
        raise AccessError(
            f"Serving HTTP on {settings.host} needs TLS, or tokens would travel in the clear: "
            "pass --tls-cert and --tls-key, or --behind-proxy if a proxy provides it."
        )
    allowed_origins(settings)
    return keyring


def listen(host: str, port: int, option: str) -> socket.socket:
    """`option` is the one that chooses the port."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise RequestError(
            f"Cannot listen on {host}:{port} ({cause}); choose another with {option} or --host."
        ) from None
    # Connections inherit it. Without it, an answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def allowed_origins(settings: Settings) -> frozenset[str]:
    """The admitted sites, spelled as a browser's Origin header spells them."""
    return frozenset(_origin(site) for site in settings.allow_origin)


def _origin(site: str) -> str:
    origin = site.lower().removesuffix("/")
    if not _ORIGIN.fullmatch(origin):
        raise RequestError(
            f"--allow-origin {site!r} does not name one site; write it as https://app.example.org, "
            "with no path or wildcard."
        )
    return origin.removesuffix(_DEFAULT_PORTS.get(origin.partition(":")[0], ""))


def _check_certificate(settings: Settings) -> None:
    if not settings.tls_cert:
        raise RequestError("--tls-key needs its certificate: pass --tls-cert too.")
    try:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(settings.tls_cert, settings.tls_key, password="")
    except OSError as error:
        cause = "they do not fit" if isinstance(error, ssl.SSLError) else error.strerror
        raise RequestError(
            f"Cannot use the certificate {settings.tls_cert} and its key ({cause}); --tls-cert "
            "and --tls-key take PEM files with no passphrase."
        ) from None
