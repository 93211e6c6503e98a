"""Showing updates: as JSON, as plain lines, or changing in place in a terminal."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bestfirst_cli.terminal import printable
from bestfirst_proto.updates import Update

Show = Callable[[str, Update], None]
"""Takes a label for the query, and its newest update."""


def print_json(update: Update, **extra: object) -> None:
    print(json.dumps({**extra, **update.to_dict()}), flush=True)


def headline(label: str, update: Update) -> str:
    if update.verdict == "match":
        outcome = f"match {update.object}"
        outcome += f" (ties: {', '.join(update.ties)})" if update.ties else ""
    elif update.verdict == "no_match":
        outcome = "no_match, not in the catalog"
    else:
        outcome = f"{update.verdict}: {update.error}" if update.error else update.verdict
    cost = f"{update.features_sent} features, {update.bytes_sent:,} B, {update.elapsed_ms:.0f} ms"
    return printable(f"{label}: {outcome}  [{cost}]")


def details(update: Update) -> list[str]:
    """The lines that follow a ranking."""
    lines = [f"{name}: {value}" for name, value in update.metadata.items()]
    lines += [f"shape: {update.shape}"] * (update.shape != "unknown")
    lines += [f"also in view: {found.object}" for found in update.objects[1:]]
    return [printable(line) for line in lines]


@contextmanager
def showing(*, with_progress: bool, silent: bool) -> Iterator[Show]:
    """In a terminal rankings change in place. Elsewhere, `with_progress` prints each one."""
    if sys.stdout.isatty() and not silent:
        from bestfirst_cli.live_rankings import LiveRankings

        with LiveRankings() as live:
            yield live.show
        return

    def show(label: str, update: Update) -> None:
        if not silent and (update.final or with_progress):
            rows = [f"{row.score:8.1f}  {printable(row.object)}" for row in update.ranking]
            print(headline(label, update), *rows, *details(update), sep="\n  ", flush=True)

    yield show
