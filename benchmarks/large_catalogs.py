"""Catalogs of the real sets among other real photos and then synthetic objects.

They are written straight into their tables. Synthetic objects have no photos.
"""

import io
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain, cycle, islice
from pathlib import Path

import numpy as np
from PIL import Image
from sqlalchemy import Connection

from benchmarks import photo_sets
from benchmarks.synthetic_objects import modelled_on, real_distractors, synthetic_models
from bestfirst_cli.evaluation.memory_catalog import StoredObject
from bestfirst_common.catalog import schema
from bestfirst_common.catalog.database import Database, change_of
from bestfirst_common.catalog.records import count_tracks, encode_model
from bestfirst_common.catalog.revision import VERSIONS
from bestfirst_common.index.encoding import IndexedObject
from bestfirst_common.index.training import plan_tree, train_on_sample
from bestfirst_common.index.vectors import as_rows
from bestfirst_common.indexing import cache
from bestfirst_common.indexing.changeset import Changeset
from bestfirst_common.sfm.object_model import ObjectModel
from bestfirst_proto.codec import AXES

OBJECTS_AT_ONCE = 2000
SYNTHETIC_SIZE = (640, 480)


def real_models() -> dict[str, ObjectModel]:
    return {id: model for name in photo_sets.SETS for id, model in photo_sets.models(name).items()}


def write_catalog(folder: Path, size: int) -> None:
    """Make an untrained catalog of `size` objects."""
    real = list(islice(chain(real_models().items(), real_distractors()), size))
    _write(folder, chain(real, _named(synthetic_models(size - len(real)))))


def write_cached_catalog(folder: Path, size: int) -> None:
    """Make a trained catalog whose synthetic objects' features are only in the index's cache.

    It takes a fifth of the disk. It can be served and edited, but never trained again.
    """
    distractors = dict(real_distractors())
    real, templates = real_models() | distractors, list(distractors.values())
    _write(folder, real.items())
    _write(folder, _named(islice(cycle(templates), size - len(real))), len(real) + 1, stored=False)
    database, synthetic = Database(folder), modelled_on(templates)
    with database.reading() as connection:
        tracks = count_tracks(connection)
    words, samples = plan_tree(tracks)
    sample = bytearray()
    while len(sample) < samples * AXES:
        sample += next(synthetic).vectors.data
    tree = train_on_sample(as_rows(np.frombuffer(sample, "i1").reshape(-1, AXES)[:samples]), words)
    del sample
    with database.locked() as connection:
        trained = {"tree": tree.to_bytes(), "trained_on": tracks, "tracks_added_then": tracks}
        connection.execute(schema.vocabulary.update().values(generation=1, **trained))
    models = chain(real.values(), synthetic)
    changeset = _Generated(
        database, database.change(), None, [], list(range(1, size + 1)), {}, models
    )
    with ExitStack() as stack:
        cache.save(changeset, tree, changeset.encoded(tree), stack)
    database.close()


@dataclass(frozen=True)
class _Generated(Changeset):
    models: Iterator[ObjectModel]

    def added_objects(self) -> Iterator[IndexedObject]:
        return ((key, model, []) for key, model in zip(self.added, self.models, strict=False))


def _without_photos(model: ObjectModel) -> ObjectModel:
    return ObjectModel(*(value for name, value in vars(model).items() if name != "jpegs"))


def _named(models: Iterable[ObjectModel]) -> Iterator[tuple[str, ObjectModel]]:
    return ((f"synthetic/{number:07}", model) for number, model in enumerate(models))


def _write(
    folder: Path, named: Iterable[tuple[str, ObjectModel]], key: int = 1, *, stored: bool = True
) -> None:
    database, remaining = Database(folder, create=True), iter(named)
    while some := dict(islice(remaining, OBJECTS_AT_ONCE)):
        with database.writing() as connection:
            _insert(connection, key, some, stored)
        key += len(some)
    database.close()


def _insert(
    connection: Connection, first_key: int, models: Mapping[str, ObjectModel], stored: bool
) -> None:
    change, versions = change_of(connection), {"extractor": VERSIONS[0], "codec": VERSIONS[1]}
    objects, features, views, photos = [], [], [], []
    for key, (id, model) in enumerate(models.items(), first_key):
        counts = {
            "track_count": len(model.vectors),
            "point_count": int(np.count_nonzero(model.components >= 0)),
        }
        objects.append({"id": id, "key": key, "change": change, "metadata": {}, **counts})
        data = encode_model(_without_photos(model)) if stored else b""
        features.append({"object": id, "data": data, **versions})
        for number in range(len(model.extents)):
            place, size = {"object": id, "digest": f"{key:060x}{number:04x}"}, SYNTHETIC_SIZE
            if stored and isinstance(model, StoredObject):
                photos.append(place | {"jpeg": model.jpegs[number]})
                size = Image.open(io.BytesIO(model.jpegs[number])).size
            view = place | {"number": number, "name": f"{number}.jpg", "detail": "normal"}
            view |= {"width": size[0], "height": size[1]}
            views.append(view | dict.fromkeys(schema.FINGERPRINT_BANDS, key % 2**16))
    tables = schema.objects, schema.models, schema.views, schema.photos
    for table, rows in zip(tables, (objects, features, views, photos), strict=True):
        if rows:
            connection.execute(table.insert(), rows)
    tracks_added = schema.catalog.c.tracks_added + sum(len(m.vectors) for m in models.values())
    connection.execute(schema.catalog.update().values(last_key=key, tracks_added=tracks_added))
