"""Whether matched points are flat or solid, which tells an object from a picture of it."""

import numpy as np

from bestfirst_common.geometry.helmert import SAMPLE_SIZE, helmert_inliers
from bestfirst_common.index.matches import Matches
from bestfirst_common.sfm.structure import ransac_plane
from bestfirst_proto.arrays import Floats, Ints, Records
from bestfirst_proto.updates import Shape

UNKNOWN, SOLID, FLAT = range(3)
SHAPES: tuple[Shape, ...] = ("unknown", "solid", "flat")

FLAT_BELOW = 0.025
SOLID_ABOVE = 0.045
"""Thicknesses. Between them lie a print that curls and a shallow façade."""
OFF_PLANE = {FLAT: (1, 0.07), SOLID: (2.5, 0.1)}
"""A thickness leaves out this many points and this share more, as mismatches give wrong depths.
Leaving out more calls fewer posters solid, and fewer boxes."""
LEAST_POINTS = {FLAT: 14, SOLID: 8}
"""A few points of a solid easily lie in one plane, so it takes more to say `flat`."""
PLANE_TRIES = 24

CANDIDATE_SHARE = 0.15
"""An object with this share of the best score is tested in 3D, and may win by its shape."""
MAX_CANDIDATES = 8
RANSAC_TRIES = 32
INLIER_LOG_RATIO = 2.0
"""The log-likelihood ratio of a Helmert inlier of weight 1. Small, as most counted in 2D."""
STRONG_RIVAL = 5.0
"""One photo has no shape, so objects' own are looked at only if a rival has this llr."""


def measure_shapes(
    candidates: Records, matches: Matches, weights: Floats, inliers_2d: Ints
) -> None:
    """Fill in what 3D says about the best CANDIDATE rows. `inliers_2d` are rows of the matches."""
    best = candidates[:MAX_CANDIDATES]
    if np.isnan(matches.features.positions[:, 0]).all():
        is_wanted = (best["place"] == 0) & (best["llr"] > STRONG_RIVAL)
        if np.count_nonzero(is_wanted) < 2 or not best["triangulated"][is_wanted].any():
            return
    else:
        scores = best["prior"] + best["llr"]
        is_wanted = (best["place"] >= 0) & (scores > CANDIDATE_SHARE * scores.max(initial=0))
    for row in np.flatnonzero(is_wanted):
        _measure(best[row], matches, weights, inliers_2d)


def shape_of(points: Floats) -> int:
    """SOLID or FLAT if (n, 3) points show it, or else UNKNOWN."""
    # SIFT describes a point once for each of its orientations.
    points = points[np.unique(points @ (1, np.e, np.pi), return_index=True)[1]].astype(float)
    if len(points) >= LEAST_POINTS[SOLID] and _thickness(points, SOLID) > SOLID_ABOVE:
        return SOLID
    if len(points) >= LEAST_POINTS[FLAT] and _thickness(points, FLAT) < FLAT_BELOW:
        return FLAT
    return UNKNOWN


def _measure(candidate: np.void, matches: Matches, weights: Floats, inliers_2d: Ints) -> None:
    pairs, positions, key = matches.pairs, matches.features.positions, candidate["object"]
    own = np.flatnonzero(pairs["object"] == key)
    inliers_3d = helmert_inliers(matches, own, weights[own], tries=RANSAC_TRIES)
    # The heaviest few may be the sample that made the fit, and prove nothing.
    candidate["llr_3d"] = INLIER_LOG_RATIO * weights[inliers_3d[SAMPLE_SIZE:]].sum()

    rows = inliers_2d[pairs["object"][inliers_2d] == key]
    seen = positions[np.unique(pairs["feature"][rows])]
    seen = seen[np.isfinite(seen[:, 0])]
    candidate["seen_shape"], candidate["seen_points"] = shape_of(seen), len(seen)

    matched = pairs[rows]
    component = np.bincount(matched["component"][matched["component"] >= 0], minlength=1).argmax()
    known = shape_of(matched["position"][matched["component"] == component])
    # Catalog views over a short baseline may show little depth, yet fit a query that shows it.
    if known == UNKNOWN and shape_of(positions[pairs["feature"][inliers_3d]]) == SOLID:
        known = SOLID
    # A wrong match is a true point of the object too, though perhaps not of the part in view.
    points = pairs["position"][own[pairs["component"][own] == component]]
    if known == UNKNOWN:
        known = shape_of(points)
    candidate["depth"] = {SOLID: 2, UNKNOWN: len(points) > 0, FLAT: 0}[known]


def _thickness(points: Floats, shape: int) -> float:
    """The distance from their plane that most points stay within, over their median radius."""
    count, share = OFF_PLANE[shape]
    kept = len(points) - int(count + share * len(points))
    heights = ransac_plane(
        points,
        lambda samples: _heights(points, samples),
        lambda heights: np.sort(heights)[:, kept - 1],  # least quantile (Rousseeuw 1984)
        (PLANE_TRIES, 4),
    )
    plane = points[np.argsort(heights, kind="stable")[:kept]]
    radius = np.median(np.linalg.norm(points - plane.mean(axis=0), axis=1))
    return float(_heights(plane, plane).max() / radius)


def _heights(points: Floats, plane: Floats) -> Floats:
    """The distances of (n, 3) `points` from each least-squares plane of (..., k, 3) points."""
    centre = plane.mean(axis=-2, keepdims=True)
    spread = (plane - centre).swapaxes(-1, -2) @ (plane - centre)
    normal = np.linalg.eigh(spread)[1][..., :1]
    return np.asarray(np.abs((points - centre) @ normal)[..., 0])
