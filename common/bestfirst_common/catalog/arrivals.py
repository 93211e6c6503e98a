"""A photo on its way in: what it is called, where it is from, and whether we have seen it."""

import hashlib
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from bestfirst_common.catalog.checks import as_text
from bestfirst_common.catalog.entries import Source
from bestfirst_common.catalog.limits import MAX_NAME
from bestfirst_common.vision.photo import Photo, PhotoSource, as_image
from bestfirst_common.vision.photo_file import read_file, reading_photo
from bestfirst_proto.spelling import composed


@dataclass(frozen=True)
class Arrival:
    source: Source
    label: str
    """What messages call it."""
    name: str | None
    origin: str | None
    stamp: str | None = None
    """While a file's stamp stays the same, it need not be read again."""

    @classmethod
    def of(cls, source: Source) -> Self:
        name = source.name and _view_name(source.name)
        arrival = cls(source, name or "the photo", name, source.origin and as_text(source.origin))
        if not isinstance(source.photo, str | os.PathLike):
            return arrival
        path = Path(source.photo)
        with reading_photo(str(path)):
            status = path.stat()
        return replace(
            arrival,
            label=str(path),
            name=name or _view_name(path.name),
            origin=arrival.origin or origin_of(path),
            # Tools that keep the modification time when they edit cannot keep the change time.
            stamp=f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}",
        )

    def read(self) -> tuple[PhotoSource, str]:
        """The photo in memory, and the SHA-256 of its file or else of its pixels."""
        photo = self.source.photo
        with reading_photo(self.label):
            if isinstance(photo, str | os.PathLike):
                photo = read_file(photo)
            if isinstance(photo, bytes | bytearray | memoryview):
                return photo, digest_of(photo)
            image = as_image(photo.pixels if isinstance(photo, Photo) else photo)
            described = repr((image.size, image.mode, image.getpalette())).encode()
            return photo, digest_of(described + np.asarray(image).tobytes())


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def origin_of(path: Path) -> str:
    return as_text(composed(os.path.abspath(path)))  # noqa: PTH100 (links are kept as named)


def _view_name(name: str) -> str:
    return as_text(composed(name))[-MAX_NAME:]
