"""Whether points lie in a plane or stand out from it."""

import numpy as np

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
