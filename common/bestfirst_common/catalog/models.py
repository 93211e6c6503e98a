"""Object models as the catalog stores them, and as its followers read them."""

from collections.abc import Iterator

import msgpack
import numpy as np
from sqlalchemy import Connection, func, select

from bestfirst_common.catalog.schema import models, objects
from bestfirst_common.vision.object_model import ObjectModel

ROWS_AT_ONCE = 64  # memory against round trips, while models stream in


def encode_model(model: ObjectModel) -> bytes:
    """A msgpack map from each field's name to its array's type, shape and bytes."""
    arrays = vars(model).items()
    return msgpack.packb({name: (a.dtype.str, a.shape, a.tobytes()) for name, a in arrays})


def decode_model(data: bytes) -> ObjectModel:
    """The arrays are read-only. Damaged bytes raise `ValueError`."""
    try:
        arrays = msgpack.unpackb(data).items()
        return ObjectModel(
            **{name: np.frombuffer(raw, kind).reshape(shape) for name, (kind, shape, raw) in arrays}
        )
    except (AttributeError, TypeError, SyntaxError) as error:
        raise ValueError("the model is damaged") from error


def read_models(connection: Connection, keys: list[int]) -> Iterator[tuple[int, ObjectModel]]:
    """The models of some live keys, given in ascending order."""
    stored = select(objects.c.key, models.c.data).join(models, models.c.object == objects.c.id)
    for start in range(0, len(keys), ROWS_AT_ONCE):
        some = stored.where(objects.c.key.in_(keys[start : start + ROWS_AT_ONCE]))
        for key, data in connection.execute(some.order_by(objects.c.key)).all():
            yield key, decode_model(data)


def count_tracks(connection: Connection) -> int:
    return int(connection.scalar(select(func.sum(objects.c.track_count))) or 0)
