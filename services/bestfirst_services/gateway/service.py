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

from bestfirst_common.catalog.workers import Workers
from bestfirst_proto.limits import MAX_FRAME_BYTES
from bestfirst_services.gateway import limits
from bestfirst_services.gateway.app import create_app
from bestfirst_services.gateway.connections import Connection, DirectConnection, StalledReaders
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
        self._stalled = StalledReaders()
        config = uvicorn.Config(
            create_app(self._gateway),
            ssl_certfile=settings.tls_cert,
            ssl_keyfile=settings.tls_key,
            http=Connection if settings.behind_proxy else DirectConnection,
            ws="websockets-sansio",
            ws_max_size=2 * MAX_FRAME_BYTES,  # as ingest, which leaves room to explain
            ws_ping_interval=limits.PING_SECONDS,
            ws_ping_timeout=limits.PING_SECONDS,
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

    async def on_tick(self, counter: int) -> bool:
        if counter % 10 == 0:  # once a second
            self._stalled.drop([one.transport for one in self.server_state.connections])
        return await super().on_tick(counter)

    async def _serve_until_stopped(self) -> None:
        loop = asyncio.get_running_loop()
        # Extraction runs here. One thread more than cores, so a huge photo holds up no other.
        loop.set_default_executor(ThreadPoolExecutor(Workers.count + 1, "bestfirst-extract"))
        listener = listen(self._settings.host, self._settings.http_port, "--http-port")
        self._serve_health(loop)
        gc.freeze()
        # It would log the address of each WebSocket's visitor, and at debug level their frames.
        logging.getLogger("uvicorn.error").setLevel(logging.WARNING)
        log.info("Ready")
        sweeping = asyncio.create_task(self._gateway.keep_sweeping())
        try:
            await self.serve([listener])
        finally:
            sweeping.cancel()
            await self._gateway.close()
        log.info("Stopped")

    def _serve_health(self, loop: asyncio.AbstractEventLoop) -> None:
        """As the other services do, on a private port that needs no key and no TLS."""

        def ask_loop(question: Callable[[], Coroutine[None, None, bool]]) -> Check:
            return lambda: asyncio.run_coroutine_threadsafe(question(), loop).result()

        checks = ask_loop(lambda: asyncio.sleep(0, True)), ask_loop(self._gateway.is_ready)
        serve_health(self._settings, "gateway", *checks, self._gateway.metrics)
