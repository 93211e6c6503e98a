"""What the scorer needs to know about the keys in a ranking, with as little SQL as can be."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from sqlalchemy import Integer, bindparam, select

from bestfirst_common.catalog.database import Database, mark_of
from bestfirst_common.catalog.records import (
    as_corners,
    read_jpeg,
    read_models,
    read_record,
    read_uncropped_model,
)
from bestfirst_common.catalog.schema import objects, tombstones, views
from bestfirst_common.imaging.cropping import Crop
from bestfirst_common.sfm.object_frame import flat_from_object, model_from_object, view_cameras
from bestfirst_common.sfm.object_model import uncropped
from bestfirst_common.sfm.outline import shared_outline
from bestfirst_proto.arrays import Floats
from bestfirst_proto.options import Size

if TYPE_CHECKING:
    from bestfirst_common.geometry.pixels import Picture

CACHED_IDS = 200_000  # about 150 bytes each
CACHED_DESCRIPTIONS = 1024  # each may hold the largest metadata
CACHED_PICTURES = 512  # most are 80 KB
CACHED_PICTURE_PIXELS = 320  # larger ones are for close-ups, and seldom needed twice

_KEYS = bindparam("keys", type_=Integer, expanding=True, literal_execute=True)
_IDS = (
    select(objects.c.key, objects.c.id)
    .where(objects.c.key.in_(_KEYS))
    .union_all(select(tombstones.c.key, tombstones.c.id).where(tombstones.c.key.in_(_KEYS)))
)
_OBJECT = select(objects.c.key, objects.c.metadata).where(objects.c.id == bindparam("id"))
_RETIRED_VIEWS = select(tombstones.c.views).where(tombstones.c.key == bindparam("key"))
_VIEWS = select(views).where(views.c.object == bindparam("id")).order_by(views.c.number)


@dataclass(frozen=True)
class Description:
    id: str
    metadata: dict[str, Any]
    """Empty once the object is removed. It is shared with the cache: copy it to change it."""
    views: list[tuple[str, Size]]
    """The name, and the size of the upright source, of each view in the key's model."""
    crops: list[Crop | None]
    """For each of those views. A search's fits, pictures and outlines are within its box."""
    digests: dict[str, str]
    """Those of the photos that the object has now, by their views' names."""

    def digest(self, view: int) -> str | None:
        return self.digests.get(self.views[view][0])


class Directory:
    """Answers for live and retired keys alike. Threads may share it."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._ids_at: tuple[int, dict[int, str]] = (-1, {})
        self._described = lru_cache(CACHED_DESCRIPTIONS)(self._read_description)
        self._frames = lru_cache(CACHED_DESCRIPTIONS)(self._read_frame)
        self._pictures = lru_cache(CACHED_PICTURES)(self._read_picture)
        self._outlines = lru_cache(CACHED_DESCRIPTIONS)(self._read_outline)

    def ids(self, keys: Sequence[int], change: int) -> list[str]:
        """The ids of some keys in the query's snapshot `change`."""
        known_at, known = self._ids_at
        unknown = [int(key) for key in keys if key not in known]
        if unknown or change != known_at:
            with self._database.reading(change, urgent=True) as connection:
                # A key's id never changes, unless the catalog is replaced or restored.
                if len(known) > CACHED_IDS or mark_of(connection, known_at) is None:
                    known, unknown = {}, [int(key) for key in keys]
                known.update((key, id) for key, id in connection.execute(_IDS, {"keys": unknown}))
            self._ids_at = change, known
        return [known[key] for key in keys]

    def describe(self, key: int, change: int) -> Description:
        """The object, at least as fresh as the query's snapshot `change`."""
        [id] = self.ids([key], change)
        return self._described(int(key), id, change)

    def picture(self, key: int, view: int, longest: int, change: int) -> Picture | None:
        """A view of the key's model, decoded at `longest` pixels. None if it has been removed."""
        described = self.describe(key, change)
        digest, crop = described.digest(view), described.crops[view]
        read = self._pictures if longest <= CACHED_PICTURE_PIXELS else self._read_picture
        return read(described.id, digest, longest, crop) if digest else None

    def model_from_object(self, key: int, view: int, component: int, change: int) -> Floats | None:
        """As in object_frame.py. None if the key's model is gone."""
        if component < 0:
            return flat_from_object(self.describe(key, change).crops[view])
        return self._frames(int(key), self.describe(key, change).id, component, change)

    def _read_frame(self, key: int, id: str, component: int, change: int) -> Floats | None:
        with self._database.reading(change, urgent=True) as connection:
            record = read_record(connection, id)
            if not (record and record.key == key):
                return None
            model = read_uncropped_model(connection, record)
        first = next(view_cameras(model, component, [one.view.focal for one in record.views]), None)
        return None if first is None else model_from_object(model, first)

    def outline(self, key: int, view: int, change: int) -> Floats | None:
        """(n, 2): the object in a view, in longer sides. None if nothing shows where it ends."""
        crop = self.describe(key, change).crops[view]
        return crop.outline if crop else self.automatic_outline(key, view, change)

    def automatic_outline(self, key: int, view: int, change: int) -> Floats | None:
        """As `outline`, but in the whole photo, whatever was set by hand."""
        return self._outlines(int(key), self.describe(key, change).id, view, change)

    def _read_outline(self, key: int, id: str, view: int, change: int) -> Floats | None:
        from bestfirst_common.scoring.patches import PICTURE_PIXELS

        described = self.describe(key, change)
        digest = described.digest(view)
        picture = self._pictures(id, digest, PICTURE_PIXELS, None) if digest else None
        if picture and picture.outline is not None:
            return picture.outline
        if len(described.views) == 1:
            return None
        with self._database.reading(urgent=True) as connection:
            live = read_models(connection, [key])
        return shared_outline(uncropped(live[0][1], described.crops), view) if live else None

    def _read_picture(
        self, id: str, digest: str, longest: int, crop: Crop | None
    ) -> Picture | None:
        # These load numba, which listing does without.
        from bestfirst_common.catalog.cropped_views import CroppedPicture
        from bestfirst_common.geometry.pixels import Picture

        with self._database.reading(urgent=True) as connection:
            jpeg = read_jpeg(connection, id, digest)
        if not jpeg:
            return None
        return CroppedPicture.of(jpeg, longest, crop) if crop else Picture.decode(jpeg, longest)

    def _read_description(self, key: int, id: str, change: int) -> Description:
        with self._database.reading(change, urgent=True) as connection:
            now = connection.execute(_OBJECT, {"id": id}).first()
            present = connection.execute(_VIEWS, {"id": id}).all()
            listed = [(view.name, view.width, view.height, view.outline) for view in present]
            if not (now and now.key == key):
                listed = connection.execute(_RETIRED_VIEWS, {"key": key}).scalar_one()
        sized = [(name, (width, height)) for name, width, height, *_ in listed]
        outlines = [as_corners(view[3]) if view[3:] else None for view in listed]  # from format 3
        crops = [
            Crop(outline, size) if outline else None
            for outline, (_, size) in zip(outlines, sized, strict=True)
        ]
        digests = {view.name: view.digest for view in present}
        return Description(id, now.metadata if now else {}, sized, crops, digests)
