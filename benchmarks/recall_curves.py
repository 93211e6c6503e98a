"""Recall against datarate for the streaming methods and for COLMAP. Draws docs/img/recall.svg."""

from functools import partial
from statistics import mean

from benchmarks import photo_sets
from benchmarks.colmap_features import OWN_SIFTS, OurSift, OwnSift
from benchmarks.colmap_retrieval import Retrieval
from benchmarks.colmap_settings import EFFORTS, Colmap
from benchmarks.served import print_table
from benchmarks.trials import WHOLE, Trial, on_all_cores
from bestfirst_cli.evaluation import plots
from bestfirst_common.pipeline import METHODS
from bestfirst_proto.packing import RECORD_BYTES

BUDGETS = (256, 512, 1024, 2048, 4096)
COLMAP_BUDGET = 12 * 1024
COLMAP_BUDGETS = (1024, 2048, 4096, COLMAP_BUDGET, 48 * 1024)
PLOT = photo_sets.ROOT / "docs" / "img" / "recall.svg"

Point = tuple[float, float]
"""The mean bytes of a query, and the recall."""


def _try(method: str, budget: int, trial: Trial) -> Point:
    options = {"method": method, "max_bytes": budget, "early_stop": False}
    outcome = trial.catalog().search(trial.query.ready(), **options)
    return outcome.bytes_sent, outcome.first in trial.query.answers


def our_point(name: str, method: str, budget: int) -> Point:
    trials = [Trial(query, name, WHOLE, True, name) for query in photo_sets.queries(name)]
    sizes, hits = zip(*on_all_cores(partial(_try, method, budget), trials), strict=True)
    return mean(sizes), mean(map(float, hits))


def colmap_point(name: str, sift: OwnSift | OurSift, budget: int) -> Point:
    """With its best effort. A feature costs its descriptor and keypoint, and headers nothing."""
    colmap, count = Colmap(name, sift), budget // RECORD_BYTES["sift"]
    runs = (colmap.run(Retrieval(count, *effort), threads=-1) for effort in EFFORTS)
    sent = mean(min(count, len(query.keypoints)) for query in colmap.queries)
    return sent * RECORD_BYTES["sift"], max(colmap.recall(run).value for run in runs)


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
    tenths = {name: our_point(name, "auto", COLMAP_BUDGET // 10) for name in curves}
    rows = []
    # COLMAP runs last: a worker forked after it could inherit a lock that its threads hold.
    for name, own in curves.items():
        own["COLMAP, our features"] = line = [
            colmap_point(name, OurSift(), budget) for budget in COLMAP_BUDGETS
        ]
        native = max(colmap_point(name, sift, COLMAP_BUDGET)[1] for sift in OWN_SIFTS.values())
        recalls = native, line[COLMAP_BUDGETS.index(COLMAP_BUDGET)][1], tenths[name][1]
        rows.append([name, *(f"{recall:.3f}" for recall in recalls)])
    print_table(["Set", "COLMAP at 12 KB", "The same, with our features", "`auto` at 1.2 KB"], rows)
    draw(curves)


if __name__ == "__main__":
    main()
