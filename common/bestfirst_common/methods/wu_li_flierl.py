"""The method of Wu, Li and Flierl and their two baselines. See docs/internals/3d.md."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bestfirst_common.geometry.helmert import helmert_inliers
from bestfirst_common.index.matches import Matches, WordIndex, joined
from bestfirst_common.methods.method import Method, ObjectScores
from bestfirst_common.methods.published import published, ranked_at_checkpoints, shared_words
from bestfirst_proto.arrays import Floats, Ints, Mask
from bestfirst_proto.features import Received
from bestfirst_proto.options import Options

MAD_TO_DEVIATION = 1.4826
"""The c of eq. 4, for errors that are about Gaussian."""
LEAST_MAD = 0.01
"""About one step of a position on the wire. A smaller MAD, or zero, is chance."""


@dataclass(frozen=True)
class Training:
    length: int = 16
    """T: how many of the first features train. Longer leaves fewer objects without a gate."""
    least_matches: int = 2
    """J: an object needs more matches than this. Lower lets chance matches open a gate."""
    precision: float = 0.3
    """C, in radii squared. Lower rejects more matches, right ones too."""


@dataclass(frozen=True)
class Gates:
    """The test of eq. 8, for each of the g objects that had enough matches to train on."""

    objects: Ints
    """(g,), ascending."""
    medians: Floats
    """(g, 3): m."""
    thresholds: Floats
    """(g,): Θ."""


def misalignments(matches: Matches) -> Floats:
    """(m, 3): each match's e = w − g, or NaN. Only an object's first component is its frame."""
    pairs = matches.pairs
    errors = pairs["position"] - matches.features.positions[pairs["feature"]]
    return np.where((pairs["component"] == 0)[:, None], errors, np.nan)


def estimate_gates(features: Ints, objects: Ints, errors: Floats, training: Training) -> Gates:
    """Each object's median misalignment and threshold, from the matches' rows and errors."""
    trains = (features < training.length) & np.isfinite(errors[:, 0])
    errors = errors[trains]
    keys, owners, counts = np.unique(objects[trains], return_inverse=True, return_counts=True)

    medians = np.column_stack([_medians(axis, owners) for axis in errors.T])
    distances = np.linalg.norm(errors, axis=1)
    deviations = np.abs(distances - _medians(distances, owners)[owners])
    mads = MAD_TO_DEVIATION * _medians(deviations, owners)  # eq. 4
    thresholds = training.precision / np.maximum(mads, LEAST_MAD)

    enough = counts > training.least_matches
    return Gates(keys[enough], medians[enough], thresholds[enough])


def _medians(values: Floats, groups: Ints) -> Floats:
    ordered, counts = values[np.lexsort((values, groups))], np.bincount(groups)
    starts = np.cumsum(counts) - counts
    return np.asarray((ordered[starts + (counts - 1) // 2] + ordered[starts + counts // 2]) / 2)


def within_gates(objects: Ints, errors: Floats, gates: Gates) -> Mask:
    """Eq. 8. An object with no gate fails it; a match with no error to test cannot."""
    passes = np.isnan(errors[:, 0])
    tested = np.isin(objects, gates.objects) & ~passes
    gate = np.searchsorted(gates.objects, objects[tested])
    distances = np.linalg.norm(errors[tested] - gates.medians[gate], axis=1)
    passes[tested] = distances <= gates.thresholds[gate]
    return np.asarray(passes)


@dataclass(frozen=True)
class Passed:
    """The m matches of a batch that are within their gates."""

    features: Ints
    objects: Ints
    object_count: int
    """K."""


class GateKeeper:
    """Runs Algorithm 1 once, when the training sequence is whole, and then tests each batch."""

    def __init__(self, training: Training) -> None:
        self._training = training
        self._waiting: list[Matches] = []
        self._gates: Gates | None = None

    def __call__(self, matches: Matches, is_last: bool) -> Passed | None:
        if self._gates is None:
            self._waiting.append(matches)
            matches = joined(self._waiting)
        features, objects = matches.pairs["feature"], matches.pairs["object"]
        errors = misalignments(matches)
        if self._gates is None:
            if len(matches.features) < self._training.length and not is_last:
                return None
            self._gates = estimate_gates(features, objects, errors, self._training)
        passes = within_gates(objects, errors, self._gates)
        return Passed(features[passes], objects[passes], matches.object_count)


def embedded_score(running: ObjectScores, passed: Passed | None) -> ObjectScores:
    """Eq. 11, where f̃ is 1 if any of an object's matches with a feature passes, or else 0."""
    if passed is None:
        return running
    objects, _, holders = shared_words(passed.features, passed.objects)
    return running.plus(objects, np.log2(passed.object_count / holders))


SHORTLIST = 10
"""How many objects `rerank3d` fits. Each costs a RANSAC."""
LEAST_INLIERS = 6
"""Fewer count as none. Among all of a word's tracks, a few agree with some fit by chance."""
RANSAC_TRIES = 200
"""Matches by word alone are mostly wrong, so many samples are needed."""


def visual_score(matches: Matches) -> ObjectScores:
    """The dot product of the query's tf-idf vector with each object's, of length 1."""
    pairs = matches.pairs
    objects, frequencies, holders = shared_words(pairs["feature"], pairs["object"])
    keys, rows = np.unique(pairs["object"], return_index=True)
    norms = pairs["norm"][rows][np.searchsorted(keys, objects)]
    idf = np.log(matches.object_count / holders)
    return ObjectScores().plus(objects, idf * frequencies * idf / np.maximum(norms, 1e-9))


def reranked_in_3d(matches: Matches) -> ObjectScores:
    """An object's score is its Helmert inliers, plus its visual score scaled to below 1."""
    visual, pairs = visual_score(matches), matches.pairs
    scores = visual.scores / (1 + visual.scores.max(initial=0))
    for place, key in enumerate(visual.objects[:SHORTLIST]):
        rows = np.flatnonzero(pairs["object"] == key)
        # A word that the object has many times is a poor guess at which of them is meant.
        weights = 1 / np.bincount(pairs["feature"][rows])[pairs["feature"][rows]]
        inliers = len(helmert_inliers(matches, rows, weights, tries=RANSAC_TRIES))
        scores[place] += inliers if inliers >= LEAST_INLIERS else 0
    return ObjectScores().plus(visual.objects, scores)


def match_words(index: WordIndex, features: Received, options: Options) -> Matches:
    return index.same_word(features, options.tag)


def embedded(training: Training) -> Method[Any]:
    return published(match_words, lambda: GateKeeper(training), embedded_score, needs_3d=True)


EMBEDDED = embedded(Training())
VISUAL = ranked_at_checkpoints(match_words, visual_score)
RERANK_3D = ranked_at_checkpoints(match_words, reranked_in_3d, needs_3d=True)
