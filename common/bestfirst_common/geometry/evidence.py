"""What geometry reports to the scorer: named evidence for each candidate, and no judgement."""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit

from bestfirst_common.geometry.calibration import Calibration
from bestfirst_common.geometry.coverage import measure_coverage
from bestfirst_common.geometry.fits import Fits, fit_views, tally
from bestfirst_common.geometry.homography import PARALLAX
from bestfirst_common.geometry.match_weights import Weighed, extents, weigh_matches
from bestfirst_common.geometry.planarity import measure_shapes
from bestfirst_common.geometry.pose import Pose, fit_poses
from bestfirst_common.geometry.primitives import adjugate, project, squared, strongest
from bestfirst_common.index.matches import Matches
from bestfirst_proto.arrays import Floats, Ints, Records
from bestfirst_proto.options import Options

LEAST_LLR = 1.0
LEAST_INLIERS = 3
"""A candidate below either is only ranked. Lower lets pixels vouch for fainter ones, at a cost."""
SAME_PLACE = 0.3
"""An object is not a further one in view if a better one's features bring this share of it."""
LEAST_DEPTH = 0.25
"""No corner of a view is drawn nearer than this share of its inliers' distance."""

# An object, by its best fit. Points are complex numbers, in units of a photo's longer side.
CANDIDATE = np.dtype(
    [
        ("object", np.int32),
        ("view", np.int32),
        ("photo", np.int32),
        ("place", np.int32),  # the first candidate that explains the same features, or -1 if faint
        ("first_inlier", np.int32),
        ("inliers", np.int32),
        ("prior", np.float64),  # log odds from its votes and its pose
        ("llr", np.float64),  # of the inliers of all its fits
        ("votes", np.float64),
        ("query_from_view", np.float64, (3, 3)),
        ("view_extent", np.float64, (2,)),
        ("centroid", np.complex128),  # of its inliers, in the query
        ("off_centre", np.float64),  # from the photo's centre to the view's, or 0 if it covers it
        # Means over the best fit's inliers.
        ("distinctness", np.float64),  # how much nearer they are than any other object's features
        ("residual", np.float64),
        ("triangulated", np.float64),  # the share that have a 3D point in the catalog
        # From coverage.py.
        ("shown_from", np.complex128),  # the box around the part of the view that the photo shows
        ("shown_to", np.complex128),
        ("inner", np.float64),  # the llr away from the box's margins
        ("beyond_mark", np.float64),  # the least llr left without a band, a block or the margins
        ("agreeing", np.float64),  # the share of the query's features in the box that are inliers
        ("unexplained", np.float64),  # the share of them in cells that have no inliers
        # From planarity.py.
        ("llr_3d", np.float64),
        ("seen_shape", np.int32),
        ("seen_points", np.int32),
        ("depth", np.int32),  # in the catalog: 2 if solid, 1 if it may be, or else 0
    ],
    align=True,
)
EVIDENCE_INLIER = np.dtype(
    [
        ("query", np.complex64),
        ("view", np.complex64),
        ("llr", np.float32),
        ("trust", np.float32),
        ("is_close", np.bool_),  # on the homography, and not just within a solid's parallax
    ],
    align=True,
)


@dataclass(frozen=True)
class Evidence:
    """The fits at one checkpoint."""

    candidates: Records
    """CANDIDATE (k,), best first by the 2D evidence."""
    inliers: Records
    """EVIDENCE_INLIER (i,)."""
    feature_count: int
    object_count: int
    brings_positions: bool = False
    """Whether later features may have 3D positions too."""
    unmirrored_llr: float = -1.0
    """If these fits are of the photo's mirror image: the best llr of the photo as it is."""
    poses: tuple[Pose, ...] = ()

    @property
    def mirrored(self) -> bool:
        return self.unmirrored_llr >= 0

    def inliers_of(self, row: int) -> Records:
        first, count = self.candidates[["first_inlier", "inliers"]][row].tolist()
        return self.inliers[first : first + count]


