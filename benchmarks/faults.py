"""Kill the services and Redis at random under load, and compare every answer."""

import itertools
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from benchmarks import photo_sets
from benchmarks.served import catalog_of, print_table
from bestfirst import BestfirstError, Catalog, Client
from tests.support.processes import Server, wait_for
from tests.support.wire import answer_of

SET, CLIENTS, ROUNDS = "stockholm", 4, 11
VICTIMS = ("ingest", "quantizer", "geometry", "scorer", "redis")


def main() -> None:
    folder, rng = catalog_of(SET), random.Random(0)
    queries = [q.ready() for q in photo_sets.queries(SET) + photo_sets.queries("strangers")[:10]]
    with Catalog(folder) as catalog:
        cases = [(features, answer_of(catalog.search(features))) for features in queries]
    outcomes: list[tuple[str, float]] = []
    is_over = threading.Event()

    def search_until_over(start: int) -> None:
        for features, expected in itertools.islice(itertools.cycle(cases), start, None):
            if is_over.is_set():
                return
            try:
                result = client.search(features)
                outcome = "same" if answer_of(result) == expected else "changed"
                outcomes.append((outcome, result.elapsed_ms))
            except BestfirstError:
                outcomes.append(("lost", 0))

    def kill(name: str) -> None:
        time.sleep(rng.uniform(0, 0.2))
        victim = wait_for(lambda: server.children().get(name))
        victim.kill()
        wait_for(lambda: server.children().get(name, victim) != victim)
        answered = len(outcomes)
        wait_for(lambda: len(outcomes) > answered + 10 * CLIENTS)

    kills = rng.sample(VICTIMS * ROUNDS, len(VICTIMS) * ROUNDS)
    with Server(folder) as server, Client(server.address) as client, ThreadPoolExecutor() as pool:
        loads = [pool.submit(search_until_over, 13 * number) for number in range(CLIENTS)]
        try:
            for name in kills:
                kill(name)
        finally:
            is_over.set()
        for load in loads:
            load.result()
    counts = Counter(outcome for outcome, _ in outcomes)
    longest = max(milliseconds for _, milliseconds in outcomes) / 1000
    print_table(
        ["Kills", "Queries", "Lost", "Changed", "Longest query, s"],
        [[len(kills), f"{len(outcomes):,}", counts["lost"], counts["changed"], f"{longest:.1f}"]],
    )


if __name__ == "__main__":
    main()
