"""Whether matched points are flat or solid, which tells an object from a picture of it."""

import cv2
import numpy as np

from bestfirst_common.geometry.helmert import SAMPLE_SIZE, helmert_inliers
from bestfirst_common.imaging.patches import mapped
from bestfirst_common.index.matches import Matches
from bestfirst_common.sfm.structure import ransac_plane
from bestfirst_proto.arrays import Floats, Ints, Mask, Records
from bestfirst_proto.features import Located
from bestfirst_proto.limits import MAX_PHOTOS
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
NEIGHBOURS = 5
MOST_STRAYS = 0.25
"""With a larger share of the points off the main plane, none of them is taken for a mismatch."""
STRAY_THICKNESS = 0.15
"""Strays that make it thicker may be true, as a lamp post before a façade is."""
MIDDLE, LEAST_IN_THE_MIDDLE = 0.5, 0.2
"""A share of a view's width and height, and the share of a flat object's points that lie there."""
PLANE_NOISE = 0.003
"""In longer sides: the most that a flat object's keypoints lie off its homography, as a median."""
DISTORTION = 0.05
"""What a lens adds to that, over the cube of the points' spread in the photo."""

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
    points = points[_distinct(points)].astype(float)
    if len(points) >= LEAST_POINTS[SOLID] and _thickness(points, SOLID) > SOLID_ABOVE:
        return SOLID
    if len(points) >= LEAST_POINTS[FLAT] and _thickness(points, FLAT) < FLAT_BELOW:
        return FLAT
    return UNKNOWN


def seen_shape(matched: Records, features: Located, *, is_solid: bool) -> int:
    """What a query shows of an object, from the MATCH rows of its inliers that have a position.

    `is_solid` says that the catalog's own points of the object are.
    """
    rows = np.unique(matched["feature"])
    rows = rows[_distinct(features.positions[rows])]
    if len(rows) < LEAST_POINTS[SOLID]:
        return UNKNOWN
    points = features.positions[rows].astype(float)
    if (shape := shape_of(points)) != FLAT:
        is_stray = _strays(points, features.keypoints[rows, :2])
        without = shape_of(points[~is_stray]) if is_stray.any() else shape
        if without != SOLID:
            is_in_doubt = shape == SOLID or _thickness(points, FLAT) > STRAY_THICKNESS
            shape = UNKNOWN if is_in_doubt else without
    if shape == FLAT:
        return FLAT if _reaches_the_middle(matched) else UNKNOWN
    is_confirmed = shape == SOLID and (is_solid or _shows_parallax(matched, features))
    return SOLID if is_confirmed else UNKNOWN


def _distinct(points: Floats) -> Ints:
    """SIFT describes a point once for each of its orientations."""
    return np.unique(points @ (1, np.e, np.pi), return_index=True)[1]


def _strays(points: Floats, xy: Floats) -> Mask:
    """Points off the main plane whose neighbours in the photo all lie on it, if there are few.

    A mismatch along the epipolar line has a wrong depth by itself, and a surface has company.
    """
    heights, radius = _heights_above(points, len(points) // 2 + 1)
    off = np.flatnonzero(heights > FLAT_BELOW * radius)
    nearest = np.argsort(((xy[off, None] - xy) ** 2).sum(axis=2))[:, 1 : 1 + NEIGHBOURS]
    is_stray = np.zeros(len(points), bool)
    if len(off) <= MOST_STRAYS * len(points):
        is_stray[off] = (heights[nearest] < heights[off, None] / 2).all(axis=1)
    return is_stray


def _reaches_the_middle(matched: Records) -> bool:
    """Points only around the middle of the catalog's photos are the floor, or a wall."""
    offsets = np.abs(matched["keypoint"][:, :2] / matched["extent"] - 0.5).max(axis=1)
    return bool(np.mean(offsets < MIDDLE / 2) >= LEAST_IN_THE_MIDDLE)


def _shows_parallax(matched: Records, features: Located) -> bool:
    """Whether some catalog view is further from a homography of the query than noise and a lens
    explain. That test needs no calibration, which two different cameras seldom have."""
    pairings = MAX_PHOTOS * matched["view"].astype(int) + features.photos[matched["feature"]]
    for pairing in np.unique(pairings):
        own = matched[pairings == pairing]
        query = features.keypoints[own["feature"]].astype(float)
        rows = _distinct(query[:, :3])
        if len(rows) < LEAST_POINTS[SOLID]:
            continue
        view, xy = own["keypoint"][rows, :2].astype(float), query[rows, :2]
        if (fit := cv2.findHomography(view, xy)[0]) is None:
            continue
        errors = np.hypot(*(mapped(fit, view) - xy).T)
        # The fit takes up the errors of four points.
        noise = PLANE_NOISE * np.sqrt(1 - 4 / len(rows))
        if np.median(errors) > noise + DISTORTION * xy.var(axis=0).sum() ** 1.5:
            return True
    return False


def _measure(candidate: np.void, matches: Matches, weights: Floats, inliers_2d: Ints) -> None:
    pairs, positions, key = matches.pairs, matches.features.positions, candidate["object"]
    own = np.flatnonzero(pairs["object"] == key)
    inliers_3d = helmert_inliers(matches, own, weights[own], tries=RANSAC_TRIES)
    # The heaviest few may be the sample that made the fit, and prove nothing.
    candidate["llr_3d"] = INLIER_LOG_RATIO * weights[inliers_3d[SAMPLE_SIZE:]].sum()

    rows = inliers_2d[pairs["object"][inliers_2d] == key]
    matched = pairs[rows]
    component = np.bincount(matched["component"][matched["component"] >= 0], minlength=1).argmax()
    known = shape_of(matched["position"][matched["component"] == component])
    placed = matched[np.isfinite(positions[matched["feature"], 0])]
    candidate["seen_shape"] = seen_shape(placed, matches.features, is_solid=known == SOLID)
    candidate["seen_points"] = len(np.unique(placed["feature"]))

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
    heights, radius = _heights_above(points, kept)
    return float(np.sort(heights)[kept - 1] / radius)


def _heights_above(points: Floats, kept: int) -> tuple[Floats, float]:
    """Each point's distance from the plane that fits `kept` of them best, and their radius."""
    heights = ransac_plane(
        points,
        lambda samples: _heights(points, samples),
        lambda heights: np.sort(heights)[:, kept - 1],  # least quantile (Rousseeuw 1984)
        (PLANE_TRIES, 4),
    )
    plane = points[np.argsort(heights, kind="stable")[:kept]]
    radius = np.median(np.linalg.norm(points - plane.mean(axis=0), axis=1))
    return _heights(points, plane), float(radius)


def _heights(points: Floats, plane: Floats) -> Floats:
    """The distances of (n, 3) `points` from each least-squares plane of (..., k, 3) points."""
    centre = plane.mean(axis=-2, keepdims=True)
    spread = (plane - centre).swapaxes(-1, -2) @ (plane - centre)
    normal = np.linalg.eigh(spread)[1][..., :1]
    return np.asarray(np.abs((points - centre) @ normal)[..., 0])
