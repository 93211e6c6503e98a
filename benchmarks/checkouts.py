"""`add` and searches against another checkout, each with its own `serve` and `Client`.

python -m benchmarks.checkouts OTHER/.venv/bin/python
"""

import json
import random
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from benchmarks.pair_sets import pair_paths
from benchmarks.photo_sets import DATA, photos_in
from benchmarks.served import print_table
from benchmarks.set_photos import photos, right_names, unseen_photos
from benchmarks.stopwatch import Stopwatch
from tests.support.processes import Server, environment

TURNS, SEARCHES, PAIRS = 4, 60, 24

# Both checkouts run this: a search for each line of photos.
CLIENT = """
import json, sys
from bestfirst import Client
with Client(sys.argv[1]) as client:
    for line in sys.stdin:
        print(json.dumps(client.search(json.loads(line)).object), flush=True)
"""


def add(python: str, catalog: Path, source: Path) -> None:
    command = [python, "-m", "bestfirst_cli", "add", source, "--catalog", catalog]
    subprocess.run(command, env=environment(), check=True, capture_output=True)


def search(requests: IO[str], answers: IO[str], paths: Sequence[Path]) -> bool:
    """Whether the verdict is right: the photos' object, or none for a stranger."""
    print(json.dumps(list(map(str, paths))), file=requests, flush=True)
    is_stranger = paths[0].parent.name == "strangers"
    return json.loads(answers.readline()) in ({None} if is_stranger else right_names(paths[0]))


def compare_adding(sides: Sequence[tuple[str, Path]]) -> Iterator[list[object]]:
    """The whole command, from Python's start to the trained vocabulary."""
    for python, catalog in sides:  # compiles the kernels
        add(python, catalog.with_suffix(".first"), DATA / "cartons" / "catalog")
    for label, name in (("one view each", "covers"), ("five views each", "vyronas")):
        means = []
        for python, catalog in sides:
            stopwatch = Stopwatch()
            stopwatch.time(partial(add, python, catalog), [DATA / name / "catalog"])
            means.append(stopwatch.mean / len(photos(name, "catalog")))
        yield [f"`add`, for a photo: {label}", *means, means[0].times(means[1]), "", ""]


def compare_searching(sides: Sequence[tuple[str, Path]]) -> Iterator[list[object]]:
    sample, houses = random.Random(0).sample, unseen_photos("vyronas")
    known, strangers = unseen_photos("covers") + houses, photos_in(DATA / "strangers")[1::2]
    kinds = {
        "A known photo": [[path] for path in sample(known, SEARCHES)],
        "A stranger's photo": [[path] for path in sample(strangers, SEARCHES)],
        "Two photos": sample([two for _, two in pair_paths("vyronas") if two[0] in houses], PAIRS),
    }
    with ExitStack() as stack:
        clients = []
        for python, catalog in sides:
            server = stack.enter_context(Server(catalog, command=[python, "-m", "bestfirst_cli"]))
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            client = stack.enter_context(
                subprocess.Popen([python, "-c", CLIENT, server.address], **pipes)
            )
            clients.append(partial(search, client.stdin, client.stdout))
        for label, queries in kinds.items():
            stopwatches, rights = [Stopwatch(), Stopwatch()], [0, 0]
            for client in clients:
                client(queries[0])
            for turn in range(TURNS):
                for side, client in enumerate(clients):
                    rights[side] += sum(stopwatches[side].time(client, queries[turn::TURNS]))
            other, this = (stopwatch.mean for stopwatch in stopwatches)
            yield [label, other, this, other.times(this), *(f"{n}/{len(queries)}" for n in rights)]


def main() -> None:
    if not sys.argv[1:]:
        print("Name the other checkout's Python to compare with it.")
        return
    with TemporaryDirectory() as folder:
        sides = [(sys.argv[1], Path(folder) / "other"), (sys.executable, Path(folder) / "this")]
        rows = [*compare_adding(sides), *compare_searching(sides)]
    header = ["Mean", "The other, ms", "This, ms", "Ratio (in CPU)", "Right: the other", "This"]
    print_table(header, rows)


if __name__ == "__main__":
    main()
