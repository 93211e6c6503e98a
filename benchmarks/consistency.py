"""The comparison of Valle, Picard and Cord, on an easy set and a hard one, ranking images.

Their four methods search whole SIFT descriptors. Draws benchmarks/out/retrieved.svg.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Unpack

from benchmarks import photo_sets
from benchmarks.mosaics import mosaics
from benchmarks.served import print_table
from benchmarks.set_photos import catalog_views, photos
from benchmarks.small_targets import mosaic_views
from bestfirst_cli.evaluation import plots
from bestfirst_cli.evaluation.figures import mean_best_rank, relevant_retrieved
from bestfirst_cli.evaluation.memory_catalog import Indexed
from bestfirst_cli.evaluation.trial import INDEXES, relevant_ranks
from bestfirst_common.catalog.workers import Workers
from bestfirst_common.index.vectors import whole_sift_model
from bestfirst_common.sfm.matching import DescribedPhoto
from bestfirst_common.sfm.object_model import model_of
from bestfirst_proto.options import SearchOptions
from bestfirst_proto.packing import RECORD_BYTES

WHOLE_SIFT: SearchOptions = {"encoding": "sift", "max_bytes": 64 * 1024}
"""About 480 features. The time of `pairwise` grows with them."""
SAME_FEATURES_BYTES = WHOLE_SIFT["max_bytes"] * RECORD_BYTES["compact"] // RECORD_BYTES["sift"]
PLOT = photo_sets.ROOT / "benchmarks" / "out" / "retrieved.svg"

Ranks = list[list[int]]
"""For each query, the ranks of its relevant images."""


@dataclass(frozen=True)
class Images:
    views: Sequence[DescribedPhoto]
    targets: Sequence[str | None]
    """The Stockholm object that each shows."""

    def ranks(self, catalog: Indexed, **options: Unpack[SearchOptions]) -> Ranks:
        def ask(query: photo_sets.Query) -> list[int]:
            found = catalog.search(query.ready(), early_stop=False, top=len(self.views), **options)
            shown = [self.targets[key] or "" for key in found.ranked.objects]
            return relevant_ranks(shown, query.answers)

        with ThreadPoolExecutor(Workers.count) as pool:
            return list(pool.map(ask, photo_sets.queries("stockholm")))

    def compare(self) -> Iterator[tuple[str, str, Ranks]]:
        """A method, its index, and its ranks."""
        ours = Indexed.of({str(n): model_of([view]) for n, view in enumerate(self.views)})
        yield "auto", "tree", self.ranks(ours, max_bytes=SAME_FEATURES_BYTES)
        whole = {
            str(n): whole_sift_model(view.features, view.photo.size)
            for n, view in enumerate(self.views)
        }
        for index in ("tree", "multicurves"):
            catalog = Indexed.of(whole, INDEXES[index])
            for method in ("vote", "rotation", "ransac"):
                yield method, index, self.ranks(catalog, method=method, **WHOLE_SIFT)
        yield "pairwise", "none", self.ranks(catalog, method="pairwise", **WHOLE_SIFT)


def main() -> None:
    buildings = [f"stockholm/{path.parent.name}" for path in photos("stockholm", "catalog")]
    sets = {
        "stockholm": Images(catalog_views("stockholm"), buildings),
        "mosaics": Images(mosaic_views(), [mosaic.target for mosaic in mosaics()]),
    }
    figure, panels = plots.new_figure(1, len(sets))
    for axes, (name, images) in zip(panels, sets.items(), strict=True):
        count, rows, curves = len(images.views), [], {}
        for method, index, ranks in images.compare():
            # The plot keeps a method's last row: for theirs, that of their own index.
            curves[method] = curve = relevant_retrieved(ranks, count)
            figures = mean_best_rank(ranks, count), curve[0], curve[2], curve[9]
            rows.append([f"`{method}`", index, *(f"{value:.2f}" for value in figures)])
        header = ["Index", "Mean best rank", "Relevant in the first 1", "3", "10"]
        print_table([f"{name}, {count} images", *header], rows)
        plots.draw_retrieved(axes, curves)
        axes.set_title(name)
    PLOT.parent.mkdir(exist_ok=True)
    PLOT.write_text(plots.as_svg(figure), "utf-8")


if __name__ == "__main__":
    main()
