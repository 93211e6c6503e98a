"""A service's `/healthz`, `/readyz` and `/metrics`."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from bestfirst_proto.errors import RequestError
from bestfirst_services.settings import Settings

Check = Callable[[], bool]


def serve_health(
    settings: Settings, name: str, is_alive: Check, is_ready: Check, metrics: Callable[[], str]
) -> None:
    """If there is a health port, answer on it: 200 for a check that passes, and else 503."""
    host, port = settings.health_host, settings.health_port
    if not port:
        return
    checks: dict[str, Check] = {"/healthz": is_alive, "/readyz": is_ready, "/metrics": lambda: True}

    class Handler(BaseHTTPRequestHandler):
        timeout = 5

        def handle(self) -> None:
            with suppress(ConnectionError):  # balancers hang up after the status line
                super().handle()

        def do_GET(self) -> None:
            if self.path not in checks:
                self.send_error(HTTPStatus.NOT_FOUND)
                return
            passes = checks[self.path]()
            text = metrics() if self.path == "/metrics" else f"{name}\n"
            self.send_response(HTTPStatus.OK if passes else HTTPStatus.SERVICE_UNAVAILABLE)
            self.send_header("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_: object, **__: object) -> None:
            """Probes come every few seconds, and are not news."""

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

    try:
        server = Server((host, port), Handler)
    except OSError as error:
        raise RequestError(f"Cannot listen on {host}:{port}: {error.strerror}.") from None
    threading.Thread(target=server.serve_forever, daemon=True).start()
