"""What the geometry stage of `auto` hands to the scorer: a few numbers for each likely object."""

import math
from dataclasses import dataclass
from operator import mul

import numpy as np
from numba import njit

from bestfirst_common.geometry.coverage import COVERAGE_PREDICTORS, coverage_predictors
from bestfirst_common.geometry.fits import FIT_PREDICTORS, Fits, log_features_of, tally
from bestfirst_common.geometry.match_weights import Calibration, Weighed
from bestfirst_common.geometry.primitives import adjugate, project, strongest
from bestfirst_common.index.matches import Matches
from bestfirst_proto.arrays import Floats, Ints, Records
from bestfirst_proto.options import Options

SAME_PLACE = 0.3
"""An object is not a further one in view if a better one's features bring this share of it."""


@dataclass(frozen=True)
class Place:
    """Where a sure object lies. Coordinates are in longer sides."""

    rank: int
    """Its row in the `Evidence`."""
    view: int
    photo: int
    query_from_view: Floats
    """(3, 3)."""
    off_centre: float
    """From the photo's centre to the view's, or 0 if the view covers the photo's centre."""
    leader: int
    """The rank of the best object that explains the same features, which may be its own."""
    pairs: Floats | None
    """As in `Detection`."""


@dataclass(frozen=True)
class Evidence:
    """Every array has a row for each of k objects, best first by the 2D score."""

    objects: Ints
    scores: Floats
    """In nats."""
    preferences: Floats
    """Added to the score to choose between objects, but no reason to be sure of any."""
    shapes: Ints
    """0 for unknown, 1 for solid and 2 for flat."""
    places: tuple[Place, ...]
    """Of the objects that are sure."""
    feature_count: int
    undecided: bool = False
    """Later features may still change the answer, so do not stop early."""


def gather_evidence(
    matches: Matches, weighed: Weighed, fits: Fits, options: Options, calibration: Calibration
) -> Evidence:
    count = len(matches.features)
    best_fits, scores = tally(
        fits.objects, fits.priors, fits.correspondences, fits.llrs, fits.bounds, count
    )
    objects = fits.objects[best_fits]
    if len(objects) < min(options.top, matches.object_count) and len(objects):
        objects, scores = _with_unfitted(objects, scores, matches, weighed, options, calibration)
    places, undecided = _sure_places(matches, fits, best_fits, scores, options, calibration)
    zeros = np.zeros(len(objects))
    return Evidence(objects, scores, zeros, zeros.astype(np.int8), places, count, undecided)


def _sure_places(
    matches: Matches,
    fits: Fits,
    best_fits: Ints,
    scores: Floats,
    options: Options,
    calibration: Calibration,
) -> tuple[tuple[Place, ...], bool]:
    """The places of the sure objects, and whether it is too early to believe the first."""
    places: dict[int, Place] = {}
    ranks = worth_a_test(best_fits, scores, fits.priors, fits.bounds).tolist()
    if not ranks:
        return (), False
    explainers, votes = np.full(len(matches.features), -1), fits.predictors[best_fits, 0].tolist()
    most_votes, undecided, any_central = 1.0, False, False
    for rank in ranks:
        fit = int(best_fits[rank])
        predictors = verdict_predictors(matches, fits, fit, scores[rank], most_votes)
        rows = fits.rows(fit)
        leader = _claim(rank, fits.correspondences[rows], fits.llrs[rows], explainers)
        # A worse explanation of the same features cannot stand in for a doubtful better one.
        if not (
            (leader == rank or leader in places) and passes(predictors, calibration.not_chance)
        ):
            continue
        place = _place(rank, leader, fits, fit, options)
        any_central |= place.off_centre == 0
        if passes(predictors, calibration.not_mark):
            undecided = undecided or (not places and is_premature(predictors, len(explainers)))
            places[rank], votes[rank] = place, 0
            most_votes = max(votes)
    # The user may be aiming at the doubtful object, so one beside it is no answer.
    if any_central and all(place.off_centre for place in places.values()) and not options.find_all:
        return (), False
    return tuple(places.values()), undecided


def _with_unfitted(
    objects: Ints,
    scores: Floats,
    matches: Matches,
    weighed: Weighed,
    options: Options,
    calibration: Calibration,
) -> tuple[Ints, Floats]:
    """Fill a long ranking with the objects that only have votes."""
    votes = weighed.votes * (calibration.fit[0] / weighed.votes.max())
    keys = np.empty(len(votes), np.int64)
    keys[weighed.objects] = matches.pairs["object"]
    order = strongest(votes, options.top)
    order = order[(keys[order, None] != objects).all(axis=1)][: options.top - len(objects)]
    shrink = min(scores[-1] / (votes[order].max(initial=0) + 0.01), 1.0)
    return np.concatenate([objects, keys[order]]), np.concatenate([scores, votes[order] * shrink])


@njit(cache=True)
def _claim(rank: int, correspondences: Records, llrs: Floats, explainers: Ints) -> int:
    """The object's `Place.leader`. `explainers` has each feature's, or -1, and is kept current."""
    claims, total = np.zeros(rank + 1, np.float64), 0.0
    for row in range(len(correspondences)):
        explainer, total = explainers[correspondences[row]["feature"]], total + llrs[row]
        if explainer >= 0:
            claims[explainer] += llrs[row]
    best = strongest(claims, 1)[0]
    leader = int(best) if claims[best] > SAME_PLACE * total else rank
    for row in range(len(correspondences)):
        explainers[correspondences[row]["feature"]] = leader
    return leader


