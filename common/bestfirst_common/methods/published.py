"""The verdict for methods from the literature, which define a ranking but never say `no_match`.

Such a method answers `match` only at the end of a query, and only when the geometric check of
`auto` is sure of the very object that the method ranks first. The ranking is the method's alone.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Generic, Self, TypeVar

import numpy as np

from bestfirst_common.index.matches import Matches
from bestfirst_common.methods.auto import AUTO
from bestfirst_common.methods.method import Method
from bestfirst_common.scoring.verdict import Ranking
from bestfirst_proto.arrays import Array, Floats, Ints
from bestfirst_proto.features import Received
from bestfirst_proto.options import Options


@dataclass(frozen=True)
class ObjectScores:
    """Objects and their scores, best first."""

    objects: Ints
    scores: Floats

    @classmethod
    def summed(cls, objects: Ints, earnings: Array) -> Self:
        """Add up each object's earnings. Among equals, the one that earned more often leads."""
        keys, owners, counts = np.unique(objects, return_inverse=True, return_counts=True)
        scores = np.bincount(owners, earnings).astype(float)
        order = np.lexsort((-counts, -scores))
        return cls(keys[order], scores[order])


def shared_words(features: Ints, objects: Ints) -> tuple[Ints, Ints, Ints]:
    """For each feature and object that these matches join: the object, how many matches join
    them, and how many objects that feature has."""
    keys, counts = np.unique(features.astype(np.int64) << 32 | objects, return_counts=True)
    return keys & 0xFFFFFFFF, counts, np.bincount(keys >> 32)[keys >> 32]


Own = TypeVar("Own")


@dataclass(frozen=True)
class Witnessed(Generic[Own]):
    own: Own
    """The method's evidence."""
    witness: Any
    """The evidence of `auto` on the same features."""


def already_scored(scores: ObjectScores) -> ObjectScores:
    return scores


def published(
    match: Callable[[Any, Received, Options], Matches],
    verify: Callable[[Matches], Own],
    score: Callable[[Own], ObjectScores],
    *,
    needs_3d: bool = False,
    streams: bool = True,
) -> Method[Witnessed[Own]]:
    """The method with these three steps. Each sees only the method's own matches."""

    def match_both(index: Any, features: Received, options: Options) -> Matches:
        own, witness = match(index, features, options), AUTO.match(index, features, options)
        pairs = np.concatenate([own.pairs, witness.pairs], dtype=own.pairs.dtype)
        pairs["witness"][len(own.pairs) :] = True
        return replace(witness, pairs=pairs.take(np.argsort(pairs["feature"], kind="stable")))

    def verify_both(matches: Matches, options: Options) -> Witnessed[Own]:
        flags = matches.pairs["witness"]
        own, witness = (replace(matches, pairs=matches.pairs.compress(f)) for f in (~flags, flags))
        return Witnessed(verify(own), AUTO.verify(witness, options))

    def confirm(evidence: Witnessed[Own], options: Options, final: bool) -> Ranking:
        ranked = score(evidence.own)
        ranking = Ranking(*(a[: options.top].tolist() for a in (ranked.objects, ranked.scores)))
        if not (final and ranking.objects):
            return ranking
        check = AUTO.score(evidence.witness, options, True)
        detections = tuple(
            replace(detection, score=ranking.scores[0])
            for detection in check.detections
            if detection.object == ranking.objects[0]
        )
        return replace(ranking, detections=detections, ties=check.ties if detections else ())

    return Method(match_both, verify_both, confirm, needs_3d=needs_3d, streams=streams)
