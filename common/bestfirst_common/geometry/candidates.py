"""The shortlist: the catalog views that the matches vote for, each with its own matches."""

import numpy as np
from numba import njit

from bestfirst_common.geometry.match_weights import CONTRAST, LEAST_SIZE, Weighed
from bestfirst_common.geometry.primitives import number, strongest, wrap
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


@njit(cache=True, error_model="numpy")
def shortlist(
    pairs: Records, keypoints: Floats, photos: Ints, weighed: Weighed
) -> tuple[Records, Ints]:
    """The LINKs of the candidates with most weight, and where each candidate's begin and end.

    A candidate's links are ordered by feature, then by distance.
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
    return _link(pairs, keypoints, weighed, groups, sizes, chosen)


@njit(cache=True, error_model="numpy")
def _link(
    pairs: Records, keypoints: Floats, weighed: Weighed, groups: Ints, sizes: Ints, chosen: Ints
) -> tuple[Records, Ints]:
    weights, cues, places = weighed.weights, weighed.cues, np.zeros(len(sizes), np.int32)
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
