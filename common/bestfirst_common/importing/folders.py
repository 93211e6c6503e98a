"""Finding the photos under some paths, and grouping them into objects by their layout."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bestfirst_common.catalog.entries import Entry, Source
from bestfirst_common.catalog.export import (
    MANIFEST_FILE,
    METADATA_FILE,
    RECONSTRUCTION_FOLDER,
    Manifest,
)
from bestfirst_common.catalog.location import FILE_NAME
from bestfirst_common.catalog.merging import origin_of
from bestfirst_common.imaging.decoding import open_image, reading_photo
from bestfirst_common.importing.manifests import (
    check_finished,
    missing_photos,
    read_manifest,
    read_metadata,
)
from bestfirst_proto.errors import BestfirstError, PhotoError, RequestError
from bestfirst_proto.options import composed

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
    """The file's path within `root`."""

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
        for folder in Path(origin_of(path)).parents[:2]:  # it may be part of an export
            check_finished(folder)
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
    check_finished(folder)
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
        if name == RECONSTRUCTION_FOLDER and (MANIFEST_FILE, False) in items:
            continue
        if is_clutter(name):
            found.passed_over += 1
        elif is_folder:
            yield from ((name, *parts) for parts in _walk(path, found, above | {real}))
        elif path.suffix.lower() in RAW_SUFFIXES:
            found.raw.append(path)
        elif path.suffix.lower() in PHOTO_SUFFIXES or _looks_like_photo(path):
            yield (name,)
        else:
            found.passed_over += 1


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name in _CLUTTER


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


@dataclass
class Group:
    """The photos that go under one id."""

    id: str
    files: list[PhotoFile] = field(default_factory=list)
    places: list[Path] = field(default_factory=list)
    """The files or folders whose names gave the id. Empty if somebody chose it."""
    folders: list[Path] = field(default_factory=list)
    """Where to look for its metadata."""
    manifest: Manifest | None = None

    def entry(self, *, merge: bool) -> Entry:
        if len(self.places) > 1 and not merge:
            raise RequestError(
                f"{self.places[0]} and {self.places[1]} would both get the id {self.id}: "
                "rename one, or pass --merge if they show one object."
            )
        metadata = read_metadata(self.folders)
        return Entry(
            self.id,
            self._sources(),
            metadata,
            more_tags=self.manifest.tags if self.manifest else _tags_in(metadata or {}),
            named_after=origin_of(self.places[0]) if self.places and not merge else None,
            is_import=True,
            exported_history=self.manifest.imports if self.manifest else None,
        )

    def _sources(self) -> list[Source]:
        listed = self.manifest.files if self.manifest else {}
        order = {name: number for number, name in enumerate(listed)}
        sources = []
        for file in sorted(self.files, key=lambda f: order.get(composed(f.parts[-1]), len(order))):
            known = listed.get(composed(file.parts[-1]))
            sources.append(Source(file.path, exported=known.exported() if known else None))
        return sources


def _tags_in(metadata: dict[str, object]) -> list[str]:
    tags = metadata.get("tags")
    return [tag for tag in tags if isinstance(tag, str)] if isinstance(tags, list) else []


def group_by_layout(
    files: list[PhotoFile], errors: list[BestfirstError]
) -> tuple[dict[str, Group], list[PhotoFile]]:
    """The groups by id, and the photos that lie too deep to belong to one."""
    by_folder = defaultdict(list)
    for file in files:
        by_folder[file.root, file.parts[:-1]].append(file)
    groups: dict[str, Group] = {}
    deeper = []

    def join(id: str, members: list[PhotoFile], place: Path) -> Group:
        group = groups.setdefault(composed(id), Group(composed(id)))
        group.files.extend(members)
        group.places.append(place)
        return group

    for (root, parts), members in by_folder.items():
        folder = root.joinpath(*parts)
        try:
            manifest = read_manifest(folder)
        except RequestError as error:
            errors.append(error)
            continue
        if manifest and (missing := missing_photos(folder, manifest)):
            errors.append(
                RequestError(f"{folder} lacks {', '.join(missing)} of its export: copy it again.")
            )
        if manifest or len(parts) == 1:
            group = join(manifest.id if manifest else parts[0], members, folder)
            group.folders.append(folder)
            group.manifest = manifest
        elif parts:
            deeper.extend(members)
        else:
            for file in members:
                join(stem_of(file), [file], file.path)
    return groups, deeper


def stem_of(file: PhotoFile) -> str:
    """The name without its extension. The digits in `1987.12` are not an extension."""
    stem, _, extension = file.parts[-1].rpartition(".")
    return composed(stem if stem and extension[:1].isalpha() else file.parts[-1])
