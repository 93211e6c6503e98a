"""The report: one HTML file that holds its plots and thumbnails, and loads nothing."""

import base64
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from pathlib import Path
from string import Template
from typing import get_args

from rich import box
from rich.console import Console
from rich.table import Column
from rich.table import Table as RichTable

from bestfirst_cli.evaluation import plots
from bestfirst_cli.evaluation.figures import Failure, Fault, Figures, MethodFigures, Share
from bestfirst_cli.evaluation.labelled_set import LabelledSet
from bestfirst_cli.terminal import printable
from bestfirst_common.imaging.stored_photo import thumbnail_of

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


MOST_FAILURES = 40
"""Of each kind. The JSON lists them all."""
THUMBNAIL_PIXELS = 280

_FAULTS: dict[Fault, str] = {
    "wrong": "Matched to a wrong object",
    "false_accept": "Strangers that were matched",
    "look_alike": "Matched to another object once their own was taken out",
    "missed": "Missed: no match, though the object is in the catalog",
}


def report_of(figures: Figures, labelled: LabelledSet) -> str:
    page = Template(Path(__file__).with_name("report.html").read_text("utf-8"))
    return page.substitute(
        summary=_text(summary(figures)),
        notes="".join(f"<li>{_text(note)}</li>" for note in figures.notes + figures.errors),
        sections="".join(_section(*titled, labelled) for titled in sections(figures).items()),
    )


def _section(heading: str, section: Section, labelled: LabelledSet) -> str:
    method, own = next(iter(section.items()))
    return "\n".join(
        [
            f"<h2>{_text(heading)}</h2>",
            _plots(section),
            _table(recall_table(section)),
            _table(verdict_table(section)),
            _table(false_accept_table(section)),
            f"<h3>Queries that failed under {_text(method)}</h3>",
            "".join(_gallery(fault, own.failures, labelled) for fault in get_args(Fault))
            or "<p>None.</p>",
        ]
    )


def _plots(section: Section) -> str:
    figure, (left, right) = plots.new_figure(1, 2)
    recalls = {
        name: [(step.mean_bytes, step.recall.value) for step in own.recall]
        for name, own in section.items()
    }
    budgets = [step.budget for step in next(iter(section.values())).recall]
    plots.draw_recall(left, recalls, budgets)
    plots.draw_retrieved(right, {name: own.relevant_retrieved for name, own in section.items()})
    left.set_title("Recall against datarate")
    right.set_title(f"Relevant against retrieved, at {budgets[-1]:,} B")
    description = "Plots of recall against datarate, and of relevant against retrieved objects"
    return _image("svg+xml", plots.as_svg(figure).encode(), description)


def _table(table: Table) -> str:
    def row(tag: str, cells: Iterable[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{_text(cell)}</{tag}>" for cell in cells) + "</tr>"

    rows = row("th", table.header) + "".join(row("td", cells) for cells in table.rows)
    return f"<h3>{_text(table.title)}</h3><div><table>{rows}</table></div>" if table.rows else ""


def _gallery(fault: Fault, failures: Iterable[Failure], labelled: LabelledSet) -> str:
    own = [failure for failure in failures if failure.fault == fault]
    count = f"{len(own):,}" + f"; the first {MOST_FAILURES}" * (len(own) > MOST_FAILURES)
    cards = "".join(_card(failure, labelled) for failure in own[:MOST_FAILURES])
    return f"<h4>{_FAULTS[fault]} ({count})</h4><ul class=failures>{cards}</ul>" if own else ""


def _card(failure: Failure, labelled: LabelledSet) -> str:
    pictures = [_picture(labelled.directory / name, "Query", name) for name in failure.photos]
    if name := failure.taken_for:
        role = "Ranked first" if failure.fault == "missed" else "Taken for"
        view = labelled.catalog[name][failure.view]
        pictures.append(_picture(view, role, f"{name}, score {failure.score:.1f}"))
    if failure.relevant and failure.taken_for not in failure.relevant:
        name = failure.relevant[0]
        pictures.append(_picture(labelled.catalog[name][0], "Right answer", name))
    return f"<li>{''.join(pictures)}</li>"


def _picture(path: Path, role: str, name: str) -> str:
    thumbnail = thumbnail_of(path, THUMBNAIL_PIXELS)
    caption = f"<figcaption><b>{role}</b> {_text(name)}</figcaption>"
    return f"<figure>{_image('jpeg', thumbnail, name)}{caption}</figure>"


def _image(kind: str, data: bytes, description: str) -> str:
    encoded = base64.b64encode(data).decode()
    return f'<img src="data:image/{kind};base64,{encoded}" alt="{_text(description)}">'


def _text(text: str) -> str:
    return escape(printable(text))
