"""From trials to figures. Their fields are the keys of the JSON."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import mean, median
from typing import Literal, Self

from scipy.special import betaincinv

from bestfirst_cli.evaluation.labelled_set import LabelledSet, QuestionKind
from bestfirst_cli.evaluation.memory_catalog import SearchResult
from bestfirst_cli.evaluation.trial import Plan, Trial

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Share:
    count: int
    total: int

    @classmethod
    def of(cls, successes: Iterable[object]) -> Self:
        flags = [bool(success) for success in successes]
        return cls(sum(flags), len(flags))

    @property
    def value(self) -> float:
        return self.count / max(self.total, 1)

    @property
    def interval(self) -> tuple[float, float]:
        """Clopper and Pearson's exact interval, which holds for counts near zero too."""
        tail, failures = (1 - CONFIDENCE) / 2, self.total - self.count
        low = betaincinv(self.count, failures + 1, tail) if self.count else 0
        high = betaincinv(self.count + 1, failures, 1 - tail) if failures else 1
        return float(low), float(high)

    def __str__(self) -> str:
        low, high = self.interval
        return f"{self.count}/{self.total} = {self.value:.1%} ({100 * low:.1f}–{100 * high:.1f})"


MOST_RETRIEVED = 50
Fault = Literal["wrong", "false_accept", "look_alike", "missed"]


@dataclass(frozen=True)
class Recall:
    budget: int
    mean_bytes: float
    """What Wu, Li and Flierl call the datarate."""
    recall: Share


@dataclass(frozen=True)
class Failure:
    fault: Fault
    photos: list[str]
    relevant: list[str]
    taken_for: str | None
    """The object of the `match`, or else the one that ranks first."""
    view: int
    score: float | None


@dataclass(frozen=True)
class MethodFigures:
    recall: list[Recall]
    mean_best_rank: float
    relevant_retrieved: list[float]
    """The mean number of relevant objects among the first 1, 2, 3 and so on."""
    right: Share
    wrong: Share
    missed: Share
    median_bytes: float
    false_accepts: Share
    look_alike_accepts: Share
    failures: list[Failure]


@dataclass(frozen=True)
class Figures:
    directory: str
    objects: int
    catalog_photos: int
    index: str
    photos: dict[str, MethodFigures]
    pairs: dict[str, MethodFigures]
    notes: list[str]
    errors: list[str]

    def to_json(self) -> str:
        return json.dumps(self, default=_plain)


def figures_of(trials: Sequence[Trial], labelled: LabelledSet, plan: Plan) -> Figures:
    def section(*kinds: QuestionKind) -> dict[str, MethodFigures]:
        by_method = {
            method: [t for t in trials if t.method == method and t.question.kind in kinds]
            for method in plan.methods
        }
        return {m: _summed(own, labelled, plan) for m, own in by_method.items() if own}

    return Figures(
        str(labelled.directory),
        len(labelled.catalog),
        sum(map(len, labelled.catalog.values())),
        plan.index,
        section("photos", "strangers"),
        section("pairs"),
        labelled.notes,
        sorted(labelled.errors),
    )


def mean_best_rank(ranks: Sequence[Sequence[int]], objects: int) -> float:
    """A query whose relevant objects are all unranked counts as the last rank."""
    return mean(min(own, default=objects) for own in ranks)


def relevant_retrieved(ranks: Sequence[Sequence[int]], objects: int) -> list[float]:
    sizes = range(1, min(objects, MOST_RETRIEVED) + 1)
    return [sum(rank <= size for own in ranks for rank in own) / len(ranks) for size in sizes]


def _summed(trials: Sequence[Trial], labelled: LabelledSet, plan: Plan) -> MethodFigures:
    known = [trial for trial in trials if trial.question.relevant]
    ranks, objects = [trial.ranks for trial in known], len(labelled.catalog)
    faults = [_fault(trial) for trial in known]
    return MethodFigures(
        recall=[_recall(known, step, budget) for step, budget in enumerate(plan.budgets)],
        mean_best_rank=mean_best_rank(ranks, objects),
        relevant_retrieved=relevant_retrieved(ranks, objects),
        right=Share.of(fault is None for fault in faults),
        wrong=Share.of(fault == "wrong" for fault in faults),
        missed=Share.of(fault == "missed" for fault in faults),
        median_bytes=median([t.verdict.bytes_sent for t in known if t.verdict.bytes_sent] or [0]),
        false_accepts=Share.of(_fault(t) for t in trials if not t.question.relevant),
        look_alike_accepts=Share.of(t.look_alike.answer for t in known if t.look_alike),
        failures=[failure for trial in trials for failure in _failures(trial, labelled)],
    )


def _recall(trials: Sequence[Trial], step: int, budget: int) -> Recall:
    sizes = [size for trial in trials if (size := trial.firsts[step][1])]
    hits = Share.of(trial.firsts[step][0] in trial.question.relevant for trial in trials)
    return Recall(budget, mean(sizes or [budget]), hits)


def _fault(trial: Trial) -> Fault | None:
    answer, relevant = trial.verdict.answer, trial.question.relevant
    if answer is None:
        return "missed" if relevant else None
    if not relevant:
        return "false_accept"
    return None if answer in relevant else "wrong"


def _failures(trial: Trial, labelled: LabelledSet) -> Iterator[Failure]:
    def failure(fault: Fault, outcome: SearchResult) -> Failure:
        ranked = outcome.ranked
        return Failure(
            fault,
            [labelled.label(path) for path in trial.question.photos],
            sorted(trial.question.relevant),
            outcome.answer or outcome.first,
            ranked.detections[0].view if ranked.detections else 0,
            ranked.detections[0].score if ranked.detections else next(iter(ranked.scores), None),
        )

    if fault := _fault(trial):
        yield failure(fault, trial.verdict)
    if trial.look_alike and trial.look_alike.answer:
        yield failure("look_alike", trial.look_alike)


def _plain(figure: object) -> dict[str, object]:
    if isinstance(figure, Share):
        value = figure.value if figure.total else None
        return {**vars(figure), "value": value, "interval": figure.interval}
    return vars(figure)
