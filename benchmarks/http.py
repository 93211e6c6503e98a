"""A search over HTTP against `Client.search`, and how soon `bestfirst --help` answers."""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import httpx

from benchmarks import photo_sets
from benchmarks.served import catalog_of, print_table
from bestfirst import Client
from tests.support.processes import Server

ROUNDS, HELP_ROUNDS = 5, 21

Job = Callable[[], object]


def compare(name: str, pairs: list[tuple[Job, Job]], rounds: int) -> tuple[str, ...]:
    """Runs each pair in turns, once unmeasured. The ratio is the median of the pairs' ratios."""
    medians = []
    for pair in pairs:
        times = [[_seconds(job) for job in pair] for _ in range(rounds + 1)][1:]
        medians.append([median(column) for column in zip(*times, strict=True)])
    base, ours = (1000 * median(column) for column in zip(*medians, strict=True))
    return name, f"{base:.1f} ms", f"{ours:.1f} ms", f"{median(b / a for a, b in medians):.2f}"


def _seconds(job: Job) -> float:
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def searches(server: Server, count: int) -> None:
    groups = {
        "Known covers": sorted(photo_sets.DATA.glob("covers/queries/*/*.jpg")),
        "Known buildings, 1280 px": sorted(photo_sets.DATA.glob("stockholm/queries/*/*.jpg")),
        "Strangers": photo_sets.photos_in(photo_sets.DATA / "strangers"),
    }
    with Client(server.address) as client, httpx.Client(trust_env=False) as http:

        def post(photo: bytes) -> object:
            answer = http.post(f"{server.url}/v1/search", files={"photo": photo})
            return answer.raise_for_status().json()

        rows = []
        for name, paths in groups.items():
            photos = [path.read_bytes() for path in paths[:count]]
            pairs = [(partial(client.search, photo), partial(post, photo)) for photo in photos]
            rows.append(compare(name, pairs, ROUNDS))
    print_table(["Photos", "`Client.search`", "httpx to the gateway", "Ratio"], rows)


def help_time() -> None:
    commands = [
        [sys.executable, "-c", "import typer, rich"],
        [Path(sys.executable).with_name("bestfirst"), "--help"],
    ]
    base, ours = (partial(subprocess.run, c, check=True, capture_output=True) for c in commands)
    row = compare("Start", [(base, ours)], HELP_ROUNDS)
    print_table(["", "`import typer, rich`", "`bestfirst --help`", "Ratio"], [row])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=30, help="of each kind")
    count = parser.parse_args().photos
    with Server(catalog_of("covers", "stockholm")) as server:
        searches(server, count)
    help_time()


if __name__ == "__main__":
    main()
