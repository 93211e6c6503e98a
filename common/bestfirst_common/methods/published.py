"""What the methods from the literature share. They define a ranking, but never say `no_match`.

So the matches of `auto` travel beside theirs as a witness. At the end of a query, the verdict is
`match` if the witness is sure of the very object that the method ranks first.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bestfirst_common.geometry.evidence import gather_evidence
from bestfirst_common.index.matches import Matches
from bestfirst_common.methods import auto
from bestfirst_common.methods.method import (
    History,
    Method,
    ObjectScores,
    Verification,
    Verifier,
)
from bestfirst_proto.arrays import Ints
from bestfirst_proto.features import Received
from bestfirst_proto.options import Options

Match = Callable[[Any, Received, Options], Matches]


def published[Own](
    match: Match,
    verifier: Callable[[], Callable[[Matches, bool], Own]],
    score: Callable[[ObjectScores, Own], ObjectScores],
    **traits: Any,
) -> Method[Own]:
    """The method with these three steps. Each sees only the method's own matches."""

    def match_both(index: Any, features: Received, options: Options) -> Matches:
        own, witness = match(index, features, options), auto.match(index, features, options)
        pairs = np.concatenate([own.pairs, witness.pairs], dtype=own.pairs.dtype)
        pairs["witness"][len(own.pairs) :] = True
        return replace(witness, pairs=pairs.take(np.argsort(pairs["feature"], kind="stable")))

    def verifier_of_both(options: Options) -> Verifier[Own]:
        verify_own, witnessed = verifier(), History(checkpoints=())

        def verify(matches: Matches, _: Sequence[Matches], is_last: bool) -> Verification[Own]:
            flags = matches.pairs["witness"]
            own, witness = (
                replace(matches, pairs=matches.pairs.compress(f)) for f in (~flags, flags)
            )
            at_end = witnessed.add(witness, is_last)
            evidence = tuple(gather_evidence(every, options, auto.CALIBRATION) for every in at_end)
            return Verification(verify_own(own, is_last), evidence)

        return verify

    return Method(
        match_both,
        verifier_of_both,
        lambda running, verified: score(running, verified.own),
        has_verdict=False,
        **traits,
    )


def ranked_at_checkpoints(
    match: Match, rank: Callable[[Matches], ObjectScores], **traits: Any
) -> Method[ObjectScores | None]:
    """A method whose score is no sum over features, and so needs all the matches at once."""

    def verifier() -> Callable[[Matches, bool], ObjectScores | None]:
        history = History()
        return lambda *batch: rank(due[-1]) if (due := history.add(*batch)) else None

    return published(match, verifier, lambda running, ranked: ranked or running, **traits)


def shared_words(features: Ints, objects: Ints) -> tuple[Ints, Ints, Ints]:
    """For each feature and object that these matches join: the object, how many matches join
    them, and how many objects that feature has."""
    keys, counts = np.unique(features.astype(np.int64) << 32 | objects, return_counts=True)
    return keys & 0xFFFFFFFF, counts, np.bincount(keys >> 32)[keys >> 32]
