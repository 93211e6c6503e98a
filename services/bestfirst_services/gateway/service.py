"""The gateway's process."""

import asyncio
import gc
import logging
import math
import signal
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from types import FrameType

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from bestfirst_common.catalog.workers import Workers
from bestfirst_services.gateway import limits
from bestfirst_services.gateway.app import create_app
from bestfirst_services.gateway.exposure import check_exposure, listen
from bestfirst_services.gateway.state import Gateway
from bestfirst_services.health import Check, serve_health
from bestfirst_services.resources import allow_many_open_files
from bestfirst_services.settings import Settings

log = logging.getLogger(__name__)


class GatewayService(uvicorn.Server):
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._gateway = Gateway(settings, check_exposure(settings))
        config = uvicorn.Config(
            create_app(self._gateway),
            ssl_certfile=settings.tls_cert,
            ssl_keyfile=settings.tls_key,
            http=TimedConnection,
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=limits.HEADER_SECONDS,
            timeout_graceful_shutdown=math.ceil(settings.query_seconds),
        )
        super().__init__(config)

    def run(self, sockets: object = None) -> None:
        """Serve until SIGTERM or Ctrl-C, then finish the open requests."""
        allow_many_open_files()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self.handle_exit)
        asyncio.run(self._serve_until_stopped())

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self.force_exit = self.should_exit and sig == signal.SIGINT
        self.should_exit = self._gateway.is_stopping = True

    async def _serve_until_stopped(self) -> None:
        loop = asyncio.get_running_loop()
        # Extraction runs here. One thread more than cores, so a huge photo holds up no other.
        loop.set_default_executor(ThreadPoolExecutor(Workers.count + 1, "bestfirst-extract"))
        listener = listen(self._settings.host, self._settings.http_port, "--http-port")
        self._serve_health(loop)
        gc.freeze()
        log.info("Ready")
        try:
            await self.serve([listener])
        finally:
            await self._gateway.close()
        log.info("Stopped")

    def _serve_health(self, loop: asyncio.AbstractEventLoop) -> None:
        """As the other services do, on a private port that needs no key and no TLS."""

        def ask_loop(question: Callable[[], Coroutine[None, None, bool]]) -> Check:
            return lambda: asyncio.run_coroutine_threadsafe(question(), loop).result()

        checks = ask_loop(lambda: asyncio.sleep(0, True)), ask_loop(self._gateway.is_ready)
        serve_health(self._settings, "gateway", *checks, self._gateway.metrics)


class TimedConnection(H11Protocol):
    """uvicorn times only the silence after an answer. Here that timer runs from the start too, and
    only a request's complete headers stop it."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.timeout_keep_alive_task = self.loop.call_later(
            self.timeout_keep_alive, self.timeout_keep_alive_handler
        )

    def data_received(self, data: bytes) -> None:
        self.conn.receive_data(data)
        self.handle_events()
