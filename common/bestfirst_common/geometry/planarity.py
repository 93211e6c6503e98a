"""Whether matched points are flat or solid, which tells an object from a picture of it.

`weigh_in_3d` adds this, and the inliers of a Helmert fit, to the 2D evidence of `auto`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bestfirst_common.geometry.helmert import SAMPLE_SIZE, helmert_inliers
from bestfirst_common.index.matches import Matches
from bestfirst_common.sfm.structure import ransac_plane
from bestfirst_proto.arrays import Floats, Ints

UNKNOWN, SOLID, FLAT = range(3)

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
SURELY_FLAT = 30
"""With fewer matched points, a plane may be just the best-lit face of a box."""
FEATURES_TO_WAIT = 248
"""A verdict waits this many features for the shape to show, as long as they bring positions."""


@dataclass(frozen=True)
class Planarity:
    """What 3D says about each of k objects."""

    log_ratios: Floats
    """To add to the score."""
    preferences: Floats
    """To add to the score for the ranking alone: a poster of a building is still of it."""
    shapes: Ints
    """Of what the camera saw there."""
    undecided: bool
    """Whether more features may yet show the shape."""


@dataclass(frozen=True)
class _Candidate:
    log_ratio: float
    features: Ints
    """The matched features that have a position."""
    seen: int
    """Their shape in the query."""
    known: int
    """Their shape in the catalog."""
    has_depth: bool
    """Whether the catalog has a 3D point for any match of the object, right or wrong."""


def weigh_in_3d(
    matches: Matches,
    weights: Floats,
    inliers_2d: Ints,
    objects: Ints,
    scores: Floats,
    sure: Sequence[int],
) -> Planarity:
    """Test the `objects`, which come best first.

    `inliers_2d` are rows of the matches, and `sure` the places of the objects that 2D is sure of.
    """
    log_ratios, preferences = np.zeros((2, len(objects)), np.float32)
    shapes = np.zeros(len(objects), np.int8)
    count = np.count_nonzero(scores[:MAX_CANDIDATES] > CANDIDATE_SHARE * scores.max(initial=0))
    candidates = [_examine(matches, weights, inliers_2d, key) for key in objects[:count]]
    log_ratios[:count] = [candidate.log_ratio for candidate in candidates]
    shapes[:count] = [candidate.seen for candidate in candidates]

    # An object and a picture of it match the same features. Only their shapes tell them apart.
    sure = [place for place in sure if place < count]
    lookalikes = [place for place in sure if _overlap(candidates[sure[0]], candidates[place])]
    seen = next((shape for shape in (SOLID, FLAT) if shape in shapes[lookalikes]), UNKNOWN)
    shapes[lookalikes] = seen
    if seen != UNKNOWN:
        totals = (scores + log_ratios)[lookalikes]
        suits = np.array([_suits(candidates[place], seen) for place in lookalikes])
        ceiling = totals[suits.argmax()] / 2
        preferences[lookalikes] = np.where(suits < suits.max(), np.minimum(ceiling - totals, 0), 0)

    positions = matches.features.positions
    may_show = len(positions) < FEATURES_TO_WAIT and bool(np.isfinite(positions[-1:]).any())
    shown = seen == SOLID or (
        seen == FLAT and len(candidates[lookalikes[0]].features) >= SURELY_FLAT
    )
    settled = shown and np.count_nonzero(preferences[lookalikes] == 0) == 1
    return Planarity(log_ratios, preferences, shapes, may_show and not settled)


def shape_of(points: Floats) -> int:
    """SOLID or FLAT if (n, 3) points show it, or else UNKNOWN."""
    # SIFT describes a point once for each of its orientations.
    points = points[np.unique(points @ (1, np.e, np.pi), return_index=True)[1]].astype(float)
    if len(points) >= LEAST_POINTS[SOLID] and _thickness(points, SOLID) > SOLID_ABOVE:
        return SOLID
    if len(points) >= LEAST_POINTS[FLAT] and _thickness(points, FLAT) < FLAT_BELOW:
        return FLAT
    return UNKNOWN


def _examine(matches: Matches, weights: Floats, inliers_2d: Ints, key: int) -> _Candidate:
    pairs, positions = matches.pairs, matches.features.positions
    own = np.flatnonzero(pairs["object"] == key)
    inliers_3d = helmert_inliers(matches, own, weights[own], tries=RANSAC_TRIES)
    # The heaviest few may be the sample that made the fit, and prove nothing.
    log_ratio = INLIER_LOG_RATIO * float(weights[inliers_3d[SAMPLE_SIZE:]].sum())

    rows = inliers_2d[pairs["object"][inliers_2d] == key]
    rows = rows[np.isfinite(positions[pairs["feature"][rows], 0])]
    features, first = np.unique(pairs["feature"][rows], return_index=True)
    matched = pairs[rows[first]]
    component = np.bincount(matched["component"][matched["component"] >= 0], minlength=1).argmax()
    known = shape_of(matched["position"][matched["component"] == component])
    # Catalog views over a short baseline may show little depth, yet fit a query that shows it.
    if known == UNKNOWN and shape_of(positions[pairs["feature"][inliers_3d]]) == SOLID:
        known = SOLID
    # A wrong match is a true point of the object too, though perhaps not of the part in view.
    points = pairs["position"][own[pairs["component"][own] == component]]
    if known == UNKNOWN:
        known = shape_of(points)
    return _Candidate(log_ratio, features, shape_of(positions[features]), known, len(points) > 0)


def _overlap(one: _Candidate, other: _Candidate) -> bool:
    shared = np.isin(one.features, other.features).sum()
    return bool(2 * shared > min(len(one.features), len(other.features)))


def _suits(candidate: _Candidate, seen: int) -> int:
    """How well an object's shape suits what was seen. One scan of a poster has no known shape."""
    if candidate.known == FLAT:
        return -1 if seen == SOLID else 0
    # Points that are not plainly flat speak a little for a solid.
    for_solid = 2 if candidate.known == SOLID else int(candidate.has_depth)
    return for_solid if seen == SOLID else -for_solid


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
