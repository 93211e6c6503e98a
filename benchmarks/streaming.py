"""A whole 2 KB query through the sockets and Redis: its recall, its time and its CPU."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import mean, median

import cv2
import psutil

from benchmarks import photo_sets
from benchmarks.served import catalog_of, cpu_seconds, is_right, print_table
from benchmarks.set_photos import evenly
from bestfirst import Catalog, Client
from bestfirst.query import Query
from bestfirst_common.imaging.photo import read_photo
from bestfirst_proto.options import SearchOptions
from tests.support.processes import Server
from tests.support.wire import Wire, answer_of, frames_of

WHOLE_2KB: SearchOptions = {"max_bytes": 2048, "early_stop": False}
CPU_QUERIES, CPU_ROUNDS = 100, 3


def milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)


def recall(name: str, client: Client, catalog: Catalog) -> list[object]:
    queries = photo_sets.queries(name)
    served = [client.search(query.ready(), **WHOLE_2KB) for query in queries]
    local = [catalog.search(query.ready(), **WHOLE_2KB) for query in queries]
    same = sum(answer_of(a) == answer_of(b) for a, b in zip(served, local, strict=True))
    share = mean(is_right(q, r.ranking[0].object) for q, r in zip(queries, served, strict=True))
    return [name, f"{share:.3f}", f"{same} of {len(queries)}"]


def server_time(name: str, server: Server) -> list[object]:
    """From the first frame sent to the verdict received. It takes turns with SIFT, in tens."""

    def ask(frames: list[bytes]) -> None:
        for frame in frames:
            wire.socket.send(frame)
        while wire.receive()["verdict"] == "searching":
            pass

    sift, sift_ms, server_ms = cv2.SIFT.create(), [], []
    cases = evenly(list(zip(query_photos(name), photo_sets.queries(name), strict=True)), 50)
    with Wire(server.address) as wire:
        for start in [*range(0, len(cases), 10)] * 2:
            turn = cases[start : start + 10]
            photos = [read_photo(path, longest=320).pixels for path, _ in turn]
            sift_ms += [milliseconds(partial(sift.detectAndCompute, p, None)) for p in photos]
            packed = [frames_of(Query(query.ready(), **WHOLE_2KB)) for _, query in turn]
            server_ms += [milliseconds(partial(ask, frames)) for frames in packed]
    ours, theirs = median(server_ms), median(sift_ms)
    return [f"{value:.2f}" for value in (ours, theirs, ours / theirs)]


def cpu_cost(name: str, server: Server, client: Client, catalog: Catalog) -> list[object]:
    queries = [query.ready() for query in photo_sets.queries(name)]
    queries = (queries * CPU_QUERIES)[:CPU_QUERIES]
    spent = dict.fromkeys([client, catalog], 0.0)
    before = cpu_seconds(server)
    for _ in range(CPU_ROUNDS):
        for searcher in spent:
            started = time.process_time()
            for features in queries:
                searcher.search(features, **WHOLE_2KB)
            spent[searcher] += time.process_time() - started
    after = cpu_seconds(server)
    parts = [after[n] - before[n] for n in ("ingest", "quantizer", "geometry", "scorer", "redis")]
    seconds = [*parts, spent[client], spent[catalog]]
    each = [f"{1000 * value / CPU_QUERIES / CPU_ROUNDS:.2f}" for value in seconds]
    ratios = [sum(parts) / spent[catalog], (sum(parts) + spent[client]) / spent[catalog]]
    return [*each, *(f"{ratio:.2f}" for ratio in ratios)]


def cold_start(name: str, server: Server) -> list[object]:
    command = [Path(sys.executable).with_name("bestfirst"), "search", "--server", server.address]
    imports = [sys.executable, "-c", "import cv2, zmq, PIL.Image"]
    run = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
    pairs = [
        (milliseconds(partial(run, [*command, photo])), milliseconds(partial(run, imports)))
        for photo in query_photos(name)[:9]
    ]
    ours, floor = map(median, zip(*pairs, strict=True))
    return [name, f"{ours:.0f}", f"{floor:.0f}", f"{ours / floor:.2f}"]


def query_photos(name: str) -> list[Path]:
    return sorted((photo_sets.DATA / name).glob("queries/*/*.jpg"))


def confine(server: Server, cores: set[int]) -> None:
    """Run every thread of the server, and of this process, on these cores. Linux only."""
    for process in (psutil.Process(), *server.children().values()):
        for thread in process.threads():
            with suppress(ProcessLookupError):
                os.sched_setaffinity(thread.id, cores)
    cv2.setNumThreads(len(cores))


def main() -> None:
    recalls, times, costs, starts = [], [], [], []
    all_cores = os.sched_getaffinity(0)
    for name in photo_sets.SETS:
        folder = catalog_of(name)
        with Server(folder) as server, Client(server.address) as client, Catalog(folder) as catalog:
            recalls.append(recall(name, client, catalog))
            # On several cores each hop wakes an idle one, which is slow in a virtual machine.
            for cores in ({min(all_cores)}, all_cores):
                confine(server, cores)
                times.append([name, len(cores), *server_time(name, server)])
                costs.append([name, len(cores), *cpu_cost(name, server, client, catalog)])
            starts.append(cold_start(name, server))
    print_table(["Set", "Recall", "Same as `Catalog.search`"], recalls)
    print_table(["Set", "Cores", "Server, ms", "SIFT at 320 px, ms", "Ratio"], times)
    processes = ["ingest", "quantizer", "geometry", "scorer", "Redis", "`Client`"]
    ratios = ["Ratio", "With the client"]
    print_table(["CPU, ms", "Cores", *processes, "`Catalog.search`", *ratios], costs)
    print_table(["Cold start", "`search --server`, ms", "The imports, ms", "Ratio"], starts)


if __name__ == "__main__":
    main()
