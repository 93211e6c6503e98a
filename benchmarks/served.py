"""Real catalogs and servers for the benchmarks that go through the sockets."""

import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks import photo_sets
from tests.support.processes import Server, bestfirst


def catalog_of(*sets: str) -> Path:
    """A catalog that `bestfirst add` made of these sets, kept until the extraction changes."""
    folder = photo_sets.cache_folder() / "+".join(["catalog", *sets])
    if not folder.exists():
        draft = folder.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        draft.parent.mkdir(parents=True, exist_ok=True)
        sources = [photo_sets.DATA / s / ("" if s == "distractors" else "catalog") for s in sets]
        added = bestfirst("add", *sources, "--catalog", draft)
        if added.returncode:
            raise SystemExit(added.stderr)
        draft.rename(folder)
    return folder


def is_right(query: photo_sets.Query, name: str | None) -> bool:
    return any(answer.partition("/")[2] == name for answer in query.answers)


def cpu_seconds(server: Server) -> dict[str, float]:
    """What each of the server's processes has used so far."""
    return {name: sum(process.cpu_times()[:2]) for name, process in server.children().items()}


def children_cpu_seconds() -> float:
    """What the live processes under this one have used so far, with those that they started."""
    seconds = 0.0
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            seconds += sum(child.cpu_times()[:4])
    return seconds


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print()
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
