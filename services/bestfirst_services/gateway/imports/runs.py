"""One pass over an import's files, to check them or to load them, on a thread of its own."""

import hashlib
import logging
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any, Literal

import msgpack

from bestfirst.catalog import Catalog
from bestfirst_common.catalog.entries import Entry, Outcome
from bestfirst_common.catalog.workers import Workers
from bestfirst_common.imaging.stored_photo import Detail, StoredPhoto, shrink_for_storing
from bestfirst_common.importing.gathering import gather, with_options
from bestfirst_common.importing.moving import move_photos
from bestfirst_common.importing.report import Gathered
from bestfirst_common.importing.spreadsheet import Spreadsheet
from bestfirst_proto.errors import BestfirstError
from bestfirst_services.gateway.changes import Body
from bestfirst_services.gateway.imports.rows import Leftover, Row, Rows
from bestfirst_services.gateway.imports.staging import Staging

log = logging.getLogger(__name__)

Shrink = Callable[[bytes, Detail, str], StoredPhoto]


class RunOptions(Body):
    dry_run: bool = True
    """Only say what would change. The other fields are the options of `bestfirst add`."""
    sheet: str | None = None
    """The spreadsheet's path, or '' for none. By default it is the import's first."""
    worksheet: str | None = None
    id_column: str | None = None
    photo_column: str | None = None
    encoding: str | None = None
    tag: str | None = None
    detail: Detail | None = None
    merge: bool = False
    replace: bool = False
    overwrite: bool = False


class _StoppedError(Exception):
    pass


class Run(threading.Thread):
    def __init__(
        self, number: int, staging: Staging, catalog: Catalog, options: RunOptions, shrink: Shrink
    ) -> None:
        super().__init__(name="bestfirst-import", daemon=True)
        self.number, self.options = number, options
        self.state: Literal["running", "finished", "stopped"] = "running"
        self.error: str | None = None
        self.rows: list[Row] = []
        self.leftovers: list[Leftover] = []
        self.objects: Counter[str] = Counter()
        """How many have each status."""
        self.done = self.total = self.cleared = self.moved = self.passed_over = 0
        self.stopping = threading.Event()
        self._staging, self._catalog, self._shrink = staging, catalog, shrink
        self._rows = Rows(staging.root, options.dry_run)

    def run(self) -> None:
        try:
            self._add(self._gather())
            self.state = "finished"
            return
        except BestfirstError as error:
            self.error = self._rows.text(error)
        except Exception:
            if not self.stopping.is_set():  # or its files may be gone
                log.exception("An import failed")
                self.error = "The import failed; the gateway's log has the cause."
        self.state = "stopped"

    def _gather(self) -> Gathered:
        asked, sheet = self.options, None
        if asked.sheet:
            columns = asked.id_column, asked.photo_column, asked.encoding, asked.worksheet
            sheet = Spreadsheet(self._staging.root / asked.sheet, *columns)
        gathered = gather([self._staging.start], sheet=sheet, merge=asked.merge)
        tags = [asked.tag] if asked.tag else []
        amend = with_options(
            {}, tags, asked.detail, None, replaces=asked.replace, overwrite=asked.overwrite
        )
        gathered.entries = [self._with_origins(amend(entry)) for entry in gathered.entries]
        self.total, self.passed_over = len(gathered.entries), gathered.passed_over
        if sheet and sheet.path.is_relative_to(self._staging.start):
            self.passed_over -= 1  # it is no photo, but it was used
        self.rows += map(self._rows.of_error, gathered.errors)
        return gathered

    def _with_origins(self, entry: Entry) -> Entry:
        """The same in every import of a folder, so that a changed file finds its view."""
        origin = self._rows.origin
        photos = [replace(one, origin=origin(one.photo)) for one in entry.photos]
        named_after = entry.named_after and origin(entry.named_after)
        return replace(entry, photos=photos, named_after=named_after)

    def _add(self, gathered: Gathered) -> None:
        entries, dry_run = gathered.entries, self.options.dry_run
        editor = replace(self._catalog.editor, workers=Workers(self._call), dry_run=dry_run)
        done: list[Outcome] = []
        for outcome, entry in zip(editor.add_many(entries), entries, strict=True):
            done.append(outcome)
            gathered.note_outcome(outcome)
            self.rows.append(self._rows.of_outcome(entry, outcome))
            self.objects[outcome.status] += 1
            self.cleared += len(outcome.cleared)
            self.done += 1
            if self.stopping.is_set():
                raise _StoppedError
        if moves := list(move_photos(self._catalog, gathered, done, dry_run=dry_run)):
            # Moves take back some warnings, so readers must start on the rows again.
            self.rows = [
                *map(self._rows.of_error, gathered.errors),
                *map(self._rows.of_outcome, entries, done, strict=True),
                *map(self._rows.of_move, moves),
            ]
            self.moved = sum(not move.is_last_view for move in moves)
            self.number += 1
        self.leftovers = self._rows.leftovers(gathered)
        if problem := gathered.sheet_problem():
            self.error = self._rows.text(problem)

    def _call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        if self.stopping.is_set():
            raise _StoppedError
        return (self._shrunk if function is shrink_for_storing else function)(*arguments)

    def _shrunk(self, photo: bytes, detail: Detail, path: str) -> StoredPhoto:
        """Kept for the next run, since decoding a large photo takes longer than all the rest."""
        name = hashlib.sha256(ascii((path, detail)).encode()).hexdigest()
        file = Path(self._staging.folder, name)
        with suppress(OSError, ValueError):  # not there, or cut short
            jpeg, size, focal = msgpack.unpackb(file.read_bytes(), use_list=False)
            return StoredPhoto(jpeg, size, focal)
        stored = self._shrink(photo, detail, path)
        with suppress(OSError):
            file.write_bytes(msgpack.packb(astuple(stored)))
        return stored
