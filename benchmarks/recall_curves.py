"""Recall against datarate for the streaming methods and for COLMAP. Draws docs/img/recall.svg."""

from functools import partial
from statistics import mean

from benchmarks import photo_sets
from benchmarks.colmap import FEATURE_COUNTS, SIFTS, Colmap
from benchmarks.served import print_table
from benchmarks.trials import WHOLE, Trial, on_all_cores, trials_of
from bestfirst_cli.evaluation import plots
from bestfirst_common.pipeline import METHODS
from bestfirst_proto.packing import RECORD_BYTES

BUDGETS = (256, 512, 1024, 2048, 4096)
COLMAP_COUNTS = FEATURE_COUNTS[:3]
COLMAP_BUDGETS = (12 * 1024, 24 * 1024, 48 * 1024)
"""What those features take, with headers free."""
PLOT = photo_sets.ROOT / "docs" / "img" / "recall.svg"

Point = tuple[float, float]
"""The mean bytes of a query, and the recall."""


def _try(method: str, budget: int, trial: Trial) -> Point:
    options = {"method": method, "max_bytes": budget, "early_stop": False}
    outcome = trial.catalog().search(trial.query.ready(), **options)
    return outcome.bytes_sent, outcome.first in trial.query.answers


def our_point(name: str, method: str, budget: int) -> Point:
    trials = [trial for trial in trials_of(name, WHOLE, tuning=False) if trial.present]
    sizes, hits = zip(*on_all_cores(partial(_try, method, budget), trials), strict=True)
    return mean(sizes), mean(map(float, hits))


def colmap_point(name: str, count: int) -> Point:
    """With its best extraction and effort. A feature costs its descriptor and keypoint."""
    tried = [one for sift in SIFTS for one in Colmap(name, sift).grid if one.how.features == count]
    return count * RECORD_BYTES["sift"], max(one.recall for one in tried)


def draw(curves: dict[str, dict[str, list[Point]]]) -> None:
    figure, panels = plots.new_figure(2, 2)
    for axes, (name, own) in zip(panels, curves.items(), strict=True):
        plots.draw_recall(axes, own, sorted({*BUDGETS, *COLMAP_BUDGETS}))
        axes.set_title(name)
    PLOT.parent.mkdir(exist_ok=True)
    PLOT.write_text(plots.as_svg(figure), "utf-8")


def main() -> None:
    methods = [name for name, method in METHODS.items() if method.streams and not method.needs_3d]
    curves = {
        name: {method: [our_point(name, method, b) for b in BUDGETS] for method in methods}
        for name in photo_sets.SETS
    }
    header = ["Set", "Method", *(f"{budget:,} B" for budget in BUDGETS)]
    rows = [
        [name, method, *(f"{recall:.3f}" for _, recall in points)]
        for name, own in curves.items()
        for method, points in own.items()
    ]
    print_table(header, rows)
    tenths = {name: our_point(name, "auto", COLMAP_BUDGETS[0] // 10) for name in curves}
    rows = []
    # COLMAP runs last: a worker forked after it could inherit a lock that its threads hold.
    for name, own in curves.items():
        own["COLMAP"] = [colmap_point(name, count) for count in COLMAP_COUNTS]
        rows.append([name, *(f"{recall:.3f}" for _, recall in (tenths[name], *own["COLMAP"]))])
    print_table(["Set", "`auto` at 1.2 KB", "COLMAP at 12 KB", "24 KB", "48 KB"], rows)
    draw(curves)


if __name__ == "__main__":
    main()
