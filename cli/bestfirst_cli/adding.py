"""Running `bestfirst add`: its progress bar, and its report of what became of each object."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory

from bestfirst_cli.opening import Editable, open_catalog
from bestfirst_cli.terminal import complain, counted, printable, progress_bar
from bestfirst_common.catalog.entries import Entry, Outcome
from bestfirst_common.catalog.location import MissingCatalogError
from bestfirst_common.importing.moving import Move, move_photos
from bestfirst_common.importing.report import Gathered, describe_changes

NAMES_SHOWN = 20  # of each notice; --json gives them all


def add_gathered(
    gathered: Gathered,
    location: str,
    key: str | None,
    *,
    dry_run: bool,
    dask: str | None,
    as_json: bool,
) -> bool:
    """Add and report. False if anything failed."""
    report = AddReport(gathered, dry_run=dry_run, as_json=as_json)
    entries = gathered.entries
    progress = progress_bar("Adding", sum(map(_weight, entries)))
    with _target(location, key, entries, dry_run, dask) as catalog, progress as advance:
        outcomes = catalog.add_many(entries, dry_run=dry_run, dask=dask)
        done = []
        try:
            for outcome, entry in zip(outcomes, entries, strict=True):
                report.show(outcome)
                done.append(outcome)
                advance(_weight(entry))
            for move in move_photos(catalog, gathered, done, dry_run=dry_run):
                report.show_move(move)
        except KeyboardInterrupt:
            report.interrupted()
            raise
        finally:
            report.warn(done)
    return report.finish()


@contextmanager
def _target(
    location: str, key: str | None, entries: list[Entry], dry_run: bool, dask: str | None
) -> Iterator[Editable]:
    """The catalog, or an empty stand-in if there is none and nothing would be put in it."""
    with ExitStack() as stack:
        try:
            catalog = stack.enter_context(open_catalog(location, key))
        except MissingCatalogError:
            folder = stack.enter_context(TemporaryDirectory())
            catalog = stack.enter_context(open_catalog(folder, None, create=True))
            trial = catalog.add_many(entries, dry_run=True, dask=dask)
            if not dry_run and any(outcome.status == "added" for outcome in trial):
                catalog = stack.enter_context(open_catalog(location, key, create=True))
            del trial  # stops its threads
        yield catalog


def _weight(entry: Entry) -> int:
    return max(1, len(entry.photos))


class AddReport:
    def __init__(self, gathered: Gathered, *, dry_run: bool, as_json: bool) -> None:
        self._gathered = gathered
        self._dry_run = dry_run
        self._as_json = as_json
        self._objects: Counter[str] = Counter()
        self._photos = Counter(added=0, replaced=0, skipped=0)
        self._moved: list[dict[str, str]] = []
        self._warnings = self._cleared = 0
        self._errors = len(gathered.errors)
        for error in gathered.errors:
            complain(str(error))

    def show(self, outcome: Outcome) -> None:
        self._objects[outcome.status] += 1
        self._photos.update({kind: len(getattr(outcome, kind)) for kind in self._photos})
        self._cleared += len(outcome.cleared)
        self._errors += len(outcome.errors)
        for error in outcome.errors:
            complain(str(error))
        self._gathered.note_outcome(outcome)
        if self._as_json:
            line = vars(outcome) | {"errors": list(map(str, outcome.errors))}
            line["left_out"] = [*outcome.left_out.values()]
            del line["photos"]
            print(json.dumps(line), flush=True)
        elif outcome.status == "updated" or (self._dry_run and outcome.status == "added"):
            changes = describe_changes(outcome, dry_run=self._dry_run)
            print(printable(f"{outcome.id}: {changes}"), flush=True)

    def show_move(self, move: Move) -> None:
        told = move.describe(dry_run=self._dry_run)
        if move.is_last_view:
            self._errors += 1
            complain(told)
            return
        self._moved.append({"view": move.photo.view, "from": move.photo.id, "to": move.to})
        if not self._as_json:
            print(printable(f"{move.photo.id}: {told}"), flush=True)

    def warn(self, outcomes: list[Outcome]) -> None:
        """Only at the end, since a photo that has moved is no duplicate."""
        for warning in (warning for outcome in outcomes for warning in outcome.warnings):
            self._warnings += 1
            complain(f"Warning: {warning}")

    def interrupted(self) -> None:
        done = counted(self._objects.total(), "object")
        complain(f"Stopped after {done}. Run the same command again to carry on.")

    def finish(self) -> bool:
        """Print the summary. False if anything failed, or if there was nothing to add."""
        for notice, items in self._gathered.notices.items():
            more = f", and {len(items) - NAMES_SHOWN:,} more (see --json)" * (
                len(items) > NAMES_SHOWN
            )
            what, remedy = notice.value
            complain(f"{what} ({len(items):,}): {', '.join(items[:NAMES_SHOWN])}{more}. {remedy}")
        has_objects = any(self._objects[status] for status in ("added", "updated", "unchanged"))
        if self._as_json:
            print(json.dumps({"summary": self._totals()}))
        elif has_objects:
            print(self._summary())
        if problem := self._gathered.sheet_problem():
            complain(problem)
        elif not has_objects and not self._errors:
            others = counted(self._gathered.passed_over, "other file")
            complain(f"Found no photo to add ({others} passed over): check the path.")
        return has_objects and not self._errors

    def _totals(self) -> dict[str, object]:
        statuses = ("added", "updated", "unchanged", "no_photos", "failed")
        return {
            "dry_run": self._dry_run,
            "objects": {status: self._objects[status] for status in statuses},
            "photos": self._photos,
            "moved": self._moved,
            "cleared": self._cleared,
            "passed_over": self._gathered.passed_over,
            "warnings": self._warnings,
            "errors": self._errors,
            **{notice.name.lower(): items for notice, items in self._gathered.notices.items()},
        }

    def _summary(self) -> str:
        objects = [f"{self._objects[s]:,} {s}" for s in ("added", "updated", "unchanged")]
        photos = [f"{count:,} {kind}" for kind, count in self._photos.items()]
        lines = [f"Objects: {', '.join(objects)}.", f"Photos: {', '.join(photos)}."]
        if self._moved:
            lines.append(f"Photos moved to another object: {len(self._moved):,}.")
        if self._cleared:
            lines.append(f"Empty cells or nulls cleared {counted(self._cleared, 'value')}.")
        if self._gathered.passed_over:
            lines.append(f"Passed over {counted(self._gathered.passed_over, 'other file')}.")
        for count, noun in ((self._warnings, "warning"), (self._errors, "error")):
            if count:
                lines.append(f"{counted(count, noun)} above.")
        return " ".join(["Dry run, nothing was changed."] * self._dry_run + lines)
