"""Catalogs of the real sets among synthetic objects, written straight into their tables."""

from collections.abc import Iterator, Mapping
from itertools import chain, islice
from pathlib import Path

import numpy as np
from sqlalchemy import Connection

from benchmarks import photo_sets
from benchmarks.synthetic_objects import HEIGHT, WIDTH, synthetic_models
from bestfirst_common.catalog import schema
from bestfirst_common.catalog.database import Database, change_of
from bestfirst_common.catalog.records import encode_model
from bestfirst_common.catalog.revision import VERSIONS
from bestfirst_common.sfm.object_model import ObjectModel

OBJECTS_AT_ONCE = 1000


def real_models() -> dict[str, ObjectModel]:
    return {id: model for name in photo_sets.SETS for id, model in photo_sets.models(name).items()}


def named_synthetic(count: int) -> Iterator[tuple[str, ObjectModel]]:
    return ((f"synthetic/{number}", m) for number, m in enumerate(synthetic_models(count)))


def write_catalog(folder: Path, size: int) -> int:
    """Make an untrained catalog of `size` objects that lacks only the JPEGs. Gives its views."""
    real = real_models()
    named = chain(real.items(), named_synthetic(size - len(real)))
    database, views = Database(folder, create=True), 0
    for first_key in range(1, size + 1, OBJECTS_AT_ONCE):
        some = dict(islice(named, OBJECTS_AT_ONCE))
        with database.writing() as connection:
            _insert(connection, first_key, some)
        views += sum(len(model.extents) for model in some.values())
    database.close()
    return views


def _insert(connection: Connection, first_key: int, models: Mapping[str, ObjectModel]) -> None:
    change, rng = change_of(connection), np.random.default_rng(first_key)
    objects, stored, views = [], [], []
    for key, (id, model) in enumerate(models.items(), first_key):
        counts = {
            "track_count": len(model.vectors),
            "point_count": int((model.components >= 0).sum()),
        }
        objects.append({"id": id, "key": key, "change": change, "metadata": {}, **counts})
        versions = {"extractor": VERSIONS[0], "codec": VERSIONS[1]}
        stored.append({"object": id, "data": encode_model(model), **versions})
        for number in range(len(model.extents)):
            view = {"object": id, "number": number, "name": f"{number}.jpg", "detail": "normal"}
            view |= {"digest": rng.bytes(32).hex(), "width": WIDTH, "height": HEIGHT}
            views.append(view | {b: int(rng.integers(1 << 16)) for b in schema.FINGERPRINT_BANDS})
    for table, rows in ((schema.objects, objects), (schema.models, stored), (schema.views, views)):
        connection.execute(table.insert(), rows)
    tracks_added = schema.catalog.c.tracks_added + sum(len(m.vectors) for m in models.values())
    connection.execute(schema.catalog.update().values(last_key=key, tracks_added=tracks_added))
