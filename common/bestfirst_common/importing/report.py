"""The entries that some paths and a spreadsheet amount to, and all that did not fit."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

from bestfirst_common.catalog.entries import Entry, Outcome
from bestfirst_common.importing.folders import Group
from bestfirst_proto.errors import BestfirstError, RequestError

_DID = ("added", "replaced", "cleared", "updated")
_WOULD = ("would add", "would replace", "would clear", "would update")


class Notice(Enum):
    """What was left aside or may surprise, and what to do about it."""

    DEEPER_PHOTOS = "Photos in deeper folders were not added", "Add those folders themselves."
    RAW_FILES = "Camera raw files were not added", "Export them as JPEG."
    UNUSED_METADATA = "Metadata beside loose photos was not used", "Give those photos an --id."
    ROWS_WITHOUT_PHOTOS = "Rows without photos were not added", "Check that ids kept their zeros."
    PHOTOS_WITHOUT_ROWS = "Photos without rows got no metadata", "Write their rows, and add again."
    PHOTOS_LEFT_OUT = "Photos without rows were not added", "Write their rows, or rename them."
    PHOTOS_IN_DOUBT = (
        "Photos that may be of another object than their name suggests were not added",
        "Write their rows, name them in a photo column, or pass --merge.",
    )
    PHOTOS_NOT_FOUND = "Photos that rows name were not found", "Check the names and the folder."
    LINES_WITHOUT_ID = "Lines with no id were not used", "Fill in their ids."
    UNNAMED_COLUMNS = "Columns with no name were not used", "Give them headings."
    EDITS_KEPT = (
        "Edits that differ from the files were kept",
        "To take the files' values, pass --overwrite.",
    )
    REMOVED_PHOTOS = (
        "Photos that had been removed were not added",
        "To bring them back, pass --overwrite.",
    )
    RESTORED_OBJECTS = (
        "Objects that had been removed come back",
        "To keep one out, delete its photos' files too.",
    )


@dataclass
class Gathered:
    entries: list[Entry] = field(default_factory=list)
    notices: dict[Notice, list[str]] = field(default_factory=dict)
    errors: list[BestfirstError] = field(default_factory=list)
    passed_over: int = 0
    """How many files were not photos."""
    sheet: Path | None = None
    row_ids: set[str] = field(default_factory=set)
    rows_matched: int = 0
    """How many of those ids had photos, here or in the catalog, by the outcomes so far."""

    def add(self, group: Group, *, merge: bool) -> None:
        try:
            self.entries.append(group.entry(merge=merge))
        except RequestError as error:
            self.errors.append(error)

    def note(self, notice: Notice, items: Iterable[object]) -> None:
        for item in items:
            self.notices.setdefault(notice, []).append(str(item))

    def note_outcome(self, outcome: Outcome) -> None:
        id = outcome.id
        self.note(Notice.EDITS_KEPT, (f"{name} of {id}" for name in outcome.kept))
        self.note(Notice.REMOVED_PHOTOS, (f"{name} of {id}" for name in outcome.left_out.values()))
        self.note(Notice.RESTORED_OBJECTS, [id] * outcome.restored)
        if outcome.id in self.row_ids and outcome.status == "no_photos":
            self.note(Notice.ROWS_WITHOUT_PHOTOS, [outcome.id])
        elif outcome.id in self.row_ids:
            self.rows_matched += 1

    def sheet_problem(self) -> str | None:
        """Once all outcomes are noted: why the spreadsheet was of no use, if nothing else says."""
        if self.sheet and not self.row_ids:
            return f"{self.sheet} has no row with an id: check that it was saved."
        if not self.sheet or self.rows_matched or self.errors:
            return None
        ids = "1 id" if len(self.row_ids) == 1 else f"{len(self.row_ids):,} ids"
        return (
            f"Nothing matches the {ids} in {self.sheet}, among the photos or in the catalog: "
            "check the ids, their column, the photos' folder and --catalog."
        )


def describe_changes(outcome: Outcome, *, dry_run: bool) -> str:
    """Such as "added front.jpg, left.jpg; cleared room"."""
    *verbs, update = _WOULD if dry_run else _DID
    lists = zip(verbs, (outcome.added, outcome.replaced, outcome.cleared), strict=True)
    parts = [f"{verb} {', '.join(names)}" for verb, names in lists if names]
    return "; ".join(parts) or f"{update} its details"
