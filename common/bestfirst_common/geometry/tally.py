"""From fits to objects, with no feature counted twice."""

import numpy as np
from numba import njit

from bestfirst_common.geometry.primitives import strongest
from bestfirst_proto.arrays import Floats, Ints, Records

FURTHER_FIT_COST = 5.0
"""What an object's second and later fits pay first, in nats, since each is another try at luck."""


@njit(cache=True)
def tally(
    objects: Ints, priors: Floats, links: Records, gains: Floats, bounds: Ints, feature_count: int
) -> tuple[Ints, Floats]:
    """Each object's best fit and its score, best first."""
    totals = np.empty(len(objects), np.float64)
    for fit in range(len(objects)):
        totals[fit] = priors[fit]
        for row in range(bounds[fit], bounds[fit + 1]):
            totals[fit] += gains[row]
    order = strongest(totals, len(totals))
    leaders, scores, count = np.empty(len(order), np.int64), np.empty(len(order), np.float64), 0
    earned, earners = np.zeros(feature_count, np.float64), np.zeros(feature_count, np.int32)
    done = np.zeros(len(order), np.int32)
    for leader in order:
        if done[leader]:
            continue
        count += 1
        score = priors[leader]
        for fit in order:
            if objects[fit] != objects[leader]:
                continue
            done[fit], fresh = 1, 0.0
            for row in range(bounds[fit], bounds[fit + 1]):
                feature = links[row]["feature"]
                before = earned[feature] if earners[feature] == count else 0.0
                fresh += max(gains[row] - before, 0.0)
                earned[feature], earners[feature] = max(gains[row], before), count
            score += fresh if fit == leader else max(fresh - FURTHER_FIT_COST, 0.0)
        leaders[count - 1], scores[count - 1] = leader, score
    ranking = strongest(scores[:count], count)
    for place in range(count):
        order[place], totals[place] = leaders[ranking[place]], scores[ranking[place]]
    return order[:count], totals[:count]
