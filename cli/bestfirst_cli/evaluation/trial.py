"""One question put to one method: at each budget, and for its verdict."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bestfirst.query_features import QueryFeatures
from bestfirst_cli.evaluation.labelled_set import LabelledSet, Question, QuestionKind
from bestfirst_cli.evaluation.memory_catalog import Indexed, SearchResult
from bestfirst_common.imaging.stored_photo import Detail
from bestfirst_common.index.encoding import IndexedObject
from bestfirst_common.index.multicurves import Multicurves
from bestfirst_common.index.tree_index import TreeIndex
from bestfirst_common.pipeline import METHODS
from bestfirst_common.scoring.verdict import Ranking
from bestfirst_proto.errors import RequestError
from bestfirst_proto.limits import MAX_TOP

BUDGETS = (256, 512, 1024, 2048, 4096, 8192)
INDEXES: dict[str, Callable[[Sequence[IndexedObject]], Any]] = {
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

    def methods_for(self, kind: QuestionKind) -> list[str]:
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


_UNANSWERED = SearchResult(Ranking([], []), [], None, [], 0)


@dataclass(frozen=True)
class Trial:
    question: Question
    method: str
    verdict: SearchResult
    """Under the default options."""
    firsts: Sequence[tuple[str | None, int]] = ()
    """At each budget: the object that ranks first, and the bytes sent."""
    ranks: Sequence[int] = ()
    """Those of the relevant objects that are ranked, from 1, at the largest budget."""
    look_alike: SearchResult | None = None
    """The verdict with the relevant objects taken out of the catalog."""


def run_trial(
    catalog: Indexed, question: Question, features: QueryFeatures, method: str, plan: Plan
) -> Trial:
    if METHODS[method].needs_3d and not np.isfinite(features.first(1).positions).any():
        return Trial(question, method, _UNANSWERED, [(None, 0)] * len(plan.budgets))
    verdict = catalog.search(features, method=method)
    if question.kind == "strangers":
        return Trial(question, method, verdict)
    whole = partial(catalog.search, features, method=method, early_stop=False)
    at_budgets = [whole(max_bytes=budget) for budget in plan.budgets[:-1]]
    longest = whole(max_bytes=plan.budgets[-1], top=min(len(catalog.names), MAX_TOP))
    return Trial(
        question,
        method,
        verdict,
        [(outcome.first, outcome.bytes_sent) for outcome in [*at_budgets, longest]],
        relevant_ranks(longest.ranking, question.relevant),
        # The other methods say `match` only where `auto` does, so its figure bounds theirs.
        _without_answers(catalog, question, features) if method == "auto" else None,
    )


def relevant_ranks(ranking: Sequence[str], relevant: Collection[str]) -> list[int]:
    return [rank for rank, name in enumerate(ranking, 1) if name in relevant]


def _without_answers(
    catalog: Indexed, question: Question, features: QueryFeatures
) -> SearchResult | None:
    if isinstance(catalog.index, TreeIndex) and len(question.relevant) < len(catalog.names):
        return catalog.without(question.relevant).search(features)
    return None
