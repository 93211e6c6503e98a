"""From photo to right answer at 256 kbit/s and a 100 ms round trip, against an upload."""

import io
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import httpx
from PIL import Image

from benchmarks import photo_sets
from benchmarks.in_chromium import page_client
from benchmarks.served import catalog_of, print_table
from benchmarks.set_photos import evenly, photos, right_names
from benchmarks.shaping_proxy import Link, shaped
from bestfirst import Catalog, Client
from bestfirst_common.imaging.photo import read_photo
from tests.support.browsers import chromium
from tests.support.processes import Server

PHOTOS = 19
"""Of each set, to time."""
TRIED_PHOTOS = 100
"""Of each set at most, to choose its JPEG."""


class Jpeg(NamedTuple):
    longest: int
    quality: int
    colour: bool = False

    def of(self, photo: Path) -> bytes:
        file = io.BytesIO()
        pixels = read_photo(photo, longest=self.longest, colour=self.colour).pixels
        Image.fromarray(pixels).save(file, "JPEG", quality=self.quality, optimize=True)
        return file.getvalue()

    def __str__(self) -> str:
        return f"{'colour' if self.colour else 'grey'}, {self.longest} px, quality {self.quality}"


SMALL_JPEG = Jpeg(320, 50)
"""About 7.5 KB. It is timed on every set, even one where it loses more than a point."""
JPEGS = (Jpeg(240, 30), Jpeg(320, 30), SMALL_JPEG, Jpeg(320, 50, True), Jpeg(480, 50, True))
"""Smallest first."""
FULL_JPEG = Jpeg(640, 75, True)


def smallest_jpeg(name: str) -> Jpeg:
    """The first whose share of right matches is within a point of the original photos'."""
    queries = photos(name, "queries")
    queries = evenly(queries, min(len(queries), TRIED_PHOTOS))
    with Catalog(catalog_of(name)) as catalog:

        def right(encode: Callable[[Path], bytes]) -> int:
            return sum(catalog.search(encode(one)).object in right_names(one) for one in queries)

        least = right(Path.read_bytes) - len(queries) / 100
        return next((jpeg for jpeg in JPEGS if right(jpeg.of) >= least), FULL_JPEG)


Answer = tuple[str | None, int, float]
"""The object that a photo matches, the bytes that were sent for it, and the milliseconds."""


def ways(stack: ExitStack, name: str) -> dict[str, Callable[[Path], Answer]]:
    """Each is connected, over a link of its own."""

    def from_python(photo: Path) -> Answer:
        result = python.search(photo)
        return result.object, result.bytes_sent, result.elapsed_ms

    def from_chromium(photo: Path) -> Answer:
        result = javascript.search(photo)
        return result["object"], result["bytes_sent"], result["ms"]

    def uploaded(jpeg: Jpeg, photo: Path) -> Answer:
        started, file = time.perf_counter(), jpeg.of(photo)
        reply = http.post("/v1/search", files={"photo": file}).raise_for_status()
        return reply.json()["object"], len(file), 1000 * (time.perf_counter() - started)

    uploads = {
        f"Upload: {one}": partial(uploaded, one) for one in (SMALL_JPEG, smallest_jpeg(name))
    }
    enter = stack.enter_context
    server = enter(Server(catalog_of(name)))
    url = f"http://127.0.0.1:{enter(shaped(server.http_port, Link()))}"
    python = enter(Client(f"tcp://127.0.0.1:{enter(shaped(server.port, Link()))}"))
    http = enter(httpx.Client(base_url=url, timeout=60, trust_env=False))
    javascript = enter(page_client(enter(chromium()), url))
    python.status()
    http.get("/healthz")
    return {"Python": from_python, "Chromium": from_chromium, **uploads}


def compare(name: str) -> Iterator[list[object]]:
    queries = evenly(photos(name, "queries"), PHOTOS)
    with ExitStack() as stack:
        asks = ways(stack, name)
        # In turns, so that the machine's drift falls on all alike.
        answers = zip(*([ask(photo) for ask in asks.values()] for photo in queries), strict=True)
    rows = {way: summary(queries, its) for way, its in zip(asks, answers, strict=True)}
    upload = min(ms for way, (_, _, ms) in rows.items() if way.startswith("Upload"))
    for way, (right, size, ms) in rows.items():
        yield [name, way, f"{right} of {PHOTOS}", f"{size:,}", f"{ms:.0f}", f"{ms / upload:.2f}"]


def summary(queries: Sequence[Path], answers: Sequence[Answer]) -> tuple[int, float, float]:
    """How many are right, and the median bytes and time. A miss takes for ever."""
    times = [
        ms if found in right_names(photo) else math.inf
        for photo, (found, _, ms) in zip(queries, answers, strict=True)
    ]
    return sum(map(math.isfinite, times)), median(size for _, size, _ in answers), median(times)


def main() -> None:
    header = ["Set", "Way", "Right", "Median bytes", "Median, ms", "Share of the quicker upload's"]
    print_table(header, (row for name in photo_sets.SETS for row in compare(name)))


if __name__ == "__main__":
    main()
