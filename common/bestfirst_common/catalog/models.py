"""Object models as the catalog stores them, and as its followers read them."""

import msgpack
import numpy as np
from sqlalchemy import Connection, func, select

from bestfirst_common.catalog.schema import models, objects
from bestfirst_common.vision.object_model import ObjectModel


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


def read_models(connection: Connection, keys: list[int]) -> list[tuple[int, ObjectModel]]:
    """The models of some live keys, in ascending order of key."""
    stored = select(objects.c.key, models.c.data).join(models, models.c.object == objects.c.id)
    rows = connection.execute(stored.where(objects.c.key.in_(keys)).order_by(objects.c.key)).all()
    return [(key, decode_model(data)) for key, data in rows]


def count_tracks(connection: Connection) -> int:
    return int(connection.scalar(select(func.sum(objects.c.track_count))) or 0)
