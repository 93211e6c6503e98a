"""A whole 2 KB query through the sockets and Redis: its recall, its time and its CPU."""

import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean, median

import cv2

from benchmarks import photo_sets
from benchmarks.served import catalog_of, cpu_seconds, is_right, print_table, ready
from bestfirst import Catalog, Client
from bestfirst.query import SearchOptions
from bestfirst_common.vision.photo import read_photo
from tests.support.processes import Server
from tests.support.wire import answer_of

WHOLE_2KB: SearchOptions = {"max_bytes": 2048, "early_stop": False}
CPU_QUERIES, CPU_ROUNDS = 200, 4


def milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)


def recall_and_time(name: str, client: Client, catalog: Catalog) -> list[object]:
    queries = photo_sets.queries(name)
    served = [client.search(ready(query), **WHOLE_2KB) for query in queries]
    local = [catalog.search(ready(query), **WHOLE_2KB) for query in queries]
    same = sum(answer_of(a) == answer_of(b) for a, b in zip(served, local, strict=True))
    recall = mean(is_right(q, r.ranking[0].object) for q, r in zip(queries, served, strict=True))
    sift = cv2.SIFT.create()
    sift_ms, server_ms = [], []
    for path, query in list(zip(query_photos(name), queries, strict=True))[:50]:
        pixels = read_photo(path, longest=320).pixels
        sift_ms.append(milliseconds(partial(sift.detectAndCompute, pixels, None)))
        server_ms.append(milliseconds(partial(client.search, ready(query), **WHOLE_2KB)))
    times = [median(server_ms), median(sift_ms), median(server_ms) / median(sift_ms)]
    return [name, f"{recall:.3f}", f"{same} of {len(queries)}", *(f"{t:.2f}" for t in times)]


def cpu_cost(name: str, server: Server, client: Client, catalog: Catalog) -> list[object]:
    queries = [ready(query) for query in photo_sets.queries(name)]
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
    return [name, *each, *(f"{ratio:.2f}" for ratio in ratios)]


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


def main() -> None:
    recalls, costs, starts = [], [], []
    for name in photo_sets.SETS:
        folder = catalog_of(name)
        with Server(folder) as server, Client(server.address) as client, Catalog(folder) as catalog:
            recalls.append(recall_and_time(name, client, catalog))
            costs.append(cpu_cost(name, server, client, catalog))
            starts.append(cold_start(name, server))
    print_table(
        ["Set", "Recall", "Same as `Catalog.search`", "Query, ms", "SIFT at 320 px, ms", "Ratio"],
        recalls,
    )
    processes = ["ingest", "quantizer", "geometry", "scorer", "Redis", "`Client`"]
    print_table(["CPU, ms", *processes, "`Catalog.search`", "Ratio", "With the client"], costs)
    print_table(["Cold start", "`search --server`, ms", "The imports, ms", "Ratio"], starts)


if __name__ == "__main__":
    main()
