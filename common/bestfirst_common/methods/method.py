"""What a search method is made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from bestfirst_common.geometry.evidence import Evidence
from bestfirst_common.index.matches import Matches, between, joined
from bestfirst_proto.arrays import Array, Floats, Ints
from bestfirst_proto.features import Received
from bestfirst_proto.limits import CHECKPOINTS
from bestfirst_proto.options import Options


@dataclass(frozen=True)
class ObjectScores:
    """Objects and their scores, best first."""

    objects: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    scores: Floats = field(default_factory=lambda: np.empty(0))
    terms: Floats | None = None
    """How many each score is the sum of. Among equal scores, the one with more leads."""

    def plus(self, objects: Ints, amounts: Array) -> Self:
        """The amounts are added in order, so the sums do not depend on how they are batched."""
        keys, owners = np.unique(np.concatenate([self.objects, objects]), return_inverse=True)
        scores = np.bincount(owners, np.concatenate([self.scores, amounts])).astype(float)
        terms = np.ones(len(owners))
        if self.terms is not None:
            terms[: len(self.terms)] = self.terms
        terms = np.bincount(owners, terms).astype(float)
        order = np.lexsort((-terms, -scores))
        return type(self)(keys[order], scores[order], terms[order])


@dataclass(frozen=True)
class Verification[Own]:
    """What geometry makes of one batch. It crosses a socket, so it holds only plain records."""

    own: Own
    """What the method's `score` needs."""
    evidence: tuple[Evidence, ...] = ()
    """For the verdict: the fits at each checkpoint that the batch reached."""


type Verifier[Own] = Callable[[Matches, Sequence[Matches], bool], Verification[Own]]
"""Keeps one query's fits. It is called with each batch's matches, those of the photo's mirror
image, and whether the batch is the last."""


@dataclass(frozen=True)
class Method[Own]:
    """A step for each stage."""

    match: Callable[[Any, Received, Options], Matches]
    """A batch's matches in a snapshot of the index. A feature's do not depend on its batch."""
    verifier: Callable[[Options], Verifier[Own]]
    score: Callable[[ObjectScores, Verification[Own]], ObjectScores]
    """The running scores after one more batch."""
    mirror: Callable[[Received, Options], Received] | None = None
    """The features of a photo's mirror image, if the method looks for that too."""
    has_verdict: bool = True
    """False for one that only ranks. Its verdict comes at the end, for its first object."""
    needs_3d: bool = False
    streams: bool = True
    """False for a method that runs only in `Catalog.search`."""


class History:
    """A query's matches. They are joined only at checkpoints, so small batches cost little."""

    def __init__(self, checkpoints: Sequence[int] = CHECKPOINTS) -> None:
        self._checkpoints = checkpoints
        self._batches: list[Matches] = []
        self.count = 0
        """Of the features so far."""
        self.reached = -1
        """The features at the last checkpoint."""

    def add(self, matches: Matches, is_last: bool) -> list[Matches]:
        """All the matches up to each checkpoint that these reach. The query's end is one too."""
        self._batches.append(matches)
        self.count += len(matches.features)
        due = [size for size in self._checkpoints if self.reached < size <= self.count]
        if is_last and self.count not in (self.reached, *due):
            due.append(self.count)
        if not due:
            return []
        self._batches, self.reached = [joined(self._batches)], due[-1]
        return [between(self._batches[0], 0, size) for size in due]

    def since_checkpoint(self, matches: Matches) -> Matches:
        """The part of the latest batch, `matches`, that came after the last checkpoint."""
        count = len(matches.features)
        return between(matches, max(count - self.count + self.reached, 0), count)
