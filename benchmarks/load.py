"""A server under load: many clients, overload, bad neighbours and many subscribers."""

import multiprocessing
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing.synchronize import Event
from statistics import median
from typing import Any

import numpy as np

from benchmarks import photo_sets
from benchmarks.served import catalog_of, print_table
from benchmarks.traffic import Traffic
from bestfirst import Client
from bestfirst_proto.packing import RECORD_BYTES, pack
from tests.support.processes import Server
from tests.support.wire import Wire, opening

SET, SECONDS = "vyronas", 5.0


def whole_queries(size: int = 2048) -> list[dict[str, Any]]:
    """The set's queries, each as one frame of about `size` bytes with no early stop."""
    count = size // RECORD_BYTES["compact"] - 3
    return [
        opening(pack(query.features[:count], "compact"), d=query.size, x=False, e=True)
        for query in photo_sets.queries(SET)
    ]


def many_clients(server: Server) -> None:
    with Traffic(server.address, 32, whole_queries()) as traffic:
        peak = traffic.run(SECONDS).rate
    rows: list[list[object]] = [["32 clients, as fast as answered", "", f"{peak:.0f}", *[""] * 5]]
    for label, clients, share in [("200 clients", 200, 0.7), ("Overload", 400, 5.0)]:
        with Traffic(server.address, clients, whole_queries()) as traffic:
            tally = traffic.run(SECONDS, share * peak)
        served = Counter(number for number, _ in tally.answers)
        middle, tail = 1000 * np.percentile([wait for _, wait in tally.answers], [50, 99])
        rows.append(
            [
                label,
                f"{tally.offered / tally.seconds / peak:.1f} × peak",
                f"{tally.rate:.0f} ({tally.rate / peak:.0%})",
                f"{middle:.1f}",
                f"{tail:.1f} ({tail / middle:.1f} ×)",
                min(served[number] for number in range(clients)),
                len(tally.refusals),
                f"{1000 * median(tally.refusals):.1f}" if tally.refusals else "",
            ]
        )
    waits = ["Median, ms", "99th percentile, ms", "Fewest answers to a client"]
    print_table(["Load", "Offered", "Answers a second", *waits, "`busy`", "Its median, ms"], rows)


def subscribers(address: str, started: Event, stop: Event) -> None:
    """100 that read every frame. Decoding is left out, since that is their own machines' work."""
    with ExitStack() as stack:
        wires = [stack.enter_context(Wire(address)) for _ in range(100)]
        for wire in wires:
            wire.ask(t="w")
        started.set()
        while not stop.is_set():
            for wire in wires:
                wire.socket.recv()


def stalled(address: str, started: Event, stop: Event) -> None:
    with ExitStack() as stack:
        for _ in range(200):
            stack.enter_context(Wire(address)).open()
        started.set()
        stop.wait()


def flooding(address: str, started: Event, stop: Event) -> None:
    """Opens query after query as fast as it can, and never reads."""
    frames = whole_queries()
    with Wire(address) as wire:
        started.set()
        while not stop.is_set():
            for number, frame in enumerate(frames):
                wire.send(**frame | {"q": f"flood{number}"})


@contextmanager
def beside(neighbour: Callable[[str, Event, Event], None], address: str) -> Iterator[None]:
    context = multiprocessing.get_context("spawn")
    started, stop = context.Event(), context.Event()
    process = context.Process(target=neighbour, args=(address, started, stop), daemon=True)
    process.start()
    started.wait(60)
    try:
        yield
    finally:
        stop.set()
        process.join(5)
        process.kill()


@contextmanager
def frozen_redis(server: Server) -> Iterator[None]:
    server.children()["redis"].suspend()
    yield
    server.children()["redis"].resume()


def neighbours(server: Server) -> None:
    queries = [query.ready() for query in photo_sets.queries(SET)[::2]]

    def search_ms() -> float:
        started = time.perf_counter()
        for features in queries:
            client.search(features)
        return 1000 * (time.perf_counter() - started) / len(queries)

    rows = []
    with Client(server.address) as client:
        for label, condition in [
            ("100 subscribers to the feed", beside(subscribers, server.address)),
            ("Redis frozen", frozen_redis(server)),
            ("200 stalled queries", beside(stalled, server.address)),
            ("A client that floods and never reads", beside(flooding, server.address)),
        ]:
            before = search_ms()
            with condition:
                troubled = search_ms()
            time.sleep(1)  # for its backlog to clear
            alone = (before + search_ms()) / 2
            rows.append([label, f"{alone:.2f}", f"{troubled:.2f}", f"{troubled / alone:.2f}"])
    print_table(["Beside one client's searches", "Alone, ms", "With it, ms", "Ratio"], rows)


def main() -> None:
    with Server(catalog_of(SET)) as server:
        many_clients(server)
        neighbours(server)


if __name__ == "__main__":
    main()
