"""The entries that some paths and a spreadsheet amount to, and all that did not fit."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

from bestfirst_common.catalog.entries import Entry
from bestfirst_common.importing.folders import Group
from bestfirst_proto.errors import BestfirstError, RequestError


class Notice(Enum):
    """What was left aside, and what to do about it."""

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


@dataclass
class Gathered:
    entries: list[Entry] = field(default_factory=list)
    notices: dict[Notice, list[str]] = field(default_factory=dict)
    errors: list[BestfirstError] = field(default_factory=list)
    passed_over: int = 0
    """How many files were not photos."""
    sheet: Path | None = None
    row_ids: set[str] = field(default_factory=set)

    def add(self, group: Group, *, merge: bool) -> None:
        try:
            self.entries.append(group.entry(merge=merge))
        except RequestError as error:
            self.errors.append(error)

    def note(self, notice: Notice, items: Iterable[object]) -> None:
        for item in items:
            self.notices.setdefault(notice, []).append(str(item))
