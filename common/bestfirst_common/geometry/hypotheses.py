"""The views that the matches vote for, and a first similarity transform for each.

One match gives a whole transform by its keypoints' scale and angle, as in Philbin et al., "Object
retrieval with large vocabularies and fast spatial matching" (2007).
"""

import math

import numpy as np
from numba import njit

from bestfirst_common.geometry.match_weights import LEAST_SIZE, Weighed
from bestfirst_common.geometry.primitives import number, squared, strongest, wrap
from bestfirst_proto.arrays import Floats, Ints, Records

SHORTLIST = 64
"""Pairs of a query photo and a view whose geometry is tried. It also bounds `ties`."""
LEAST_WEIGHT = 0.002
"""A fainter match is not tested. In a small catalog that is most of them."""

TRAINING_MATCHES = 12
"""A candidate's strongest matches, each tried as the transform. More find fainter objects."""

# Loose enough for a change of viewpoint; looser lets in more chance matches.
MAX_ROTATION = 0.5
MAX_SCALE = 1.7
SLACK = 0.01
SLACK_PER_DISTANCE = 0.3

TRACK_SLOTS = 8192
"""The size of the tables that count a track once. A view has no more features than this."""


# A match as a correspondence between two photos. Points are complex numbers, x + iy.
CORRESPONDENCE = np.dtype(
    [
        ("row", np.int32),  # in Matches.pairs
        ("feature", np.int32),
        ("track", np.int32),
        ("weight", np.float64),
        ("contrast", np.float64),
        ("lead", np.float64),
        ("query", np.complex128),
        ("view", np.complex128),
        ("size", np.float64),  # of the query's keypoint
        ("angle", np.float64),  # of the query's keypoint
        ("scale", np.float64),  # the query keypoint's size over the view keypoint's
        ("rotation", np.float64),  # the query keypoint's angle less the view keypoint's, in ±π
    ],
    align=True,
)


@njit(cache=True, error_model="numpy")
def shortlist(
    pairs: Records, keypoints: Floats, photos: Ints, weighed: Weighed
) -> tuple[Records, Ints]:
    """The CORRESPONDENCE rows of the heaviest candidates, and where each candidate's begin.

    A candidate's correspondences are ordered by feature, then by distance.
    """
    keys = np.empty(len(pairs), np.int64)
    for row in range(len(pairs)):
        view, photo = pairs[row]["view"], photos[pairs[row]["feature"]]
        keys[row] = (weighed.objects[row] * 256 + view) * 256 + photo
    groups, count = number(keys)
    totals, sizes, tested = np.zeros(count, np.float64), np.zeros(count, np.int32), 0
    for row, weight in enumerate(weighed.weights):
        if weight >= LEAST_WEIGHT:
            tested += sizes[groups[row]] == 0
            totals[groups[row]] += weight
            sizes[groups[row]] += 1
    chosen = strongest(totals, min(SHORTLIST, tested))
    return _gather(pairs, keypoints, weighed, groups, sizes, chosen)


@njit(cache=True, error_model="numpy")
def _gather(
    pairs: Records, keypoints: Floats, weighed: Weighed, groups: Ints, sizes: Ints, chosen: Ints
) -> tuple[Records, Ints]:
    weights, predictors = weighed.weights, weighed.predictors
    cursors, starts = np.zeros(len(sizes), np.int32), np.zeros(len(chosen) + 1, np.int64)
    for candidate in range(len(chosen)):
        cursors[chosen[candidate]] = starts[candidate] + 1  # so that 0 marks the others
        starts[candidate + 1] = starts[candidate] + sizes[chosen[candidate]]
    correspondences = np.empty(starts[-1], CORRESPONDENCE)
    for row in range(len(pairs)):
        if not (cursors[groups[row]] and weights[row] >= LEAST_WEIGHT):
            continue
        new, pair = correspondences[cursors[groups[row]] - 1], pairs[row]
        cursors[groups[row]] += 1
        feature, there = pair["feature"], pair["keypoint"]
        new["row"], new["feature"], new["track"] = row, feature, pair["track"]
        new["weight"] = weights[row]
        new["contrast"], new["lead"] = predictors[row]["contrast"], predictors[row]["lead"]
        new["query"] = complex(keypoints[feature, 0], keypoints[feature, 1])
        new["view"] = complex(there[0], there[1])
        new["size"], new["angle"] = max(keypoints[feature, 2], LEAST_SIZE), keypoints[feature, 3]
        new["scale"] = new["size"] / max(there[2], LEAST_SIZE)
        new["rotation"] = wrap(keypoints[feature, 3] - there[3])
    return correspondences, starts


@njit(cache=True, error_model="numpy")
def best_seeds(correspondences: Records, starts: Ints) -> tuple[Ints, Floats]:
    """For each candidate, the correspondence whose transform gathers most weight, and how much."""
    count = len(starts) - 1
    seeds, supports = np.empty(count, np.int64), np.zeros(count, np.float64)
    weights = np.empty(len(correspondences), np.float64)
    for row in range(len(correspondences)):
        weights[row] = correspondences[row]["weight"]
    counted = np.zeros(TRACK_SLOTS, np.int32)
    for candidate in range(count):
        start, end = starts[candidate], starts[candidate + 1]
        for row in strongest(weights[start:end], TRAINING_MATCHES):
            support = _support(correspondences, start, end, start + row, counted)
            if support >= supports[candidate]:
                seeds[candidate], supports[candidate] = start + row, support
    return seeds, supports


@njit(cache=True)
def linear_part(seed: np.void) -> complex:
    """The factor that scales and turns the view as `seed` says."""
    return complex(
        seed["scale"] * math.cos(seed["rotation"]), seed["scale"] * math.sin(seed["rotation"])
    )


@njit(cache=True, error_model="numpy", inline="always")
def agreement(correspondence: np.void, seed: np.void, factor: complex) -> float:
    """From 1, where it lies just where `seed` puts it, to 0 at the tolerance and beyond."""
    offset = correspondence["query"] - seed["query"]
    misalignment = squared(offset - factor * (correspondence["view"] - seed["view"]))
    # A cheap bound first, which few pass. The processor cannot predict the other tests.
    if misalignment > 2 * (SLACK**2 + SLACK_PER_DISTANCE**2 * squared(offset)):
        return 0.0
    is_alike = (
        (abs(wrap(correspondence["rotation"] - seed["rotation"])) <= MAX_ROTATION)
        & (correspondence["scale"] <= seed["scale"] * MAX_SCALE)
        & (seed["scale"] <= correspondence["scale"] * MAX_SCALE)
    )
    tolerance = SLACK + SLACK_PER_DISTANCE * math.sqrt(squared(offset))
    return float(is_alike * max(1 - misalignment / tolerance**2, 0.0))


@njit(cache=True, error_model="numpy")
def _support(correspondences: Records, start: int, end: int, seed: int, counted: Ints) -> float:
    """The weight that agrees with `seed`, with each feature and each track counted once."""
    factor = linear_part(correspondences[seed])
    support, feature = 0.0, -1
    for row in range(start, end):
        correspondence = correspondences[row]
        agrees = agreement(correspondence, correspondences[seed], factor)
        slot = correspondence["track"] & (TRACK_SLOTS - 1)
        if agrees > 0 and correspondence["feature"] != feature and counted[slot] != seed + 1:
            feature, counted[slot] = correspondence["feature"], seed + 1
            support += correspondence["weight"] * (1 + agrees) / 2
    return support
