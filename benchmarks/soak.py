"""Memory in every process over 100,000 queries."""

from benchmarks.load import SET, whole_queries
from benchmarks.served import catalog_of, print_table
from benchmarks.traffic import Traffic
from tests.support.processes import Server

QUERIES, STEP = 100_000, 20_000
NAMES = ("ingest", "quantizer", "geometry", "scorer", "redis")


def main() -> None:
    rows, answered = [], 0
    frames = whole_queries(512)
    with Server(catalog_of(SET)) as server, Traffic(server.address, 16, frames) as traffic:
        for goal in range(0, QUERIES + 1, STEP):
            while answered < goal:
                answered += len(traffic.run(0.5).answers)
            processes = server.children()
            megabytes = [round(processes[name].memory_info().rss / 1e6) for name in NAMES]
            rows.append([f"{answered:,}", *megabytes])
    print_table(["Queries", *(f"{name}, MB" for name in NAMES)], rows)


if __name__ == "__main__":
    main()
