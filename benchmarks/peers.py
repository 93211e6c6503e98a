"""Against COLMAP: the time from photo to answer, and queries a second with features ready.

python -m benchmarks.peers [SET...]
"""

import asyncio
import os
import random
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import cv2

from benchmarks.colmap import SIFTS, Colmap, Retrieved, contenders
from benchmarks.served import catalog_of, print_table
from benchmarks.set_photos import PEER_SETS, right_names, unseen_photos
from benchmarks.stopwatch import Spent, Stopwatch
from bestfirst import AsyncClient, Client, QueryFeatures, Update
from tests.support.processes import Server

TURNS = 4
"""The two sides take turns, so that the machine's drift hits both alike."""
EXTRACTED = 12
"""Photos that COLMAP's extraction is timed on. Its time varies little, and ours is timed on all."""
CONCURRENT, LEAST_SEARCHES = 12, 100
"""For our rate: the searches under way at once, and in a turn."""


@dataclass(frozen=True)
class Contender:
    colmap: Colmap
    retrieved: Retrieved

    def __str__(self) -> str:
        return f"{self.colmap.sift}; {self.retrieved.how}"


@dataclass(frozen=True)
class Rows:
    times: list[object]
    rates: list[object]
    settings: list[list[object]]


def search_all(address: str, queries: Sequence[QueryFeatures]) -> list[Update]:
    async def search() -> list[Update]:
        turns = asyncio.Semaphore(CONCURRENT)

        async def one(query: QueryFeatures) -> Update:
            async with turns:
                return await client.search(query)

        async with AsyncClient(address) as client:
            return await asyncio.gather(*map(one, queries))

    return asyncio.run(search())


def from_photos(
    name: str, address: str, peers: Sequence[Contender]
) -> tuple[Spent, dict[Contender, Spent]]:
    """A mean query of ours, and of each peer. Everything extracts on one thread."""
    paths = unseen_photos(name)
    sample = random.Random(0).sample(paths, EXTRACTED)
    ours, extracting = Stopwatch(), {peer.colmap.sift: Stopwatch() for peer in peers}
    for sift in extracting:
        sift.extract(sample[0])
    with Client(address) as client:
        for turn in range(TURNS):
            ours.time(client.search, paths[turn::TURNS])
            for sift, stopwatch in extracting.items():
                stopwatch.time(sift.extract, sample[turn::TURNS])
    return ours.mean, {
        peer: extracting[peer.colmap.sift].mean + peer.colmap.retrieve(peer.retrieved.how).spent
        for peer in dict.fromkeys(peers)
    }


def with_features_ready(
    address: str, queries: list[QueryFeatures], peer: Contender
) -> tuple[Spent, Spent]:
    """A mean query of ours and of the peer's, when each keeps all the cores busy."""
    queries = queries * -(-LEAST_SEARCHES // len(queries))
    ours, theirs = Stopwatch(), Spent()
    for _ in range(TURNS):
        ours.time(partial(search_all, address), [queries])
        theirs += peer.colmap.retrieve(peer.retrieved.how, threads=os.cpu_count() or 1).spent
    return ours.mean / len(queries), theirs / TURNS


def compare(name: str) -> Rows:
    colmaps = [Colmap(name, sift) for sift in SIFTS]
    default = Contender(*contenders(colmaps[:1])[0])
    good = [Contender(*pair) for pair in contenders(colmaps)]
    retrieving = min(good, key=lambda peer: peer.retrieved.spent.cpu)
    paths = unseen_photos(name)
    queries = [QueryFeatures.of(path) for path in paths]
    with Server(catalog_of(name)) as server:
        # This also extracts as far as each search goes, and warms the server.
        results = search_all(server.address, queries)
        ours, theirs = from_photos(name, server.address, [default, *good])
        ready, its_ready = with_features_ready(server.address, queries, retrieving)
    tuned = min(good, key=lambda peer: theirs[peer].seconds)

    def share(answers: Sequence[str | None]) -> str:
        right = sum(one in right_names(path) for one, path in zip(answers, paths, strict=True))
        return f"{right / len(paths):.3f}"

    recall = share([result.ranking[0].object if result.ranking else None for result in results])
    times: list[object] = [name, len(paths), recall, share([one.object for one in results]), ours]
    for peer in (default, tuned):
        times += [f"{peer.retrieved.recall:.3f}", theirs[peer], theirs[peer].times(ours)]
    rates = [name, recall, f"{1 / ready.seconds:.0f}", f"{retrieving.retrieved.recall:.3f}"]
    rates += [f"{1 / its_ready.seconds:.0f}", its_ready.times(ready)]
    chosen = {"default": default, "tuned": tuned, "rate": retrieving}
    labels = {peer: ", ".join(k for k in chosen if chosen[k] == peer) for peer in chosen.values()}
    return Rows(times, [*rates], [[name, label, peer] for peer, label in labels.items()])


def main() -> None:
    cv2.setNumThreads(1)
    sets = [compare(name) for name in sys.argv[1:] or PEER_SETS]
    header = ["Set", "Queries", "Our recall", "Right `match`", "ms"]
    for peer in ("Default SIFT", "Tuned"):
        header += [f"{peer}: recall", "ms", "Ratio (in CPU)"]
    print_table(header, [rows.times for rows in sets])
    header = ["Set", "Our recall", "A second", "COLMAP's recall", "A second", "Ratio (in CPU)"]
    print_table(header, [rows.rates for rows in sets])
    print_table(["Set", "As", "COLMAP's settings"], [row for rows in sets for row in rows.settings])


if __name__ == "__main__":
    main()
