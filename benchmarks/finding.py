"""Finding objects by their text among 10,000 and 100,000, on SQLite and PostgreSQL."""

import random
import string
import tempfile
import time

from benchmarks.served import children_cpu_seconds, print_table
from bestfirst import Catalog
from bestfirst_common.catalog import schema
from bestfirst_common.catalog.finding import write_all_texts
from bestfirst_proto.scope import WHOLE, Scope
from tests.support.postgres import another_database, postgres

SIZES = (10_000, 100_000)
PAGE = 60
REPEATS = 5
FIELDS = {"title": 4, "maker": 2, "material": 2, "place": 1, "credit": 5, "description": 20}
"""With how many words each has."""
CASES = {
    "Part of one id": (WHOLE, None, ".09876"),
    "Two words of one title": (WHOLE, None, "CREME brulee"),
    "A letter that all have": (WHOLE, None, "e"),
    "That letter, within a tag": (WHOLE, "room 3", "e"),
    "Two words, with a `--field` key": (Scope(fields=("maker",)), None, "CREME brulee"),
    "That letter, with a `--field` key": (Scope(fields=("maker",)), None, "e"),
}


def main() -> None:
    columns = {}
    with postgres() as url:
        for size in SIZES:
            with tempfile.TemporaryDirectory() as folder:
                for name, location in [("SQLite", folder), ("PostgreSQL", another_database(url))]:
                    with Catalog(location) as catalog:
                        fill(catalog, size)
                        times = [milliseconds(catalog, *case) for case in CASES.values()]
                    columns[f"{name}, {size:,}"] = times
    print_table(["CPU ms", *columns], zip(CASES, *columns.values(), strict=True))


def fill(catalog: Catalog, size: int) -> None:
    """Only the rows that finding reads, so the objects have no photos."""
    rng = random.Random(0)
    words = ["".join(rng.choices(string.ascii_lowercase + "ée", k=7)) for _ in range(20_000)]
    objects, models, tags = [], [], []
    for number in range(size):
        id = f"{1900 + number % 125}.{number:05}"
        metadata = {name: " ".join(rng.choices(words, k=count)) for name, count in FIELDS.items()}
        if number == size // 2:
            metadata["title"] = "Crème brûlée dish"
        counts = {"change": 0, "track_count": 0, "point_count": 0}
        objects.append({"id": id, "key": number, "metadata": metadata, **counts})
        models.append({"object": id, "extractor": 0, "codec": 0, "data": b""})
        tags.append({"object": id, "tag": f"room {number % 10}"})
    with catalog.database.locked() as connection:
        for table, rows in [
            (schema.objects, objects),
            (schema.models, models),
            (schema.tags, tags),
        ]:
            connection.execute(table.insert(), rows)
        write_all_texts(connection)
        if connection.dialect.name == "postgresql":  # as its autovacuum soon would
            connection.exec_driver_sql("ANALYZE")


def milliseconds(catalog: Catalog, scope: Scope, tag: str | None, words: str) -> int:
    """Of our CPU and the database's, for the first page and the total, as the page asks."""
    part, start = catalog.within(scope), time.process_time() + children_cpu_seconds()
    for _ in range(REPEATS):
        found, total = part.list(tag=tag, find=words, limit=PAGE), part.count(tag=tag, find=words)
        assert len(found) == min(total, PAGE) > 0
    return round(1000 * (time.process_time() + children_cpu_seconds() - start) / REPEATS)


if __name__ == "__main__":
    main()
