"""Finding the file that a spreadsheet's cell names."""

import re
from collections import defaultdict
from pathlib import Path, PureWindowsPath

from bestfirst_common.catalog.arrivals import origin_of
from bestfirst_common.catalog.intake.files import PhotoFile
from bestfirst_common.catalog.intake.groups import stem_of
from bestfirst_proto.errors import RequestError
from bestfirst_proto.spelling import composed

_Parts = tuple[str, ...]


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
