"""Object models as the catalog stores them, and as its followers read them."""

from collections import defaultdict
from collections.abc import Iterator

import msgpack
import numpy as np
from sqlalchemy import Connection, func, select

from bestfirst_common.catalog.schema import models, objects, tags, tombstones
from bestfirst_common.vision.object_model import ObjectModel

ROWS_AT_ONCE = 64  # memory against round trips, while models stream in


def encode_model(model: ObjectModel) -> bytes:
    """A msgpack map from each field's name to its array's type, shape and bytes."""
    arrays = vars(model).items()
    return msgpack.packb({name: (a.dtype.str, a.shape, a.tobytes()) for name, a in arrays})


def decode_model(data: bytes) -> ObjectModel:
    """The arrays are read-only."""
    arrays = msgpack.unpackb(data).items()
    return ObjectModel(
        **{name: np.frombuffer(raw, kind).reshape(shape) for name, (kind, shape, raw) in arrays}
    )


def changes_since(
    connection: Connection, change: int
) -> Iterator[tuple[int, ObjectModel | None, tuple[str, ...]]]:
    """The keys retired after `change`, with no model, and then the new ones in ascending order.

    A key may be retired that the follower never saw. From change 0, this is the whole catalog.
    """
    if change:
        retired = select(tombstones.c.key).where(tombstones.c.change > change)
        for key in connection.scalars(retired).all():
            yield key, None, ()
    is_new = objects.c.change > change
    tags_of = defaultdict(list)
    tagged = select(objects.c.key, tags.c.tag).join(tags, tags.c.object == objects.c.id)
    for key, tag in connection.execute(tagged.where(is_new)):
        tags_of[key].append(tag)
    keys = sorted(connection.scalars(select(objects.c.key).where(is_new)))
    for key, model in read_models(connection, keys):
        yield key, model, tuple(sorted(tags_of.get(key, ())))


def read_models(connection: Connection, keys: list[int]) -> Iterator[tuple[int, ObjectModel]]:
    """The models of some live keys, given in ascending order."""
    stored = select(objects.c.key, models.c.data).join(models, models.c.object == objects.c.id)
    for start in range(0, len(keys), ROWS_AT_ONCE):
        some = stored.where(objects.c.key.in_(keys[start : start + ROWS_AT_ONCE]))
        for key, data in connection.execute(some.order_by(objects.c.key)).all():
            yield key, decode_model(data)


def count_tracks(connection: Connection) -> int:
    return int(connection.scalar(select(func.sum(objects.c.track_count))) or 0)
