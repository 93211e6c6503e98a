"""Joining a spreadsheet's rows to photos."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

from bestfirst_common.catalog.entries import Entry
from bestfirst_common.catalog.merging import origin_of
from bestfirst_common.importing.folders import Group, PhotoFile, stem_of
from bestfirst_common.importing.report import Gathered, Notice
from bestfirst_common.importing.spreadsheet import Row, Spreadsheet, Table
from bestfirst_proto.errors import RequestError
from bestfirst_proto.options import composed

# After an id, these name a view of it. Other words may name another object, as in "Blue Velvet".
VIEW_WORDS = frozenset(
    {"front", "back", "rear", "left", "right", "side", "top", "bottom", "base", "underside"}
    | {"inside", "outside", "detail", "view", "recto", "verso", "obverse", "reverse"}
)
_FIRST_OF_A_SERIES = re.compile(r"[\W_]+(0*1|a)\W*", re.IGNORECASE)

_Parts = tuple[str, ...]


@dataclass
class Joiner:
    """Gives each id its photos: those that its rows name, or else those named after it."""

    sheet: Spreadsheet
    table: Table
    gathered: Gathered
    merge: bool

    def __post_init__(self) -> None:
        self._rows: dict[str, list[Row]] = defaultdict(list)
        self._spellings: dict[str, set[str]] = defaultdict(set)
        for row in self.table.rows:
            self._rows[row.id].append(row)
            self._spellings[row.id.casefold()].add(row.id)
        self._groups: dict[str, Group] = {}
        self._endings: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        """For each id, how the photos' names spell it, and what follows each spelling."""
        self._series: set[tuple[str, str]] = set()
        """The ids, with their spellings, that some name follows with 1 or a."""
        self._in_doubt: list[PhotoFile] = []

    def join(self, layout: dict[str, Group], deeper: list[PhotoFile]) -> list[PhotoFile]:
        """Add the entries to `gathered`, and return the photos that still lie too deep."""
        files = [file for group in layout.values() for file in group.files] + deeper
        named = self._take_named(files)
        for group in layout.values():
            group.files = [file for file in group.files if file not in named]
            if group.files and (id := self._id_of(group)):
                self._endings[id][group.id].add("")
        rowless, has_object_folders = [], False
        for group in layout.values():
            id = self._id_of(group)
            if id and self._is_in_doubt(id, group.id, ""):
                self._in_doubt += group.files
            elif id and id not in self._groups and group.files:
                self._groups[id] = replace(group, id=id)
                has_object_folders |= bool(group.folders)
            elif id in self._groups and not self._groups[id].places:
                self._groups[id].folders = group.folders
                rowless.append(group)
            else:
                rowless.append(group)
        loose = [f for g in rowless if not (g.folders and has_object_folders) for f in g.files]
        deeper = [file for file in deeper if file not in named]
        taken = self._take_by_prefix(loose if has_object_folders else loose + deeper)
        self._add_rows()
        self.gathered.note(Notice.PHOTOS_IN_DOUBT, [file.path for file in self._in_doubt])
        in_doubt = set(self._in_doubt)
        deeper = [file for file in deeper if file not in in_doubt]
        for group in rowless:
            group.files = [file for file in group.files if file not in in_doubt]
        left = [file for group in rowless for file in group.files if file not in taken]
        if taken or self.table.names_photos:
            # Under an id of their own, they would duplicate their object once its row is written.
            left += [file for file in deeper if file not in taken]
            self.gathered.note(Notice.PHOTOS_LEFT_OUT, [file.path for file in left])
            return []
        self.gathered.note(Notice.PHOTOS_WITHOUT_ROWS, [file.path for file in left])
        for group in rowless:
            if group.files:
                self.gathered.add(group, merge=self.merge)
        return deeper

    def _take_named(self, files: list[PhotoFile]) -> set[PhotoFile]:
        names = PhotoNames(files if self.table.names_photos else [], self.sheet.path)
        for row in (row for row in self.table.rows if row.photos):
            group = self._groups.setdefault(row.id, Group(row.id))
            try:
                found = names.find(row.photos, row.id, row.line)
            except RequestError as error:
                self.gathered.errors.append(error)
                continue
            group.files.extend(file for file in found.values() if file)
            missing = [f"{name} (line {row.line})" for name, file in found.items() if not file]
            self.gathered.note(Notice.PHOTOS_NOT_FOUND, missing)
        return {file for group in self._groups.values() for file in group.files}

    def _take_by_prefix(self, files: list[PhotoFile]) -> set[PhotoFile]:
        """`1987.12_front.jpg` goes to the longest id that its name has before a _ or a space."""
        taken: dict[tuple[str, str], PhotoFile] = {}
        named_ids = {row.id for row in self.table.rows if row.photos}
        rivals, found = set(), []
        for file in files:
            stem = stem_of(file)
            cuts = [len(stem), *(cut.start() for cut in reversed([*re.finditer("[_ ]", stem)]))]
            cut, id = next(((at, id) for at in cuts if (id := self._id_like(stem[:at]))), (0, None))
            if id and id not in named_ids:
                self._endings[id][stem[:cut]].add(stem[cut:])
                if _FIRST_OF_A_SERIES.fullmatch(stem[cut:]):
                    self._series.add((id, stem[:cut]))
                found.append((file, id, stem, cut))
        for file, id, stem, cut in found:
            if self._is_in_doubt(id, stem[:cut], stem[cut:]):
                self._in_doubt.append(file)
                continue
            group = self._groups.setdefault(id, Group(id))
            group.files.append(file)
            if (first := taken.setdefault((id, stem), file)) != file:
                group.places = [first.path, file.path]
                rivals.add(file)
        return {*taken.values(), *rivals}

    def _is_in_doubt(self, id: str, spelling: str, ending: str) -> bool:
        """Whether a name that starts with the id could well be that of another object."""
        if self.merge:
            return False
        if spelling != id and len(self._endings[id]) > 1:  # Vase.jpg beside vase.jpg
            return True
        words = set(re.findall(r"[^\W\d_]{2,}", ending.casefold()))
        if not ending or (words and words <= VIEW_WORDS):
            return False
        endings = self._endings[id][spelling]
        if re.search(r"\d", id) and " " not in id:  # an inventory number, not a title
            return bool(words) and ("" in endings or not ending.startswith("_"))
        # "Rocky 2" is a view only in a series that starts with "Rocky 1".
        return bool(words) or (id, spelling) not in self._series

    def _id_of(self, group: Group) -> str | None:
        """The row's id that a folder or a loose photo is named after. An export's is exact."""
        id = self._id_like(group.id)
        return None if group.manifest and id != group.id else id

    def _id_like(self, name: str) -> str | None:
        spellings = self._spellings.get(name.casefold(), set())
        if name in spellings:
            return name
        return next(iter(spellings)) if len(spellings) == 1 else None

    def _add_rows(self) -> None:
        for id, rows in self._rows.items():
            group = self._groups.get(id, Group(id))
            try:
                self.gathered.entries.append(self._described(group.entry(merge=self.merge), rows))
            except RequestError as error:
                self.gathered.errors.append(error)

    def _described(self, entry: Entry, rows: list[Row]) -> Entry:
        fields: dict[str, object] = {}
        for key in rows[0].fields:
            lines = {row.fields[key]: row.line for row in rows if row.fields[key]}
            if len(lines) > 1 and not self.merge:
                first, second, *_ = lines.values()
                raise RequestError(
                    f"Lines {first} and {second} of {self.sheet.path} give {rows[0].id} different "
                    f"values for {key}: correct one, or pass --merge to keep both."
                )
            if_empty = (entry.metadata or {}).get(key)
            fields[key] = list(lines) if len(lines) > 1 else next(iter(lines), if_empty)
        if rows[0].tags is None:
            return replace(entry, fields=fields)
        tags = [tag for row in rows for tag in re.split("[,;|\n]", row.tags or "") if tag.strip()]
        return replace(entry, fields=fields, tags=tags)


