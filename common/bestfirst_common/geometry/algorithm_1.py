"""Algorithm 1 of Wu, Li and Flierl: 3D geometric error estimation from the training sequence."""

from dataclasses import dataclass

import numpy as np

from bestfirst_common.index.matches import Matches
from bestfirst_proto.arrays import Floats, Ints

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
    """(m, 3): each match's e = w − g, or NaN. Only an object's first part is its frame."""
    pairs = matches.pairs
    errors = pairs["position"] - matches.features.positions[pairs["feature"]]
    return np.where((pairs["part"] == 0)[:, None], errors, np.nan)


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