def gather_evidence(matches: Matches, options: Options, calibration: Calibration) -> Evidence:
    """Fit the likeliest views afresh, on all of `matches`."""
    weighed = weigh_matches(matches, options, calibration)
    fits = fit_views(matches, weighed, options, calibration)
    features, count = matches.features, len(matches.features)
    best, scores = tally(
        fits.objects, fits.priors, fits.correspondences, fits.llrs, fits.bounds, count
    )
    candidates = _candidates(fits, best, scores)
    inliers = _describe(
        candidates,
        best,
        fits.bounds,
        fits.correspondences,
        fits.inliers,
        fits.llrs,
        matches.pairs,
        extents(options),
        features.keypoints,
        features.photos,
    )
    measure_shapes(candidates, matches, weighed.weights, fits.correspondences["row"])
    if 0 < len(candidates) < min(options.top, matches.object_count):
        candidates = _with_unfitted(candidates, matches, weighed, options.top, calibration)
    brings_positions = bool(count) and math.isfinite(features.positions[-1, 0])
    poses = fit_poses(candidates, matches, options) if options.pose else ()
    return Evidence(candidates, inliers, count, matches.object_count, brings_positions, poses=poses)


@njit(cache=True, error_model="numpy")
def new_inliers(
    candidates: Records, pairs: Records, keypoints: Floats, photos: Ints
) -> tuple[Ints, Floats]:
    """Test new matches against kept fits. Gives each inlier's object, and its fit's mean llr."""
    objects, llrs, count = np.empty(len(pairs), np.int32), np.empty(len(pairs), np.float64), 0
    for candidate in candidates:
        if candidate["place"] < 0:
            continue
        counted = -1
        for pair in pairs:
            feature, there = pair["feature"], pair["keypoint"]
            if pair["object"] != candidate["object"] or pair["view"] != candidate["view"]:
                continue
            predicted = project(candidate["query_from_view"], complex(there[0], there[1]))
            offset = complex(keypoints[feature, 0], keypoints[feature, 1]) - predicted
            is_near = photos[feature] == candidate["photo"] and squared(offset) < PARALLAX**2
            if is_near and feature != counted:
                objects[count], llrs[count] = (
                    pair["object"],
                    candidate["llr"] / candidate["inliers"],
                )
                counted, count = feature, count + 1
    return objects[:count], llrs[:count]


def _candidates(fits: Fits, best: Ints, scores: Floats) -> Records:
    candidates = np.zeros(len(best), CANDIDATE)
    for name, values in (
        ("object", fits.objects),
        ("view", fits.views),
        ("photo", fits.photos),
        ("prior", fits.priors),
        ("votes", fits.votes),
        ("query_from_view", fits.query_from_view),
        ("view_extent", fits.view_extents),
    ):
        candidates[name] = values[best]
    candidates["llr"] = scores - candidates["prior"]
    return candidates


def _with_unfitted(
    candidates: Records, matches: Matches, weighed: Weighed, top: int, calibration: Calibration
) -> Records:
    """Fill a long ranking with the objects that only have votes."""
    priors = weighed.votes * (calibration.fit[0] / weighed.votes.max())
    keys = np.empty(len(priors), np.int64)
    keys[weighed.objects] = matches.pairs["object"]
    order = strongest(priors, top)
    order = order[(keys[order, None] != candidates["object"]).all(axis=1)][: top - len(candidates)]
    lowest = candidates["prior"][-1] + candidates["llr"][-1]
    ranked = np.zeros(len(candidates) + len(order), CANDIDATE)
    ranked[: len(candidates)] = candidates
    unfitted = ranked[len(candidates) :]
    unfitted["object"], unfitted["place"] = keys[order], -1
    unfitted["prior"] = priors[order] * min(lowest / (priors[order].max(initial=0) + 0.01), 1.0)
    return ranked