class PhotoNames:
    """A cell may give any tail of a path, in any letter case, with or without the extension."""

    def __init__(self, files: list[PhotoFile], sheet: Path) -> None:
        self._sheet = sheet
        self._by_origin = {origin_of(file.path): file for file in files}
        self._by_parts: dict[_Parts, list[PhotoFile]] = defaultdict(list)
        self._by_tail: dict[_Parts, list[PhotoFile]] = defaultdict(list)
        for origin, file in self._by_origin.items():
            self._by_parts[_folded(file.parts)].append(file)
            folders = Path(origin).parts[:-1]
            for name in {file.parts[-1], stem_of(file)}:
                whole = _folded((*folders, name))
                for start in range(1, len(whole)):
                    self._by_tail[whole[start:]].append(file)

    def find(self, cell: str, id: str, line: int) -> dict[str, PhotoFile | None]:
        """The file for each name in the cell, or None where there is no such file."""
        for separators in ("\n", "[\n;|]", "[\n;|,]"):
            names = [name.strip() for name in re.split(separators, cell) if name.strip()]
            found = {name: self._find_one(name, id, line) for name in names}
            if all(found.values()):
                break
        return found

    def _find_one(self, name: str, id: str, line: int) -> PhotoFile | None:
        path = PureWindowsPath(name)  # which takes both kinds of slash
        if file := self._by_origin.get(origin_of(self._sheet.parent / path.as_posix())):
            return file
        parts = _folded(path.parts)
        if path.anchor:  # a path on the machine where the sheet was made
            choices = [self._by_parts.get(parts[start:]) for start in range(len(parts))]
        else:
            in_own_folder = self._by_tail.get(_folded((id,)) + parts)
            choices = [in_own_folder, self._by_parts.get(parts), self._by_tail.get(parts)]
        files = next(filter(None, choices), [])
        if len(files) > 1 and len(exact := [f for f in files if f.parts[-1] == path.name]) == 1:
            return exact[0]
        if len(files) > 1:
            raise RequestError(
                f"{name} on line {line} of {self._sheet} could be {files[0].path} or "
                f"{files[1].path}: write its folder and extension too."
            )
        return files[0] if files else None


def _folded(parts: _Parts) -> _Parts:
    return tuple(composed(part).casefold().replace("\xa0", " ") for part in parts)
