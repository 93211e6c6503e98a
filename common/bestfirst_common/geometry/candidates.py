"""The shortlist: the catalog views that the matches vote for, each with its own matches."""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit

from bestfirst_common.geometry.match_weights import read_only
from bestfirst_common.index.matches import Matches
from bestfirst_proto.arrays import Floats, Ints, Records

# A match as a correspondence between two photos. Points are complex numbers, x + iy.
LINK = np.dtype(
    [
        ("row", np.int32),  # in Matches.pairs
        ("feature", np.int32),
        ("track", np.int32),
        ("weight", np.float64),
        ("query", np.complex128),
        ("view", np.complex128),
        ("size", np.float64),  # of the query's keypoint
        ("angle", np.float64),  # of the query's keypoint
        ("zoom", np.float64),  # the query keypoint's size over the view keypoint's
        ("turn", np.float64),  # the query keypoint's angle less the view keypoint's, in ±π
    ],
    align=True,
)

_LEAST_SIZE = 1e-4


@dataclass(frozen=True)
class Candidates:
    """Pairs of a query photo and a catalog view, most votes first."""

    links: Records
    """LINK, ordered by candidate, then by feature, then by distance."""
    starts: Ints
    """(c + 1,): candidate i has links[starts[i]:starts[i + 1]]."""


def shortlist(matches: Matches, weights: Floats, count: int) -> Candidates:
    """The `count` candidates with most votes. A feature votes for each view once."""
    pairs, features = read_only(matches.pairs), matches.features
    groups, votes, sizes = _vote(pairs, read_only(features.photos), weights)
    chosen = strongest(votes, count)
    return Candidates(*_link(pairs, read_only(features.keypoints), weights, groups, sizes, chosen))


@njit(cache=True)
def strongest(values: Floats, count: int) -> Ints:
    """The rows of the `count` largest values, largest first. The earlier row wins a tie."""
    rows = np.empty(min(count, len(values)), np.int64)
    for row in range(len(values)):
        place = min(row, len(rows))
        while place > 0 and values[rows[place - 1]] < values[row]:
            if place < len(rows):
                rows[place] = rows[place - 1]
            place -= 1
        if place < len(rows):
            rows[place] = row
    return rows


@njit(cache=True, inline="always")
def wrap(angle: float) -> float:
    """The same angle, from −π to π."""
    return angle - math.tau * np.rint(angle * (1 / math.tau))  # type: ignore[no-any-return]


@njit(cache=True)
def _vote(pairs: Records, photos: Ints, weights: Floats) -> tuple[Ints, Floats, Ints]:
    """Each row's group (or -1 if it weighs nothing), and each group's votes and size."""
    count = len(pairs)
    mask = 1
    while mask < 2 * count:
        mask = 2 * mask + 1
    table = np.full(mask + 1, -1, np.int32)  # open addressing: a sort would take five times longer
    groups, keys = np.full(count, -1, np.int32), np.empty(count, np.int64)
    votes, sizes = np.empty(count, np.float32), np.empty(count, np.int32)
    voters = np.empty(count, np.int32)
    used = 0
    for row in range(count):
        if weights[row] <= 0:
            continue
        feature = pairs[row]["feature"]
        key = (pairs[row]["object"] * 256 + pairs[row]["view"]) * 256 + np.int64(photos[feature])
        slot = (key * 0x5851F42D4C957F2D >> 36) & mask
        while table[slot] >= 0 and keys[table[slot]] != key:
            slot = (slot + 1) & mask
        if table[slot] < 0:
            table[slot], keys[used], votes[used], sizes[used], voters[used] = used, key, 0, 0, -1
            used += 1
        group = groups[row] = table[slot]
        sizes[group] += 1
        if voters[group] != feature:
            voters[group] = feature
            votes[group] += weights[row]
    return groups, votes[:used], sizes[:used]


@njit(cache=True, error_model="numpy")
def _link(
    pairs: Records, keypoints: Floats, weights: Floats, groups: Ints, sizes: Ints, chosen: Ints
) -> tuple[Records, Ints]:
    starts = np.zeros(len(chosen) + 1, np.int64)
    places = np.full(len(sizes), -1, np.int32)
    for candidate in range(len(chosen)):
        places[chosen[candidate]] = starts[candidate]
        starts[candidate + 1] = starts[candidate] + sizes[chosen[candidate]]
    links = np.empty(starts[-1], LINK)
    for row in range(len(pairs)):
        if groups[row] < 0 or places[groups[row]] < 0:
            continue
        link, pair = links[places[groups[row]]], pairs[row]
        places[groups[row]] += 1
        feature, there = pair["feature"], pair["keypoint"]
        link["row"], link["feature"], link["track"] = row, feature, pair["track"]
        link["weight"] = weights[row]
        link["query"] = complex(keypoints[feature, 0], keypoints[feature, 1])
        link["view"] = complex(there[0], there[1])
        link["size"] = max(keypoints[feature, 2], _LEAST_SIZE)
        link["angle"] = keypoints[feature, 3]
        link["zoom"] = link["size"] / max(there[2], _LEAST_SIZE)
        link["turn"] = wrap(keypoints[feature, 3] - there[3])
    return links, starts
