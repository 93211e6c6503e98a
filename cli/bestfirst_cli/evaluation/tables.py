"""The figures as tables of text, for the terminal and the report alike."""

from dataclasses import dataclass

from rich import box
from rich.console import Console
from rich.table import Column
from rich.table import Table as RichTable

from bestfirst_cli.evaluation.figures import Figures, MethodFigures
from bestfirst_cli.evaluation.intervals import Share
from bestfirst_cli.terminal import printable

Section = dict[str, MethodFigures]


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]


def summary(figures: Figures) -> str:
    return (
        f"{figures.directory}: {figures.objects:,} objects in {figures.catalog_photos:,} photos, "
        f"{figures.index} index"
    )


def sections(figures: Figures) -> dict[str, Section]:
    """By heading."""
    kinds = {"Queries of one photo": figures.photos, "Queries of two photos": figures.pairs}
    return {
        f"{kind} ({next(iter(section.values())).right.total:,})": section
        for kind, section in kinds.items()
        if section
    }


def recall_table(section: Section) -> Table:
    budgets = [f"{step.budget:,} B" for step in next(iter(section.values())).recall]
    rows = [
        [name, *(f"{step.recall.value:.3f}" for step in own.recall), f"{own.mean_best_rank:.2f}"]
        for name, own in section.items()
    ]
    title = "Recall: how often a right object ranks first, within each budget"
    return Table(title, ["Method", *budgets, "Mean best rank"], rows)


def verdict_table(section: Section) -> Table:
    rows = [
        [name, *map(_share, (own.right, own.wrong, own.missed)), f"{own.median_bytes:,.0f}"]
        for name, own in section.items()
    ]
    title = "Verdicts under the default options, with 95% intervals"
    return Table(title, ["Method", "Right", "Wrong", "Missed", "Median bytes"], rows)


def false_accept_table(section: Section) -> Table:
    rows = [
        [name, _share(own.false_accepts), _share(own.look_alike_accepts)]
        for name, own in section.items()
        if own.false_accepts.total or own.look_alike_accepts.total
    ]
    title = "False accepts: a match, though the object is not in the catalog"
    return Table(title, ["Method", "Strangers", "Own object taken out"], rows)


def print_tables(figures: Figures) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200
    console.print(printable(summary(figures)), style="bold")
    for note in figures.notes:
        console.print(printable(note))
    for heading, section in sections(figures).items():
        console.print(f"\n{heading}", style="bold")
        for table in recall_table(section), verdict_table(section), false_accept_table(section):
            if table.rows:
                console.print(f"\n{table.title}", _for_terminal(table), sep="\n")


def _for_terminal(table: Table) -> RichTable:
    numbers = (Column(name, justify="right", overflow="fold") for name in table.header[1:])
    drawn = RichTable(table.header[0], *numbers, box=box.SIMPLE_HEAD, show_edge=False)
    for row in table.rows:
        drawn.add_row(*row)
    return drawn


def _share(share: Share) -> str:
    return str(share) if share.total else "not tested"
