"""From photo to right answer over 256 kbit/s and a 100 ms round trip, three ways."""

import io
import math
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from statistics import median

import httpx
from PIL import Image

from benchmarks import photo_sets
from benchmarks.served import catalog_of, print_table
from benchmarks.set_photos import evenly, photos, right_names
from benchmarks.shaping_proxy import Link, shaped
from bestfirst import Client
from bestfirst_common.imaging.photo import read_photo
from tests.support.processes import Server

PHOTOS = 19
"""Of each set."""
LINKS = 4
"""Uploads mostly wait, so they run on this many separate links at once."""

Ask = Callable[[Path], tuple[str | None, int]]
"""Gives the object that a photo matches, and the bytes that were sent for it."""
Way = Callable[[], AbstractContextManager[Ask]]


@contextmanager
def sending_features(port: int, early_stop: bool) -> Iterator[Ask]:
    def ask(photo: Path) -> tuple[str | None, int]:
        result = client.search(photo, early_stop=early_stop)
        return result.object, result.bytes_sent

    with Client(f"tcp://127.0.0.1:{port}") as client:
        client.status()
        yield ask


@contextmanager
def uploading_jpeg(port: int) -> Iterator[Ask]:
    def ask(photo: Path) -> tuple[str | None, int]:
        jpeg = io.BytesIO()
        pixels = read_photo(photo, longest=640, colour=True).pixels
        Image.fromarray(pixels).save(jpeg, "JPEG", quality=75)
        reply = http.post("/v1/search", files={"photo": jpeg.getvalue()})
        return reply.raise_for_status().json()["object"], jpeg.tell()

    with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as http:
        http.get("/healthz")
        yield ask


def measure(way: Way, queries: Sequence[Path], links: int) -> list[tuple[float, int]]:
    """For each photo: the seconds to a right answer, which are endless for a miss, and bytes."""

    def on_one_link(number: int) -> list[tuple[float, int]]:
        results = []
        with way() as ask:
            for photo in queries[number::links]:
                started = time.perf_counter()
                answer, size = ask(photo)
                seconds = time.perf_counter() - started
                results.append((seconds if answer in right_names(photo) else math.inf, size))
        return results

    with ThreadPoolExecutor(links) as pool:
        return [result for results in pool.map(on_one_link, range(links)) for result in results]


def compare(name: str) -> Iterator[list[object]]:
    queries = evenly(photos(name, "queries"), PHOTOS)
    with (
        Server(catalog_of(name)) as server,
        shaped(server.port, Link()) as port,
        shaped(server.http_port, Link()) as http_port,
    ):
        ways = {
            "Streaming, early stop": measure(partial(sending_features, port, True), queries, 1),
            "All features": measure(partial(sending_features, port, False), queries, 1),
            "JPEG upload": measure(partial(uploading_jpeg, http_port), queries, LINKS),
        }
    upload = median(seconds for seconds, _ in ways["JPEG upload"])
    for way, results in ways.items():
        times, sizes = zip(*results, strict=True)
        right = f"{sum(map(math.isfinite, times))} of {len(times)}"
        middle = median(times)
        yield [name, way, right, median(sizes), f"{1000 * middle:.0f}", f"{middle / upload:.2f}"]


def main() -> None:
    header = ["Set", "Way", "Right", "Median bytes", "Median, ms", "Share of the upload's time"]
    print_table(header, (row for name in photo_sets.SETS for row in compare(name)))


if __name__ == "__main__":
    main()
