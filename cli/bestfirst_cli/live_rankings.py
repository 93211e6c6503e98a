"""Rankings that change in place while their queries are open, and stay once they end."""

from rich.console import Group
from rich.live import Live
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from bestfirst_cli.display import details, headline
from bestfirst_cli.terminal import printable
from bestfirst_proto.updates import Update

_BAR_CELLS = 30
_OPEN_SHOWN = 4
_COLOURS = {"searching": "cyan", "match": "green", "failed": "red"}


class LiveRankings(Live):
    def __init__(self) -> None:
        super().__init__(auto_refresh=False, transient=True)
        self._open: dict[str, Group] = {}

    def show(self, label: str, update: Update) -> None:
        self._open[update.query_id] = panel = _panel(label, update)
        if update.final:
            del self._open[update.query_id]
        elif len(self._open) > _OPEN_SHOWN:
            del self._open[next(iter(self._open))]
        self.update(Group(*self._open.values()), refresh=True)
        if update.final:
            self.console.print(panel)


def _panel(label: str, update: Update) -> Group:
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
