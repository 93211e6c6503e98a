"""The JavaScript client in Chromium: its verdicts beside Python's, its bytes and its speed.

`python -m benchmarks.browser`, followed by `verdicts [SET...]`, `speed` or `camera` for one part.
"""

import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median

import cv2
import psutil
from playwright.sync_api import Page

from benchmarks import panning, photo_sets
from benchmarks.in_chromium import page_client
from benchmarks.served import catalog_of, print_table
from benchmarks.set_photos import evenly, photos, right_names
from bestfirst import Client
from tests.support.browsers import chromium
from tests.support.processes import Server
from tests.support.proxies import Proxy

SETS = (*photo_sets.SETS, "cartons", "beers", "toys", "cards")
TIMED_PHOTOS = 11
SLOWDOWN = 4
SLICE_SECONDS = 0.002
CAMERA_SECONDS = 60

_SPIN = """async () => {
  const started = performance.now();
  for (let n = 0, sum = 0; n < 3e7; n++) sum = (sum * 31 + n) | 0;
  return performance.now() - started;
}"""


def verdicts(*sets: str) -> None:
    def row(name: str) -> list[object]:
        right, wrong, sent = [0, 0], [0, 0], []
        queries = photos(name, "queries")
        with (
            Server(catalog_of(name)) as server,
            Client(server.address) as python,
            Proxy(server.http_port) as link,
            page_client(browser, link.url) as javascript,
        ):
            for photo in queries:
                before = link.bytes_up
                answers = javascript.search(photo)["object"], (ours := python.search(photo)).object
                sent.append((link.bytes_up - before, ours.bytes_sent))
                for side, answer in enumerate(answers):
                    right[side] += answer in right_names(photo)
                    wrong[side] += answer not in (None, *right_names(photo))
        shares = (f"{count / len(queries):.3f}" for count in right)
        sizes = (f"{median(side):,.0f}" for side in zip(*sent, strict=True))
        return [name, len(queries), *shares, *wrong, *sizes]

    columns = [
        f"{what}, {side}" for what in ("Right", "Wrong", "Bytes") for side in ("JS", "Python")
    ]
    with chromium() as browser:
        print_table(["Set", "Queries", *columns], map(row, sets or SETS))


@contextmanager
def throttled() -> Iterator[None]:
    """Our browser's pages and workers run one slice in SLOWDOWN. DevTools' own throttling would
    leave out the worker, which does nearly all the work."""
    ours = psutil.Process().children(recursive=True)
    renderers = [one for one in ours if "--type=renderer" in " ".join(one.cmdline())]
    is_over = threading.Event()

    def throttle() -> None:
        while not is_over.is_set():
            for act, slices in (("suspend", SLOWDOWN - 1), ("resume", 1)):
                for renderer in renderers:
                    with suppress(psutil.NoSuchProcess):
                        getattr(renderer, act)()
                time.sleep(slices * SLICE_SECONDS)

    thread = threading.Thread(target=throttle)
    thread.start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()


def speed() -> None:
    def row(name: str) -> list[object]:
        queries = evenly(photos(name, "queries"), TIMED_PHOTOS)
        with page_client(browser, server.url) as client:

            def timed() -> tuple[list[float], float]:
                times = [client.search(photo)["first_batch_ms"] for photo in queries]
                return times, median(client.page.evaluate(_SPIN) for _ in range(3))

            with throttled():
                slow, slow_spin = timed()
            fast, spin = timed()
        figures = (f"{ms:.0f}" for ms in (median(fast), median(slow), slow[0]))
        height, width = cv2.imread(str(queries[0])).shape[:2]  # type: ignore[union-attr]
        return [name, f"{width}×{height}", *figures, f"{slow_spin / spin:.1f}"]

    header = [
        "Set",
        "Photo",
        "First batch, ms",
        "Throttled",
        "A new page's first, throttled",
        "Slowdown",
    ]
    with Server(catalog_of("covers")) as server, chromium() as browser:
        print_table(header, map(row, ("covers", "ukbench")))


def camera() -> None:
    def row(photo: Path) -> list[object]:
        with tempfile.NamedTemporaryFile(suffix=".mjpeg") as video:
            frames = [cv2.imencode(".jpg", frame)[1].tobytes() for frame in panning.frames([photo])]
            Path(video.name).write_bytes(b"".join(frames + frames[::-1]))  # a loop with no jump
            with Proxy(server.http_port) as link, chromium(video.name) as browser:
                page = browser.new_page()
                page.goto(link.url, wait_until="networkidle")
                before, names = link.bytes_up, _names_shown(page)
                searched = page.inner_text("#costs dd")
        is_right = names == {photo.parent.name}
        return [
            photo.parent.name,
            "yes" if is_right else names,
            f"{link.bytes_up - before:,}",
            searched,
        ]

    with Server(catalog_of("covers")) as server:
        rows = map(row, evenly(photos("covers", "queries"), 3))
        print_table(
            ["Cover", "Named throughout", "Bytes up in a minute", "Of which searches"], rows
        )


def _names_shown(page: Page) -> set[str]:
    """From the first match until the camera has run for CAMERA_SECONDS."""
    ends, names = time.monotonic() + CAMERA_SECONDS, set()
    page.get_by_role("button", name="Start camera").click()
    page.wait_for_selector("#verdict[data-kind=match]")
    while time.monotonic() < ends:
        names.add(page.inner_text("#verdict strong"))
        time.sleep(0.25)
    return names


def main() -> None:
    for part in (verdicts, speed, camera):
        if sys.argv[1:2] in ([], [part.__name__]):
            part(*sys.argv[2:])


if __name__ == "__main__":
    main()
