"""What an import tells the page about each object, with the paths that the curator knows."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from bestfirst_common.catalog.checks import as_text
from bestfirst_common.catalog.entries import Entry, Outcome
from bestfirst_common.catalog.merging import origin_of
from bestfirst_common.importing.moving import Move
from bestfirst_common.importing.report import Gathered, describe_changes
from bestfirst_proto.options import composed
from bestfirst_proto.scope import TITLE

ORIGIN = "/uploaded/"
"""Where the catalog is told that the files are."""
MOST_LEFTOVERS = 1000  # of each kind


@dataclass(frozen=True)
class Note:
    kind: Literal["error", "warning", "left"]
    text: str
    path: str | None = None
    """The uploaded file that it is about."""


@dataclass(frozen=True)
class Row:
    id: str
    status: str
    title: str | None = None
    path: str | None = None
    """An uploaded photo of the object."""
    changes: str = ""
    notes: list[Note] = field(default_factory=list)


@dataclass(frozen=True)
class Leftover:
    what: str
    remedy: str
    count: int
    items: list[Note]


class Rows:
    def __init__(self, root: Path, dry_run: bool) -> None:
        self._root, self._root_origin = f"{root}/", f"{origin_of(root)}/"
        self._dry_run = dry_run

    def origin(self, path: object) -> str:
        return ORIGIN + origin_of(Path(str(path))).removeprefix(self._root_origin)

    def text(self, message: object) -> str:
        text = str(message).replace(self._root, "").replace(self._root[:-1], "the upload")
        return as_text(text.replace(ORIGIN, ""))

    def of_outcome(self, entry: Entry, outcome: Outcome) -> Row:
        paths = [str(one.photo).removeprefix(self._root) for one in entry.photos]
        notes = [self._note("error", error, paths) for error in outcome.errors]
        notes += [self._note("warning", warning, paths) for warning in outcome.warnings]
        title = {**(entry.metadata or {}), **entry.fields}.get(TITLE)
        first_new = " ".join([*outcome.added, *outcome.replaced][:1])
        is_changed = outcome.status in ("added", "updated")
        return Row(
            as_text(outcome.id),
            outcome.status,
            None if title is None else str(title),
            _subject(first_new, paths) or next(iter(paths), None),
            describe_changes(outcome, dry_run=self._dry_run) if is_changed else "",
            notes,
        )

    def of_error(self, error: Exception) -> Row:
        return Row("", "failed", notes=[Note("error", self.text(error))])

    def of_move(self, move: Move) -> Row:
        told = move.describe(dry_run=self._dry_run)
        if move.is_last_view:
            return Row(move.photo.id, "failed", notes=[Note("error", told)])
        return Row(move.photo.id, "updated", changes=told)

    def leftovers(self, gathered: Gathered) -> list[Leftover]:
        return [
            Leftover(*notice.value, len(items), [*map(self._left, items[:MOST_LEFTOVERS])])
            for notice, items in gathered.notices.items()
        ]

    def _note(self, kind: Literal["error", "warning"], told: object, paths: list[str]) -> Note:
        return Note(kind, text := self.text(told), _subject(text, paths))

    def _left(self, item: str) -> Note:
        path = item.removeprefix(self._root) if item.startswith(self._root) else None
        return Note("left", self.text(item), path)


def _subject(text: str, paths: list[str]) -> str | None:
    """The file that a sentence names first."""
    text = composed(text)
    places = {path: text.find(composed(path.rpartition("/")[2])) for path in paths}
    named = [(place, -len(path), path) for path, place in places.items() if place >= 0]
    return min(named)[2] if named else None
