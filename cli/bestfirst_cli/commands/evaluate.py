"""`bestfirst evaluate`."""

from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryFile
from typing import Annotated, Literal

import typer
from typer import Option

from bestfirst_cli.options import Detail
from bestfirst_cli.terminal import complain
from bestfirst_proto.errors import RequestError

LEAST_BUDGET = 128  # the longest header, and a few features


def evaluate(
    directory: Annotated[
        Path, typer.Argument(metavar="DIR", help="catalog/ and queries/, or just the objects.")
    ],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write report.html and figures.json there.")
    ] = None,
    method: Annotated[
        list[str] | None, Option(metavar="M", help="Only this method. Repeatable.")
    ] = None,
    max_bytes: Annotated[
        list[int] | None, Option(min=LEAST_BUDGET, metavar="N", help="A budget. Repeatable.")
    ] = None,
    index: Annotated[
        Literal["tree", "multicurves", "exact"], Option(help="The nearest-neighbour index.")
    ] = "tree",
    detail: Annotated[Detail, Option(help="As in add.")] = "normal",
    rank_photos: Annotated[
        bool, Option("--rank-photos", help="Rank the catalog's photos, not its objects.")
    ] = False,
    strangers: Annotated[
        Path | None, Option(metavar="DIR", help="Queries that should match nothing.")
    ] = None,
    distractors: Annotated[
        Path | None, Option(metavar="DIR", help="Photos to add to the catalog, one object each.")
    ] = None,
    pairs: Annotated[
        Path | None, Option(metavar="CSV", help="Two-photo queries: object, first, second.")
    ] = None,
    relevant: Annotated[
        Path | None, Option(metavar="CSV", help="Further right answers: query, object.")
    ] = None,
    json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Measure every method on your own labelled photos."""
    if out and not find_spec("matplotlib"):
        raise RequestError(
            "The report of --out needs matplotlib; run `pip install matplotlib` (the `plots` "
            "extra), or leave --out off."
        )
    from bestfirst_cli.evaluation.figures import figures_of
    from bestfirst_cli.evaluation.labelled_set import Extras, by_photo, read_set
    from bestfirst_cli.evaluation.report import print_tables
    from bestfirst_cli.evaluation.running import Evaluation
    from bestfirst_cli.evaluation.trial import BUDGETS, Plan, choose_methods
    from bestfirst_common.pipeline import METHODS

    if unknown := [name for name in method or [] if name not in METHODS]:
        choices = ", ".join(METHODS)
        raise typer.BadParameter(f"{unknown[0]!r} is not one of {choices}.", param_hint="--method")
    labelled = read_set(directory, Extras(strangers, distractors, pairs, relevant))
    labelled = by_photo(labelled) if rank_photos else labelled
    methods = choose_methods(method or [], index, labelled)
    plan = Plan(methods, sorted(set(max_bytes or BUDGETS)), index, detail)
    if out:
        _check_writable(out)
    try:
        figures = figures_of(Evaluation(labelled, plan).run(), labelled, plan)
    finally:
        for error in sorted(labelled.errors):
            complain(error)
    if json:
        print(figures.to_json())
    else:
        print_tables(figures)
    if out:
        from bestfirst_cli.evaluation.report import report_of

        (out / "figures.json").write_text(figures.to_json() + "\n")
        (out / "report.html").write_text(report_of(figures, labelled), "utf-8")
        complain(f"Wrote {out / 'report.html'} and {out / 'figures.json'}.")
    raise typer.Exit(1 if labelled.errors else 0)


def _check_writable(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise RequestError(
            f"Cannot write the report to {folder}: {error.strerror}; name another folder."
        ) from error
