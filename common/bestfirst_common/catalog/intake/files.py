"""Finding the photos under some paths."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bestfirst_common.catalog.arrivals import origin_of
from bestfirst_common.catalog.location import FILE_NAME
from bestfirst_common.catalog.manifest import MANIFEST_FILE, METADATA_FILE
from bestfirst_common.vision.photo_file import open_image, reading_photo
from bestfirst_proto.errors import BestfirstError, PhotoError

# A file with one of these is reported if it is damaged. Any other is judged by its content.
PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".gif", ".bmp", ".jp2"}
    | {".webp", ".avif", ".heic", ".heif", ".hif"}
)
# Pillow takes many of these for TIFF files, and gives their tiny previews.
RAW_SUFFIXES = frozenset({".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".pef", ".raf", ".rw2"})
_CLUTTER = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"})


@dataclass(frozen=True)
class PhotoFile:
    root: Path
    """The folder that was named, or the folder of a photo that was named."""
    parts: tuple[str, ...]
    """The way from there to the file."""

    @property
    def path(self) -> Path:
        return self.root.joinpath(*self.parts)


@dataclass
class Survey:
    photos: list[PhotoFile] = field(default_factory=list)
    raw: list[Path] = field(default_factory=list)
    passed_over: int = 0
    """Files that are not photos, and hidden files and folders."""
    errors: list[BestfirstError] = field(default_factory=list)


def survey(paths: list[Path]) -> Survey:
    """Every photo at any depth, in a fixed order. A photo that two paths lead to counts once."""
    found = Survey()
    photos: dict[str, PhotoFile] = {}
    for path in paths:
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
            files = [PhotoFile(path, parts) for parts in _walk(path, found, frozenset())]
        else:
            files = [PhotoFile(path.parent, (path.name,))]
        for file in files:
            key = origin_of(file.path)
            if key not in photos or len(file.parts) < len(photos[key].parts):
                photos[key] = file
    found.photos = list(photos.values())
    return found


def _walk(folder: Path, found: Survey, above: frozenset[str]) -> Iterator[tuple[str, ...]]:
    if (real := os.path.realpath(folder)) in above:  # a link that leads back up
        return
    try:
        with reading_photo(str(folder)), os.scandir(folder) as listing:
            items = sorted((item.name, item.is_dir()) for item in listing)
    except PhotoError as error:
        found.errors.append(error)
        return
    for name, is_folder in items:
        path = folder / name
        if name.lower() in (METADATA_FILE, MANIFEST_FILE) or name.startswith(FILE_NAME):
            continue
        if name.startswith(".") or name in _CLUTTER:
            found.passed_over += 1
        elif is_folder:
            yield from ((name, *parts) for parts in _walk(path, found, above | {real}))
        elif path.suffix.lower() in RAW_SUFFIXES:
            found.raw.append(path)
        elif path.suffix.lower() in PHOTO_SUFFIXES or _looks_like_photo(path):
            yield (name,)
        else:
            found.passed_over += 1


def _looks_like_photo(path: Path) -> bool:
    try:
        with reading_photo(str(path)):
            if not path.is_file():
                return False
            with path.open("rb") as file:
                open_image(file)
    except PhotoError:
        return False
    return True
