"""The layout rules: each subfolder is an object, and so is each loose photo."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from bestfirst_common.catalog.arrivals import origin_of
from bestfirst_common.catalog.checks import check_metadata
from bestfirst_common.catalog.entries import Entry, Source
from bestfirst_common.catalog.intake.files import PhotoFile
from bestfirst_common.catalog.manifest import METADATA_FILE, Manifest, read_json, read_manifest
from bestfirst_proto.errors import BestfirstError, RequestError
from bestfirst_proto.spelling import composed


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
        metadata = None
        for path in metadata_files(self.folders):
            if (content := read_json(path)) is not None:
                metadata = (metadata or {}) | check_metadata(content, str(path))
        return Entry(
            self.id,
            self._sources(),
            metadata,
            more_tags=self.manifest.tags if self.manifest else _tags_in(metadata or {}),
            named_after=origin_of(self.places[0]) if self.places and not merge else None,
        )

    def _sources(self) -> list[Source]:
        listed = self.manifest.files if self.manifest else {}
        order = {name: number for number, name in enumerate(listed)}
        sources = []
        for file in sorted(self.files, key=lambda f: order.get(composed(f.parts[-1]), len(order))):
            known = listed.get(composed(file.parts[-1]))
            sources.append(Source(file.path, exported=known.exported() if known else None))
        return sources


def metadata_files(folders: list[Path]) -> list[Path]:
    """In any letter case, as Windows and macOS would find them."""
    pattern = "".join(f"[{letter}{letter.upper()}]" for letter in METADATA_FILE)
    return [path for folder in folders for path in sorted(folder.glob(pattern))]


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
    """The name without its extension. In `1987.12`, the digits are none."""
    stem, _, extension = file.parts[-1].rpartition(".")
    return composed(stem if stem and extension[:1].isalpha() else file.parts[-1])
