"""A service's `/healthz`, `/readyz` and `/metrics`."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from bestfirst_proto.errors import RequestError

Check = Callable[[], tuple[bool, str]]


def serve_checks(host: str, port: int, checks: Mapping[str, Check]) -> None:
    """Answer each path with its check's text, as 200 if it passes and 503 if not."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 5

        def handle(self) -> None:
            with suppress(ConnectionError):  # balancers hang up after the status line
                super().handle()

        def do_GET(self) -> None:
            if self.path not in checks:
                self.send_error(HTTPStatus.NOT_FOUND)
                return
            passes, text = checks[self.path]()
            self.send_response(HTTPStatus.OK if passes else HTTPStatus.SERVICE_UNAVAILABLE)
            self.send_header("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_: object, **__: object) -> None:
            """Probes come every few seconds, and are not news."""

    try:
        server = ThreadingHTTPServer((host, port), Handler)
    except OSError as error:
        raise RequestError(f"Cannot listen on {host}:{port}: {error.strerror}.") from None
    threading.Thread(target=server.serve_forever, daemon=True).start()
