"""What a fit earns: so much for each inlier, and a little for a likely pose."""

import cmath
import math

import numpy as np
from numba import njit

from bestfirst_common.geometry.match_weights import framing
from bestfirst_common.geometry.primitives import combine, project, softplus, squared
from bestfirst_proto.arrays import Floats, Ints, Records

INLIER_CUES = (
    "constant",
    "log_tracks",
    "log_features",  # more features give chance more tries
    "contrast",
    "log_weight",
    "misalignment",
    "uncertainty",  # a loose fit is easy to agree with
    "zoom_error",
    "shared_patch",  # with other inliers' patches, which then show the same thing twice
    "crowding",  # inliers nearby, as in one logo or one window
)
FIT_CUES = ("votes", "upright", "same_place")

USUAL_FEATURES = 64
USUAL_WEIGHT = 0.1
USUAL_VARIANCE = 0.02**2
CROWD_RADIUS = 0.1
"""In longer sides. Inliers this close in both photos are far from independent."""
_NEIGHBOURS = 48
"""An inlier's crowd is counted among this many others, which keeps the work linear."""


@njit(cache=True, error_model="numpy")
def inlier_cues(
    links: Records, inliers: Records, bounds: Ints, log_tracks: float, log_features: float
) -> Floats:
    cues = np.empty((len(inliers), len(INLIER_CUES)), np.float64)
    for fit in range(len(bounds) - 1):
        start, end = bounds[fit], bounds[fit + 1]
        step = (end - start) // _NEIGHBOURS + 1
        for row in range(start, end):
            inlier = inliers[row]
            link, overlap, crowding = links[inlier["link"]], 0.0, 0.0
            for other in range(start, end, step):
                if other != row:
                    neighbour, trust = links[inliers[other]["link"]], inliers[other]["trust"]
                    apart = squared(link["query"] - neighbour["query"])
                    widest = max(apart, squared(link["view"] - neighbour["view"]))
                    share = 2 * step * trust / (trust + inlier["trust"])
                    overlap += share / (1 + apart / (link["size"] * neighbour["size"])) ** 2
                    crowding += share / (1 + widest / CROWD_RADIUS**2) ** 2
            cues[row, 0], cues[row, 1], cues[row, 2] = 1.0, log_tracks, log_features
            cues[row, 3], cues[row, 4] = link["contrast"], math.log(link["weight"] / USUAL_WEIGHT)
            cues[row, 5] = math.log(1 + inlier["misalignment"] / (4 * inlier["variance"]))
            cues[row, 6] = math.log(inlier["variance"] / USUAL_VARIANCE)
            cues[row, 7] = abs(inlier["zoom"])
            cues[row, 8], cues[row, 9] = math.log(1 + overlap), math.log(1 + crowding)
    return cues


@njit(cache=True)
def gains_of(cues: Floats, coefficients: Floats) -> Floats:
    gains = combine(cues, coefficients)
    for row in range(len(gains)):
        gains[row] = softplus(gains[row])
    return gains


@njit(cache=True, error_model="numpy")
def fit_cues(votes: Floats, transforms: Floats, view_extents: Floats, extents: Floats) -> Floats:
    """`votes` are each fit's object's share of the most, and `extents` those of its query photo."""
    cues = np.empty((len(votes), len(FIT_CUES)), np.float64)
    for fit in range(len(votes)):
        middle = complex(view_extents[fit, 0] / 2, view_extents[fit, 1] / 2)
        centre = project(transforms[fit], middle)
        across = (project(transforms[fit], middle + 0.01) - centre) * 100
        shift = centre - complex(extents[fit, 0] / 2, extents[fit, 1] / 2)
        upright, _, place = framing(cmath.phase(across), abs(across), shift)
        cues[fit, 0], cues[fit, 1], cues[fit, 2] = votes[fit], upright, place
    return cues
