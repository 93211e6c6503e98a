"""One question put to one method: at each budget, and for its verdict."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from bestfirst.query_features import QueryFeatures
from bestfirst_cli.evaluation.labelled_set import Question
from bestfirst_cli.evaluation.memory_catalog import Indexed, Outcome
from bestfirst_cli.evaluation.plan import Plan
from bestfirst_common.index.tree_index import TreeIndex
from bestfirst_common.methods.table import METHODS
from bestfirst_common.scoring.standing import Standing
from bestfirst_proto.limits import MAX_TOP

_UNANSWERED = Outcome(Standing([], []), [], None, 0)


@dataclass(frozen=True)
class Trial:
    question: Question
    method: str
    verdict: Outcome
    """Under the default options."""
    firsts: Sequence[tuple[str | None, int]] = ()
    """At each budget: the object that ranks first, and the bytes sent."""
    ranks: Sequence[int] = ()
    """Those of the relevant objects that are ranked, from 1, at the largest budget."""
    look_alike: Outcome | None = None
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
) -> Outcome | None:
    if isinstance(catalog.index, TreeIndex) and len(question.relevant) < len(catalog.names):
        return catalog.without(question.relevant).search(features)
    return None
