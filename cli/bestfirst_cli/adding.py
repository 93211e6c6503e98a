"""Running `bestfirst add`, with its progress bar."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from tempfile import TemporaryDirectory

from bestfirst_cli.add_report import AddReport
from bestfirst_cli.catalogs import Editable, open_catalog
from bestfirst_common.catalog.checks import check_metadata, check_tags, parse_json
from bestfirst_common.catalog.database import MissingCatalogError
from bestfirst_common.catalog.entries import Entry
from bestfirst_common.catalog.intake.report import Gathered
from bestfirst_common.vision.view_features import Detail


def with_options(
    meta: str | None, tags: list[str], detail: Detail | None, focal: float | None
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
    )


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
        try:
            for outcome, entry in zip(outcomes, entries, strict=True):
                report.show(outcome)
                advance(_weight(entry))
        except KeyboardInterrupt:
            report.interrupted()
            raise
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