def _place(rank: int, leader: int, fits: Fits, fit: int, options: Options) -> Place:
    rows = fits.rows(fit)
    correspondences, inliers, llrs = fits.correspondences[rows], fits.inliers[rows], fits.llrs[rows]
    query_from_view, off_centre = placed(
        fits.query_from_view[fit],
        correspondences,
        llrs,
        fits.view_extents[fit],
        fits.photo_extents[fit],
    )
    pairs = None
    if options.pairs:
        close = correspondences[inliers["misalignment"] < 9 * inliers["variance"]]
        pairs = np.stack([close["query"], close["view"]], axis=1).view(np.float64)
    view, photo = int(fits.views[fit]), int(fits.photos[fit])
    return Place(rank, view, photo, query_from_view, off_centre, leader, pairs)


VERDICT_PREDICTORS = (
    "constant",
    "log_features",
    "log_objects",
    "earned",  # log of what the inliers of all the object's fits earn
    *FIT_PREDICTORS,
    *COVERAGE_PREDICTORS,
)

LEAST_EARNED = 3.0
LEAST_INLIERS = 4
"""Below either of these there is no `match`, whatever the predictors."""

CONFINED = 1.0
CONFINED_PATIENCE = 248
"""With less than CONFINED nats beyond a mark, wait this many features: a logo's come first."""

Predictors = tuple[float, ...]


def passes(predictors: Predictors, test: Floats) -> bool:
    """`test` is the calibration's `not_chance` or `not_mark`."""
    return bool(sum(map(mul, predictors, test.tolist())) > 0)


def is_premature(predictors: Predictors, feature_count: int) -> bool:
    """Whether too few features have come to tell a small object from a mark."""
    is_confined = predictors[VERDICT_PREDICTORS.index("beyond_mark")] < math.log1p(CONFINED)
    return is_confined and feature_count < CONFINED_PATIENCE


@njit(cache=True)
def worth_a_test(best_fits: Ints, scores: Floats, priors: Floats, bounds: Ints) -> Ints:
    """The ranks of the objects that have earned enough, from enough inliers."""
    ranks, count = np.empty(len(best_fits), np.int64), 0
    for rank, fit in enumerate(best_fits):
        earned, inliers = scores[rank] - priors[fit], bounds[fit + 1] - bounds[fit]
        if earned >= LEAST_EARNED and inliers >= LEAST_INLIERS:
            ranks[count], count = rank, count + 1
    return ranks[:count]


def verdict_predictors(
    matches: Matches, fits: Fits, fit: int, score: float, most_votes: float = 1.0
) -> Predictors:
    """The VERDICT_PREDICTORS of an object that is worth a test, and whose best fit is `fit`.

    `most_votes` is the largest share of the votes among the objects not yet recognised.
    """
    earned, rows, features = score - fits.priors[fit], fits.rows(fit), matches.features
    votes, *pose = fits.predictors[fit].tolist()
    return (
        1.0,
        log_features_of(matches),
        math.log(matches.object_count),
        math.log(earned),
        votes / max(most_votes, 1e-9),
        *pose,
        *coverage_predictors(
            fits.query_from_view[fit],
            fits.view_extents[fit],
            fits.photo_extents[fit],
            fits.correspondences[rows],
            fits.inliers[rows],
            fits.llrs[rows],
            features.keypoints,
            features.photos,
            fits.photos[fit],
        ),
    )


LEAST_DEPTH = 0.25
"""No corner of a view is drawn nearer than this share of its inliers' distance."""


@njit(cache=True, error_model="numpy")
def placed(
    fit: Floats, correspondences: Records, llrs: Floats, view_extent: Floats, photo_extent: Floats
) -> tuple[Floats, float]:
    """A `query_from_view` with all four corners before the camera, and `Place.off_centre`."""
    anchor, total = 0j, 0.0
    for row in range(len(correspondences)):
        anchor, total = anchor + llrs[row] * correspondences[row]["view"], total + llrs[row]
    query_from_view = _eased(fit, anchor * (1 / total), view_extent)
    centre = complex(photo_extent[0] / 2, photo_extent[1] / 2)
    seen = project(adjugate(query_from_view), centre)
    if 0 <= seen.real <= view_extent[0] and 0 <= seen.imag <= view_extent[1]:
        return query_from_view, 0.0
    offset = project(query_from_view, complex(view_extent[0] / 2, view_extent[1] / 2)) - centre
    return query_from_view, math.hypot(offset.real, offset.imag)


@njit(cache=True, error_model="numpy")
def _eased(fit: Floats, anchor: complex, extent: Floats) -> Floats:
    """The same map at `anchor`, with as much of its perspective as the corners allow."""
    depth = fit[2, 0] * anchor.real + fit[2, 1] * anchor.imag + fit[2, 2]
    nearest = fit[2, 2] + min(fit[2, 0], 0.0) * extent[0] + min(fit[2, 1], 0.0) * extent[1]
    dropped = 1 - min((1 - LEAST_DEPTH) * depth / max(depth - nearest, 1e-9), 1.0)
    slope = (fit[2, 0], fit[2, 1], fit[2, 2] - depth)
    target = project(fit, anchor)
    image = (target.real, target.imag, 1.0)
    result = np.empty((3, 3), np.float64)
    for i in range(3):
        for j in range(3):
            eased = fit[i, j] - dropped * image[i] * slope[j]
            result[i, j] = eased / (fit[2, 2] - dropped * slope[2])
    return result
