"""A first, loose fit: one match gives a whole similarity transform by its scale and angle."""

import math

import numpy as np
from numba import njit

from bestfirst_common.geometry.primitives import squared, strongest, wrap
from bestfirst_proto.arrays import Floats, Ints, Records

TRAINING_MATCHES = 12
"""A candidate's strongest matches, each tried as the transform. More find fainter objects."""

# Loose enough for a change of viewpoint; looser lets in more chance matches.
MAX_TURN = 0.5
MAX_ZOOM = 1.7
SLACK = 0.01
SLACK_PER_DISTANCE = 0.3

TRACK_SLOTS = 8192
"""The size of the tables that count a track once. A view has no more features than this."""


@njit(cache=True, error_model="numpy")
def best_seeds(links: Records, starts: Ints) -> tuple[Ints, Floats]:
    """For each candidate, the link whose transform gathers most weight, and that weight."""
    count = len(starts) - 1
    seeds, supports = np.empty(count, np.int64), np.zeros(count, np.float64)
    weights = np.empty(len(links), np.float64)
    for row in range(len(links)):
        weights[row] = links[row]["weight"]
    counted = np.zeros(TRACK_SLOTS, np.int32)
    for candidate in range(count):
        start, end = starts[candidate], starts[candidate + 1]
        for row in strongest(weights[start:end], TRAINING_MATCHES):
            support = _support(links, start, end, start + row, counted)
            if support >= supports[candidate]:
                seeds[candidate], supports[candidate] = start + row, support
    return seeds, supports


@njit(cache=True)
def linear_part(seed: np.void) -> complex:
    """The factor that scales and turns the view as `seed` says."""
    return complex(seed["zoom"] * math.cos(seed["turn"]), seed["zoom"] * math.sin(seed["turn"]))


@njit(cache=True, error_model="numpy", inline="always")
def agreement(link: np.void, seed: np.void, factor: complex) -> float:
    """From 1, where `link` lies just where `seed` puts it, to 0 at the tolerance and beyond."""
    offset = link["query"] - seed["query"]
    misalignment = squared(offset - factor * (link["view"] - seed["view"]))
    # A cheap bound first, which few links pass. The other tests are coin tosses for the processor.
    if misalignment > 2 * (SLACK**2 + SLACK_PER_DISTANCE**2 * squared(offset)):
        return 0.0
    is_alike = (
        (abs(wrap(link["turn"] - seed["turn"])) <= MAX_TURN)
        & (link["zoom"] <= seed["zoom"] * MAX_ZOOM)
        & (seed["zoom"] <= link["zoom"] * MAX_ZOOM)
    )
    tolerance = SLACK + SLACK_PER_DISTANCE * math.sqrt(squared(offset))
    return float(is_alike * max(1 - misalignment / tolerance**2, 0.0))


@njit(cache=True, error_model="numpy")
def _support(links: Records, start: int, end: int, seed: int, counted: Ints) -> float:
    """The weight that agrees with `seed`, with each feature and each track counted once."""
    factor = linear_part(links[seed])
    support, feature = 0.0, -1
    for row in range(start, end):
        link = links[row]
        agrees = agreement(link, links[seed], factor)
        slot = link["track"] & (TRACK_SLOTS - 1)
        if agrees > 0 and link["feature"] != feature and counted[slot] != seed + 1:
            feature, counted[slot] = link["feature"], seed + 1
            support += link["weight"] * (1 + agrees) / 2
    return support