@njit(cache=True, error_model="numpy")
def _describe(
    candidates: Records,
    best: Ints,
    bounds: Ints,
    correspondences: Records,
    tested: Records,
    llrs: Floats,
    pairs: Records,
    photo_extents: Floats,
    keypoints: Floats,
    photos: Ints,
) -> Records:
    """Fill in each candidate that is not faint, and give their EVIDENCE_INLIER rows."""
    inliers, count = np.zeros(len(correspondences), EVIDENCE_INLIER), 0
    explainers = np.full(len(keypoints), -1)
    for row in range(len(candidates)):
        candidate, start, end = candidates[row], bounds[best[row]], bounds[best[row] + 1]
        candidate["place"] = -1
        if candidate["llr"] < LEAST_LLR or end - start < LEAST_INLIERS:
            continue
        candidate["first_inlier"], candidate["inliers"] = count, end - start
        candidate["place"] = _claim(row, correspondences[start:end], llrs[start:end], explainers)
        total, anchor = llrs[start:end].sum(), 0j
        for source in range(start, end):
            one, test, share = correspondences[source], tested[source], llrs[source] / total
            inlier, count = inliers[count], count + 1
            inlier["query"], inlier["view"] = one["query"], one["view"]
            inlier["llr"], inlier["trust"] = llrs[source], test["trust"]
            inlier["is_close"] = test["misalignment"] < 9 * test["variance"]
            anchor += share * one["view"]
            candidate["centroid"] += share * one["query"]
            candidate["distinctness"] += share * one["lead"]
            candidate["residual"] += share * math.sqrt(test["misalignment"])
            candidate["triangulated"] += share * (pairs[one["row"]]["component"] >= 0)
        extent, own = photo_extents[candidate["photo"]], inliers[candidate["first_inlier"] : count]
        measure_coverage(candidate, extent, own, keypoints, photos)
        _place(candidate, anchor, extent)
    return inliers[:count]


@njit(cache=True)
def _claim(row: int, correspondences: Records, llrs: Floats, explainers: Ints) -> int:
    """The candidate's place. `explainers` has each feature's, or -1, and is kept current."""
    claims = np.zeros(row + 1, np.float64)
    for inlier in range(len(correspondences)):
        explainer = explainers[correspondences[inlier]["feature"]]
        if explainer >= 0:
            claims[explainer] += llrs[inlier]
    best = strongest(claims, 1)[0]
    place = int(best) if claims[best] > SAME_PLACE * llrs.sum() else row
    for correspondence in correspondences:
        explainers[correspondence["feature"]] = place
    return place


@njit(cache=True, error_model="numpy")
def _place(candidate: np.void, anchor: complex, photo_extent: Floats) -> None:
    """Put all four corners of the view before the camera, and measure how central it is."""
    query_from_view, (width, height) = candidate["query_from_view"], candidate["view_extent"]
    ease_perspective(query_from_view, anchor, candidate["view_extent"])
    centre = complex(photo_extent[0] / 2, photo_extent[1] / 2)
    seen = project(adjugate(query_from_view), centre)
    if not (0 <= seen.real <= width and 0 <= seen.imag <= height):
        candidate["off_centre"] = abs(project(query_from_view, complex(width, height) / 2) - centre)


@njit(cache=True, error_model="numpy")
def ease_perspective(fit: Floats, anchor: complex, extent: Floats) -> None:
    """Keep the map at `anchor`, with as much of its perspective as the view's corners allow."""
    depth = fit[2, 0] * anchor.real + fit[2, 1] * anchor.imag + fit[2, 2]
    nearest = fit[2, 2] + min(fit[2, 0], 0.0) * extent[0] + min(fit[2, 1], 0.0) * extent[1]
    dropped = 1 - min((1 - LEAST_DEPTH) * depth / max(depth - nearest, 1e-9), 1.0)
    slope = (fit[2, 0], fit[2, 1], fit[2, 2] - depth)
    target = project(fit, anchor)
    image, scale = (target.real, target.imag, 1.0), 1 / (fit[2, 2] - dropped * slope[2])
    for i in range(3):
        for j in range(3):
            fit[i, j] = (fit[i, j] - dropped * image[i] * slope[j]) * scale
