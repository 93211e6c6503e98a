"""What a fit earns: so much for each inlier, and a little for a likely pose."""

import cmath
import math

import numpy as np
from numba import njit

from bestfirst_common.geometry.match_weights import framing
from bestfirst_common.geometry.primitives import squared
from bestfirst_proto.arrays import Floats, Ints, Records

INLIER_CUES = (
    "constant",
    "log_tracks",
    "log_features",  # more features give chance more tries
    "contrast",
    "log_size",
    "misalignment",
    "uncertainty",  # a loose fit is easy to agree with
    "zoom_error",
    "turn_error",
    "shared_patch",  # with other inliers' patches, which then show the same thing twice
    "crowding",  # inliers nearby, as in one logo or one window
)
FIT_CUES = ("votes", "upright", "same_place", "same_framing")

USUAL_FEATURES = 64
CROWD_RADIUS = 0.1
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
                    share = 2 * step * trust / (trust + inlier["trust"])
                    overlap += share / (1 + apart / (link["size"] * neighbour["size"])) ** 2
                    crowding += share / (1 + apart / CROWD_RADIUS**2) ** 2
            cues[row, 0], cues[row, 1], cues[row, 2] = 1.0, log_tracks, log_features
            cues[row, 3], cues[row, 4] = link["contrast"], math.log(link["size"] / 0.02)
            cues[row, 5] = math.log(1 + inlier["misalignment"] / (4 * inlier["variance"]))
            cues[row, 6] = math.log(inlier["variance"] / 0.02**2)
            cues[row, 7], cues[row, 8] = abs(inlier["zoom"]), abs(inlier["turn"])
            cues[row, 9], cues[row, 10] = math.log(1 + overlap), math.log(1 + crowding)
    return cues


@njit(cache=True, error_model="numpy")
def fit_cues(votes: Floats, transforms: Floats, view_extents: Floats, extents: Floats) -> Floats:
    """`votes` are those of each fit's object, and `extents` those of its query photo."""
    cues = np.empty((len(votes), len(FIT_CUES)), np.float64)
    for fit in range(len(votes)):
        middle = complex(view_extents[fit, 0] / 2, view_extents[fit, 1] / 2)
        centre = project(transforms[fit], middle)
        across = (project(transforms[fit], middle + 0.01) - centre) * 100
        shift = centre - complex(extents[fit, 0] / 2, extents[fit, 1] / 2)
        upright, size, place = framing(cmath.phase(across), abs(across), shift)
        cues[fit, 0], cues[fit, 1], cues[fit, 2] = votes[fit], upright, place
        cues[fit, 3] = upright * size * place
    return cues


@njit(cache=True, error_model="numpy")
def project(transform: Floats, point: complex) -> complex:
    """Where a homography puts `point`. What lies behind the camera goes far away."""
    x, y = point.real, point.imag
    nearness = 1 / max(transform[2, 0] * x + transform[2, 1] * y + transform[2, 2], 1e-6)
    return complex(
        (transform[0, 0] * x + transform[0, 1] * y + transform[0, 2]) * nearness,
        (transform[1, 0] * x + transform[1, 1] * y + transform[1, 2]) * nearness,
    )
