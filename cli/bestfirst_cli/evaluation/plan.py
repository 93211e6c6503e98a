"""What an evaluation tries."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from bestfirst_cli.evaluation.labelled_set import Kind, LabelledSet
from bestfirst_common.index.multicurves import Multicurves
from bestfirst_common.index.objects import Entry
from bestfirst_common.index.tree_index import TreeIndex
from bestfirst_common.methods.table import METHODS
from bestfirst_common.vision.view_features import Detail
from bestfirst_proto.errors import RequestError

BUDGETS = (256, 512, 1024, 2048, 4096, 8192)
INDEXES: dict[str, Callable[[Sequence[Entry]], Any]] = {
    "tree": TreeIndex.of,
    "multicurves": Multicurves.of,
    "exact": TreeIndex.exhaustive,
}
PAIRWISE_PHOTOS = 200
"""In a larger catalog `pairwise` takes most of the time, so it runs only when it is named."""
_NEED_WORDS = ("embedded", "visual", "rerank3d")


@dataclass(frozen=True)
class Plan:
    methods: Sequence[str]
    budgets: Sequence[int]
    """Ascending."""
    index: str
    detail: Detail

    def methods_for(self, kind: Kind) -> list[str]:
        return [name for name in self.methods if kind == "pairs" or not METHODS[name].needs_3d]


def choose_methods(named: Sequence[str], index: str, labelled: LabelledSet) -> list[str]:
    """The named methods, or else all that can run. The set gets a note of those left out."""
    obstacles: dict[str, str] = {}
    if not any(one.kind == "pairs" for one in labelled.questions):
        obstacles |= {name: "needs a pairs.csv" for name in METHODS if METHODS[name].needs_3d}
    if index != "tree":
        obstacles |= dict.fromkeys(_NEED_WORDS, "needs --index tree")
    if name := next((name for name in named if name in obstacles), None):
        raise RequestError(f"Method {name} {obstacles[name]}; give it that, or choose another.")
    if named:
        return list(dict.fromkeys(named))
    if sum(map(len, labelled.catalog.values())) > PAIRWISE_PHOTOS:
        obstacles["pairwise"] = "is slow on so many photos, so it needs --method pairwise"
    if obstacles:
        reasons = "; ".join(f"{name} {reason}" for name, reason in obstacles.items())
        labelled.notes.append(f"Left out: {reasons}.")
    return [name for name in METHODS if name not in obstacles]
