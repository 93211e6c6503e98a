"""Running `bestfirst add`: its progress bar, and its report of what became of each object."""

import json
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from tempfile import TemporaryDirectory

from bestfirst_cli.opening import Editable, open_catalog
from bestfirst_cli.terminal import complain, counted, printable
from bestfirst_common.catalog.checks import check_metadata, check_tags, parse_json
from bestfirst_common.catalog.entries import Entry, Outcome
from bestfirst_common.catalog.location import MissingCatalogError
from bestfirst_common.imaging.stored_photo import Detail
from bestfirst_common.importing.moving import Move, move_photos
from bestfirst_common.importing.report import Gathered, Notice

NAMES_SHOWN = 20  # of each notice; --json gives them all
_DID = ("added", "replaced", "cleared", "updated")
_WOULD = ("would add", "would replace", "would clear", "would update")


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
    with _target(location, key, entries, dry_run, dask) as catalog, _progress(entries) as advance:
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


def with_options(
    meta: str | None, tags: list[str], detail: Detail | None, focal: float | None, replaces: bool
) -> Callable[[Entry], Entry]:
    """A function that applies the options for all objects to one entry."""
    fields = {} if meta is None else check_metadata(parse_json(meta, "--meta"), "--meta")
    more_tags = check_tags(tags)
    return lambda entry: replace(
        entry,
        fields={**entry.fields, **fields},
        more_tags=(*entry.more_tags, *more_tags),
        detail=detail,
        focal_35mm=focal,
        replace=replaces,
    )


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


@contextmanager
def _progress(entries: list[Entry]) -> Iterator[Callable[[int], None]]:
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    console = Console(stderr=True, soft_wrap=True)
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task("Adding", total=sum(map(_weight, entries)))
        yield lambda count: bar.advance(task, count)


class AddReport:
    def __init__(self, gathered: Gathered, *, dry_run: bool, as_json: bool) -> None:
        self._gathered = gathered
        self._dry_run = dry_run
        self._as_json = as_json
        self._objects: Counter[str] = Counter()
        self._photos = Counter(added=0, replaced=0, skipped=0)
        self._moved: list[dict[str, str]] = []
        self._warnings = self._cleared = self._rows_matched = 0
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
        if outcome.id in self._gathered.row_ids and outcome.status != "no_photos":
            self._rows_matched += 1
        elif outcome.id in self._gathered.row_ids:
            self._gathered.note(Notice.ROWS_WITHOUT_PHOTOS, [outcome.id])
        if self._as_json:
            line = vars(outcome) | {"errors": list(map(str, outcome.errors))}
            del line["photos"]
            print(json.dumps(line), flush=True)
        elif outcome.status == "updated" or (self._dry_run and outcome.status == "added"):
            print(printable(self._change(outcome)), flush=True)

    def show_move(self, move: Move) -> None:
        old, name = move.photo.id, move.photo.view
        if move.is_last_view:
            self._errors += 1
            complain(
                f"{name} now belongs to {move.to}, but is also the only view of {old}: "
                f"remove {old}, or give it another photo and add again."
            )
            return
        self._moved.append({"view": name, "from": old, "to": move.to})
        if not self._as_json:
            verb = "would move" if self._dry_run else "moved"
            print(printable(f"{old}: {verb} {name} to {move.to}"), flush=True)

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
        if self._gathered.sheet and not self._gathered.row_ids:
            complain(f"{self._gathered.sheet} has no row with an id: check that it was saved.")
        elif self._gathered.sheet and not self._rows_matched and not self._gathered.errors:
            ids = counted(len(self._gathered.row_ids), "id")
            complain(
                f"Nothing matches the {ids} in {self._gathered.sheet}, among the photos or in the "
                "catalog: check the ids, their column, the photos' folder and --catalog."
            )
        elif not has_objects and not self._errors:
            others = counted(self._gathered.passed_over, "other file")
            complain(f"Found no photo to add ({others} passed over): check the path.")
        return has_objects and not self._errors

    def _change(self, outcome: Outcome) -> str:
        add, replace, clear, update = _WOULD if self._dry_run else _DID
        views = ((add, outcome.added), (replace, outcome.replaced))
        parts = [f"{verb} {', '.join(names)}" for verb, names in views if names]
        parts += [f"{clear} {', '.join(outcome.cleared)}"] * bool(outcome.cleared)
        return f"{outcome.id}: {'; '.join(parts) or f'{update} its details'}"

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
