"""Queries a second on all cores with features ready: the services and Redis against COLMAP."""

import asyncio
import itertools
import os
import time
from collections.abc import Iterator, Sequence
from typing import Any

from benchmarks import photo_sets
from benchmarks.colmap_features import OWN_SIFTS, OurSift
from benchmarks.colmap_settings import Colmap, fastest
from benchmarks.photo_sets import Query
from benchmarks.served import catalog_of, is_right, print_table
from benchmarks.traffic import Traffic
from bestfirst import AsyncClient
from bestfirst_cli.evaluation.figures import Share
from bestfirst_proto.packing import pack
from tests.support.processes import Server
from tests.support.wire import Wire, opening

CLIENTS, SECONDS = 32, 3.0
TURNS, TURN_SECONDS = 5, 1.0
"""The two sides take turns, and each counts with its best."""
FEATURE_COUNTS = (16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512)


def one_frame(query: Query, count: int) -> dict[str, Any]:
    return opening(pack(query.features[:count], "compact"), d=query.size, x=False, e=True)


def fewest_features(queries: Sequence[Query], address: str, least: float) -> tuple[int, float]:
    """The first count whose recall is `least` or better, or else the best; and its recall."""
    recalls = {}
    with Wire(address) as wire:
        for count in FEATURE_COUNTS:
            rankings = (
                (query, wire.ask(**one_frame(query, count))["ranking"]) for query in queries
            )
            recalls[count] = Share.of(r and is_right(q, r[0]["object"]) for q, r in rankings).value
            if recalls[count] >= least:
                break
    return max(recalls.items(), key=lambda pair: pair[1])


async def streaming_rate(queries: Sequence[Query], address: str) -> tuple[float, float]:
    """Recall and rate under the default options. The clients' own work shares the cores."""
    waiting = itertools.cycle([(query, query.ready()) for query in queries])
    rights, answers, started = {}, itertools.count(), time.perf_counter()

    async def keep_asking(client: AsyncClient) -> None:
        while time.perf_counter() < started + SECONDS or len(rights) < len(queries):
            query, features = next(waiting)
            ranking = (await client.search(features)).ranking
            rights[query.name] = ranking and is_right(query, ranking[0].object)
            next(answers)

    async with AsyncClient(address) as client:
        await asyncio.gather(*(keep_asking(client) for _ in range(CLIENTS)))
    return Share.of(rights.values()).value, next(answers) / (time.perf_counter() - started)


def compare(name: str) -> Iterator[list[object]]:
    queries = photo_sets.queries(name)
    with Server(catalog_of(name)) as server:
        streaming = asyncio.run(streaming_rate(queries, server.address))
        for sifts in (OWN_SIFTS.values(), [OurSift()]):
            colmap, how = fastest([Colmap(name, sift) for sift in sifts])
            settings, its_recall = f"{colmap.sift}: {how}", colmap.recall(colmap.run(how)).value
            count, recall = fewest_features(queries, server.address, its_recall)
            frames = [one_frame(query, count) for query in queries]
            rate = its_rate = 0.0
            with Traffic(server.address, CLIENTS, frames) as traffic:
                for _ in range(TURNS):
                    retrieved = colmap.run(how, threads=os.cpu_count() or 1)
                    its_rate = max(its_rate, len(queries) / retrieved.seconds)
                    rate = max(rate, traffic.run(TURN_SECONDS).rate)
            yield [
                *(name, settings, f"{its_recall:.3f}", f"{its_rate:.0f}"),
                *(count, f"{recall:.3f}", f"{rate:.0f}", f"**{rate / its_rate:.1f}**"),
                *(f"{streaming[0]:.3f}", f"{streaming[1]:.0f}", f"{streaming[1] / its_rate:.1f}"),
            ]


def main() -> None:
    figures = ["Recall", "A second", "Ratio"]
    header = ["Set", "COLMAP's settings", *figures[:2], "Our features", *figures]
    header += ["Streaming: recall", *figures[1:]]
    print_table(header, (row for name in photo_sets.SETS for row in compare(name)))


if __name__ == "__main__":
    main()
