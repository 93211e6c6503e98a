"""A slow link on loopback: a TCP proxy that limits the rate and adds delay.

It counts payload only, loses nothing and has no slow start, all of which favours large uploads.
"""

import asyncio
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass

SEGMENT_BYTES = 1460


@dataclass(frozen=True)
class Link:
    bits_up: float = 256_000
    bits_down: float = 1_000_000
    round_trip: float = 0.1


@contextmanager
def shaped(port: int, link: Link) -> Iterator[int]:
    """A port that leads to `port`. Each connection to it has a link to itself."""
    listening: Future[int] = Future()
    closing: Future[None] = Future()

    async def connect(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(
            _carry(reader, far_writer, link.bits_up, link.round_trip / 2),
            _carry(far_reader, writer, link.bits_down, link.round_trip / 2),
        )

    async def serve() -> None:
        async with await asyncio.start_server(connect, "127.0.0.1", 0) as server:
            listening.set_result(server.sockets[0].getsockname()[1])
            await asyncio.wrap_future(closing)
            await asyncio.sleep(link.round_trip)  # for the last bytes, and the closing

    thread = threading.Thread(target=asyncio.run, args=[serve()], daemon=True)
    thread.start()
    try:
        yield listening.result()
    finally:
        closing.set_result(None)
        thread.join()


async def _carry(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, rate: float, delay: float
) -> None:
    loop = asyncio.get_running_loop()
    free_at = loop.time()
    with suppress(ConnectionError):
        while segment := await reader.read(SEGMENT_BYTES):
            free_at = max(free_at, loop.time()) + 8 * len(segment) / rate
            loop.call_at(free_at + delay, writer.write, segment)
    loop.call_at(free_at + delay + 1e-3, writer.close)
