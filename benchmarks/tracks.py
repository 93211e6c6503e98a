"""What merging features into tracks does to the size of the index, and to recall."""

import numpy as np

from benchmarks import photo_sets
from benchmarks.photo_sets import DATA, cached, photos_in
from benchmarks.served import print_table
from bestfirst_cli.evaluation.memory_catalog import Indexed
from bestfirst_common.sfm.object_model import ObjectModel

MULTI_VIEW_SETS = ("stockholm", "vyronas", "ukbench")
BUDGETS = (1024, 2048, 4096)


def view_by_view(views: list[ObjectModel]) -> ObjectModel:
    """One model of the same object that links nothing, from a model of each view alone."""
    columns = {name: np.concatenate([vars(v)[name] for v in views]) for name in vars(views[0])}
    counts = [len(view.tracks) for view in views]
    columns["tracks"] = np.arange(sum(counts), dtype=np.int32)
    columns["views"] = np.repeat(np.arange(len(views), dtype=np.uint8), counts)
    return ObjectModel(**columns)


def unlinked_models(name: str) -> dict[str, ObjectModel]:
    folders = sorted((DATA / name / "catalog").iterdir())
    built = cached(
        f"{name}-view-by-view",
        lambda folder: view_by_view([photo_sets.make_model([path]) for path in photos_in(folder)]),
        [(folder,) for folder in folders],
    )
    return dict(zip(photo_sets.models(name), built, strict=True))


def megabytes(catalog: Indexed) -> tuple[str, str]:
    """The inverted file with all that its postings point to, and the tree."""
    (file,) = catalog.index.files
    components = [*vars(file).values(), *vars(file.table).values()]
    size = sum(component.nbytes for component in components if isinstance(component, np.ndarray))
    return f"{size / 1e6:.2f} MB", f"{len(catalog.index.tree.to_bytes()) / 1e6:.2f} MB"


def right_first(catalog: Indexed, name: str, budget: int) -> int:
    return sum(
        catalog.search(query.ready(), max_bytes=budget, early_stop=False).first in query.answers
        for query in photo_sets.queries(name)
    )


def main() -> None:
    rows, total = [], sum(len(photo_sets.queries(name)) for name in MULTI_VIEW_SETS)
    for way in ("view by view", "tracks"):
        sums = np.zeros(len(BUDGETS))
        for name in MULTI_VIEW_SETS:
            models = photo_sets.models(name) if way == "tracks" else unlinked_models(name)
            catalog, vectors = Indexed.of(models), sum(len(m.vectors) for m in models.values())
            right = np.array([right_first(catalog, name, budget) for budget in BUDGETS])
            sums += right
            recalls = (f"{recall:.3f}" for recall in right / len(photo_sets.queries(name)))
            rows.append([name, way, vectors, *megabytes(catalog), *recalls])
        rows.append([f"all {total} queries", way, "", "", "", *(f"{r:.3f}" for r in sums / total)])
    header = ["Set", "Indexed", "Vectors", "Features", "Tree", *(f"Recall, {b} B" for b in BUDGETS)]
    print_table(header, rows)


if __name__ == "__main__":
    main()
