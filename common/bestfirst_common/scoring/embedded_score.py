"""The embedded 3D geometry score: equations 8 and 11 of Wu, Li and Flierl."""

from dataclasses import dataclass

import numpy as np

from bestfirst_common.geometry.algorithm_1 import Gates
from bestfirst_common.scoring.object_scores import ObjectScores, shared_words
from bestfirst_proto.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class GatedMatches:
    """A query's m visual matches, and the gates that its training sequence gave."""

    features: Ints
    objects: Ints
    errors: Floats
    """(m, 3), NaN where either side has no position."""
    gates: Gates
    object_count: int
    """K."""


def within_gates(objects: Ints, errors: Floats, gates: Gates) -> Mask:
    """Eq. 8. An object with no gate fails it; a match with no error to test cannot."""
    passes = np.isnan(errors[:, 0])
    tested = np.isin(objects, gates.objects) & ~passes
    gate = np.searchsorted(gates.objects, objects[tested])
    distances = np.linalg.norm(errors[tested] - gates.medians[gate], axis=1)
    passes[tested] = distances <= gates.thresholds[gate]
    return np.asarray(passes)


def embedded_score(matches: GatedMatches) -> ObjectScores:
    """Eq. 11, where f̃ is 1 if any of an object's matches with a feature passes, or else 0."""
    passes = within_gates(matches.objects, matches.errors, matches.gates)
    objects, _, holders = shared_words(matches.features[passes], matches.objects[passes])
    return ObjectScores.summed(objects, np.log2(matches.object_count / holders))
