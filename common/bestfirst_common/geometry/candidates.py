"""The shortlist: the catalog views that the matches vote for, each with its own matches."""

import numpy as np
from numba import njit

from bestfirst_common.geometry.match_weights import CONTRAST, LEAST_SIZE, Weighed
from bestfirst_common.geometry.primitives import number, read_only, strongest, wrap
from bestfirst_common.index.matches import Matches
from bestfirst_proto.arrays import Floats, Ints, Records

SHORTLIST = 64
"""Pairs of a query photo and a view whose geometry is tried. It also bounds `ties`."""
LEAST_WEIGHT = 0.002
"""A fainter match is not tested. In a small catalog that is most of them."""

# A match as a correspondence between two photos. Points are complex numbers, x + iy.
LINK = np.dtype(
    [
        ("row", np.int32),  # in Matches.pairs
        ("feature", np.int32),
        ("track", np.int32),
        ("weight", np.float64),
        ("contrast", np.float64),
        ("query", np.complex128),
        ("view", np.complex128),
        ("size", np.float64),  # of the query's keypoint
        ("angle", np.float64),  # of the query's keypoint
        ("zoom", np.float64),  # the query keypoint's size over the view keypoint's
        ("turn", np.float64),  # the query keypoint's angle less the view keypoint's, in ±π
    ],
    align=True,
)


def shortlist(matches: Matches, weighed: Weighed) -> tuple[Records, Ints]:
    """The LINKs of the candidates with most weight, and where each candidate's begin and end.

    A candidate's links are ordered by feature, then by distance.
    """
    pairs, features = read_only(matches.pairs), matches.features
    photos = features.photos[pairs["feature"]]
    groups = number((weighed.objects * 256 + pairs["view"]) * 256 + photos)
    totals = np.bincount(groups, weighed.weights * (weighed.weights >= LEAST_WEIGHT))
    chosen = strongest(totals.astype(np.float64), min(SHORTLIST, int((totals > 0).sum())))
    keypoints = read_only(features.keypoints)
    return _link(pairs, keypoints, weighed.weights, weighed.cues, groups, chosen)


@njit(cache=True, error_model="numpy")
def _link(
    pairs: Records, keypoints: Floats, weights: Floats, cues: Floats, groups: Ints, chosen: Ints
) -> tuple[Records, Ints]:
    sizes, places = np.zeros(len(pairs), np.int32), np.zeros(len(pairs), np.int32)
    for row in range(len(pairs)):
        sizes[groups[row]] += weights[row] >= LEAST_WEIGHT
    starts = np.zeros(len(chosen) + 1, np.int64)
    for candidate in range(len(chosen)):
        places[chosen[candidate]] = starts[candidate] + 1  # so that 0 marks the others
        starts[candidate + 1] = starts[candidate] + sizes[chosen[candidate]]
    links = np.empty(starts[-1], LINK)
    for row in range(len(pairs)):
        if not (places[groups[row]] and weights[row] >= LEAST_WEIGHT):
            continue
        link, pair = links[places[groups[row]] - 1], pairs[row]
        places[groups[row]] += 1
        feature, there = pair["feature"], pair["keypoint"]
        link["row"], link["feature"], link["track"] = row, feature, pair["track"]
        link["weight"], link["contrast"] = weights[row], cues[row, CONTRAST]
        link["query"] = complex(keypoints[feature, 0], keypoints[feature, 1])
        link["view"] = complex(there[0], there[1])
        link["size"], link["angle"] = max(keypoints[feature, 2], LEAST_SIZE), keypoints[feature, 3]
        link["zoom"] = link["size"] / max(there[2], LEAST_SIZE)
        link["turn"] = wrap(keypoints[feature, 3] - there[3])
    return links, starts
