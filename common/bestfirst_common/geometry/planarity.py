"""Whether points lie in a plane or stand out from it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bestfirst_common.geometry.helmert import SAMPLE_SIZE, helmert_inliers
from bestfirst_common.index.matches import Matches
from bestfirst_proto.arrays import Floats, Ints

UNKNOWN, SOLID, FLAT = range(3)

FLAT_BELOW = 0.025
SOLID_ABOVE = 0.045
"""Thicknesses. Between them lie a print that curls and a façade with little relief."""
OFF_PLANE = {FLAT: (1, 0.07), SOLID: (2.5, 0.1)}
"""A thickness leaves out this many points and this share more, as wrong links give wrong depths.
Leaving out more calls fewer posters solid, and fewer boxes."""
LEAST_POINTS = {FLAT: 14, SOLID: 8}
"""A few points of a solid easily lie in one plane, so it takes more to say `flat`."""
PLANE_TRIES = 24


def shape_of(points: Floats) -> int:
    """SOLID or FLAT if (n, 3) points show it, or else UNKNOWN."""
    points = points[_distinct(points)].astype(float)
    if len(points) >= LEAST_POINTS[SOLID] and _thickness(points, SOLID) > SOLID_ABOVE:
        return SOLID
    if len(points) >= LEAST_POINTS[FLAT] and _thickness(points, FLAT) < FLAT_BELOW:
        return FLAT
    return UNKNOWN


def _distinct(points: Floats) -> Ints:
    """The rows of different points. SIFT describes a point once for each of its orientations."""
    return np.unique(points @ (1, np.e, np.pi), return_index=True)[1]


def _thickness(points: Floats, shape: int) -> float:
    """The distance from their plane that most points stay within, over their median radius."""
    count, share = OFF_PLANE[shape]
    kept = len(points) - int(count + share * len(points))
    samples = points[np.random.default_rng(0).integers(len(points), size=(PLANE_TRIES, 4))]
    heights = _heights(points, samples)
    best = np.sort(heights)[:, kept - 1].argmin()
    plane = points[np.argsort(heights[best], kind="stable")[:kept]]
    radius = np.median(np.linalg.norm(points - plane.mean(axis=0), axis=1))
    return float(_heights(plane, plane).max() / radius)


def _heights(points: Floats, plane: Floats) -> Floats:
    """The distances of (n, 3) `points` from each least-squares plane of (..., k, 3) points."""
    centre = plane.mean(axis=-2, keepdims=True)
    spread = (plane - centre).swapaxes(-1, -2) @ (plane - centre)
    normal = np.linalg.eigh(spread)[1][..., :1]
    return np.asarray(np.abs((points - centre) @ normal)[..., 0])


CONTENDER_SHARE = 0.15
"""An object with this share of the best score is tested in 3D, and may win by its shape."""
MAX_CONTENDERS = 8
RANSAC_TRIES = 32
INLIER_GAIN = 2.0
"""What a Helmert inlier of weight 1 earns. It is small, since most have earned in 2D already."""
SURELY_FLAT = 30
"""With fewer matched points, a plane may be just the best-lit face of a box."""
PATIENCE = 248
"""A verdict waits this many features for the shape to show, as long as they bring positions."""


@dataclass(frozen=True)
class Solidity:
    """What 3D says about each of k objects."""

    gains: Floats
    """To add to the score."""
    preferences: Floats
    """To add to the score for the ranking alone: a poster of a building is still of it."""
    shapes: Ints
    """Of what the camera saw there."""
    undecided: bool
    """Whether more features may yet show the shape."""


@dataclass(frozen=True)
class _Contender:
    gain: float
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
) -> Solidity:
    """Test the `objects`, which come best first.

    `inliers_2d` are rows of the matches, and `sure` the places of the objects that 2D is sure of.
    """
    gains, preferences = np.zeros((2, len(objects)), np.float32)
    shapes = np.zeros(len(objects), np.int8)
    count = np.count_nonzero(scores[:MAX_CONTENDERS] > CONTENDER_SHARE * scores.max(initial=0))
    contenders = [_examine(matches, weights, inliers_2d, key) for key in objects[:count]]
    gains[:count] = [contender.gain for contender in contenders]
    shapes[:count] = [contender.seen for contender in contenders]

    # An object and a picture of it match the same features. Only their shapes tell them apart.
    sure = [place for place in sure if place < count]
    twins = [place for place in sure if _overlap(contenders[sure[0]], contenders[place])]
    seen = next((shape for shape in (SOLID, FLAT) if shape in shapes[twins]), UNKNOWN)
    shapes[twins] = seen
    if seen != UNKNOWN:
        totals = (scores + gains)[twins]
        suits = np.array([_suits(contenders[place], seen) for place in twins])
        ceiling = totals[suits.argmax()] / 2
        preferences[twins] = np.where(suits < suits.max(), np.minimum(ceiling - totals, 0), 0)

    positions = matches.features.positions
    may_show = len(positions) < PATIENCE and bool(np.isfinite(positions[-1:]).any())
    shown = seen == SOLID or (seen == FLAT and len(contenders[twins[0]].features) >= SURELY_FLAT)
    settled = shown and np.count_nonzero(preferences[twins] == 0) == 1
    return Solidity(gains, preferences, shapes, may_show and not settled)


def _overlap(one: _Contender, other: _Contender) -> bool:
    shared = np.isin(one.features, other.features).sum()
    return bool(2 * shared > min(len(one.features), len(other.features)))


def _suits(contender: _Contender, seen: int) -> int:
    """How well an object's shape suits what was seen. One scan of a poster has no known shape."""
    if contender.known == FLAT:
        return -1 if seen == SOLID else 0
    # Points that are not plainly flat speak a little for a solid.
    solidity = 2 if contender.known == SOLID else int(contender.has_depth)
    return solidity if seen == SOLID else -solidity


def _examine(matches: Matches, weights: Floats, inliers_2d: Ints, key: int) -> _Contender:
    pairs, positions = matches.pairs, matches.features.positions
    own = np.flatnonzero(pairs["object"] == key)
    inliers_3d = helmert_inliers(matches, own, weights[own], tries=RANSAC_TRIES)
    # The heaviest few may be the sample that made the fit, and prove nothing.
    gain = INLIER_GAIN * float(weights[inliers_3d[SAMPLE_SIZE:]].sum())

    rows = inliers_2d[pairs["object"][inliers_2d] == key]
    rows = rows[np.isfinite(positions[pairs["feature"][rows], 0])]
    features, first = np.unique(pairs["feature"][rows], return_index=True)
    matched = pairs[rows[first]]
    component = np.bincount(matched["component"][matched["component"] >= 0], minlength=1).argmax()
    known = shape_of(matched["position"][matched["component"] == component])
    # Catalog views over a short baseline may show little relief, yet fit a query that shows it.
    if known == UNKNOWN and shape_of(positions[pairs["feature"][inliers_3d]]) == SOLID:
        known = SOLID
    # A wrong match is a true point of the object too, though perhaps not of the part in view.
    points = pairs["position"][own[pairs["component"][own] == component]]
    if known == UNKNOWN:
        known = shape_of(points)
    return _Contender(gain, features, shape_of(positions[features]), known, len(points) > 0)
