"""Showing updates: as JSON, as plain lines, or changing in place in a terminal."""

import json
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from bestfirst_cli.terminal import printable
from bestfirst_proto.updates import Update

OUT_OF_BUDGET = "The budget ended the search early, so there may be more; raise --max-bytes."
_BAR_CELLS = 30
_OPEN_SHOWN = 4
_COLOURS = {"searching": "cyan", "match": "green", "ambiguous": "yellow", "failed": "red"}

Show = Callable[[str, Update], None]
"""Takes a label for the query, and its newest update."""


def print_json(update: Update, **extra: object) -> None:
    print(json.dumps({**extra, **update.to_dict()}), flush=True)


def outcome(update: Update) -> str:
    ties = ", ".join(update.ties)
    if update.verdict == "match":
        return (
            f"match {update.object}"
            + f" (ties: {ties})" * bool(ties)
            + ", mirrored" * update.mirrored
        )
    if update.verdict == "ambiguous":
        return f"ambiguous, one of {ties}"
    if update.verdict == "no_match":
        return "no_match, not in the catalog"
    return f"{update.verdict}: {update.error}" if update.error else update.verdict


def headline(label: str, update: Update) -> str:
    cost = f"{update.features_sent} features, {update.bytes_sent:,} B, {update.elapsed_ms:.0f} ms"
    return printable(f"{label}: {outcome(update)}  [{cost}]")


def details(update: Update) -> list[str]:
    """The lines that follow a ranking."""
    lines = [f"{name}: {value}" for name, value in update.metadata.items()]
    lines += [f"shape: {update.shape}"] * (update.shape != "unknown")
    lines += [_pose_line(update)] if update.camera_from_object else []
    counts = Counter(one.object for one in update.objects if one.object not in update.ties)
    for name, count in counts.items():
        if name != update.object:
            lines.append(f"also in view: {name}" + f" ({count} copies)" * (count > 1))
        elif count > 1:
            lines.append(f"copies in view: {count}")
    lines += [f"found: {one.object}" for one in update.found if not counts]
    lines += [OUT_OF_BUDGET] * update.out_of_budget
    return [printable(line) for line in lines]


def _pose_line(update: Update) -> str:
    place = ", ".join(f"{row[3]:.3f}" for row in (update.camera_from_object or [])[:3])
    return f"pose: at {place} {update.unit}s, reprojection error {update.reprojection_error} px"


@contextmanager
def showing(*, with_progress: bool, silent: bool) -> Iterator[Show]:
    """In a terminal rankings change in place. Elsewhere, `with_progress` prints each one."""
    if sys.stdout.isatty() and not silent:
        yield from _live_rankings()
        return

    def show(label: str, update: Update) -> None:
        if not silent and (update.final or with_progress):
            rows = [f"{row.score:8.1f}  {printable(row.object)}" for row in update.ranking]
            print(headline(label, update), *rows, *details(update), sep="\n  ", flush=True)

    yield show


def _live_rankings() -> Iterator[Show]:
    """Rankings that change in place while their queries are open, and stay once they end."""
    from rich.console import Group  # rich takes longer to load than a search takes
    from rich.live import Live

    panels: dict[str, Group] = {}

    def show(label: str, update: Update) -> None:
        panels[update.query_id] = panel = _panel(label, update)
        if update.final:
            del panels[update.query_id]
        elif len(panels) > _OPEN_SHOWN:
            del panels[next(iter(panels))]
        live.update(Group(*panels.values()), refresh=True)
        if update.final:
            live.console.print(panel)

    with Live(auto_refresh=False, transient=True) as live:
        yield show


def _panel(label: str, update: Update) -> Any:
    from rich.console import Group
    from rich.padding import Padding
    from rich.table import Table
    from rich.text import Text

    colour = _COLOURS.get(update.verdict, "yellow")
    table = Table.grid("object", "score", "bar", padding=(0, 2))
    table.columns[1].justify = "right"
    best = max([row.score for row in update.ranking] + [1e-9])
    for row in update.ranking:
        style = colour if row.object == update.object or not update.final else "dim"
        bar = "━" * max(1, round(_BAR_CELLS * row.score / best))
        table.add_row(Text(printable(row.object)), f"{row.score:.1f}", Text(bar, style))
    body = Group(table, *map(Text, details(update)))
    return Group(Text(headline(label, update), f"bold {colour}"), Padding(body, (0, 0, 1, 2)))
