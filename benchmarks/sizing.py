"""What one query costs each process, at 1,000 objects: the inputs of the sizing table."""

from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from benchmarks import photo_sets
from benchmarks.large_catalogs import write_catalog
from benchmarks.served import cpu_seconds, print_table
from bestfirst import Client
from bestfirst_common.catalog.database import Database
from bestfirst_common.indexing.vocabulary import keep_trained
from tests.support.processes import Server

OBJECTS, STRANGERS = 1000, 60
PROCESSES = ("ingest", "quantizer", "geometry", "scorer", "redis")


def cost_of(queries: list[photo_sets.Query], server: Server) -> list[str]:
    before = cpu_seconds(server)
    with Client(server.address) as client:
        results = [client.search(query.ready()) for query in queries]
    after = cpu_seconds(server)
    return [
        f"{mean(result.features_sent for result in results):.0f}",
        f"{mean(result.sequence for result in results):.1f}",
        *(f"{1000 * (after[name] - before[name]) / len(queries):.1f}" for name in PROCESSES),
    ]


def main() -> None:
    kinds = {
        "Known objects": [query for name in photo_sets.SETS for query in photo_sets.queries(name)],
        "Strangers": photo_sets.queries("strangers")[:STRANGERS],
    }
    with TemporaryDirectory() as folder:
        write_catalog(Path(folder), OBJECTS)
        keep_trained(Database(folder))
        with Server(folder) as server:
            rows = [[kind, *cost_of(queries, server)] for kind, queries in kinds.items()]
    print_table(["Mean query", "Features", "Updates", *(f"{p}, CPU ms" for p in PROCESSES)], rows)


if __name__ == "__main__":
    main()
