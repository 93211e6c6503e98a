"""The 2D fits of `auto`, and the log-likelihood ratio (llr) of each inlier and each object."""

import cmath
import math
from dataclasses import dataclass

import numpy as np
from numba import njit

from bestfirst_common.geometry.calibration import FIT_PREDICTORS, INLIER_PREDICTORS, Calibration
from bestfirst_common.geometry.homography import refit
from bestfirst_common.geometry.hypotheses import best_seeds, shortlist
from bestfirst_common.geometry.match_weights import (
    Weighed,
    extents,
    framing,
    log_tracks_of,
)
from bestfirst_common.geometry.primitives import combine, project, softplus, squared, strongest
from bestfirst_common.index.matches import Matches
from bestfirst_proto.arrays import Floats, Ints, Records
from bestfirst_proto.options import Options

REFITS = 12
"""The best candidates that always get a homography. More rescue a few faint objects."""
STRONG_SUPPORT = 2.0
"""So does any with this much weight behind its seed: a copy, or another object in view."""


USUAL_FEATURES = 64
USUAL_WEIGHT = 0.1
USUAL_VARIANCE = 0.02**2
CROWD_RADIUS = 0.1
"""In longer sides. Inliers this close in both photos are far from independent."""
_NEIGHBOURS = 48
"""An inlier's crowd is counted among this many others, which keeps the work linear."""


FURTHER_FIT_COST = 5.0
"""Taken from the llr of an object's second and later fits, since each is another try at luck."""


@dataclass(frozen=True)
class Fits:
    """f homographies from a view to a query photo, and their i inliers."""

    objects: Ints
    views: Ints
    photos: Ints
    query_from_view: Floats
    """(f, 3, 3)."""
    view_extents: Floats
    """(f, 2)."""
    photo_extents: Floats
    votes: Floats
    """(f,): those of each fit's object."""
    predictors: Records
    """FIT_PREDICTORS (f,)."""
    priors: Floats
    """(f,): the log odds that the object's votes and the pose give."""
    bounds: Ints
    """(f + 1,): fit n has the inliers from bounds[n] to bounds[n + 1]."""
    correspondences: Records
    """CORRESPONDENCE (i,)."""
    inliers: Records
    """INLIER (i,)."""
    inlier_predictors: Records
    llrs: Floats
    """(i,)."""

    def rows(self, fit: int) -> slice:
        """The inliers of one fit."""
        return slice(self.bounds[fit], self.bounds[fit + 1])


def fit_views(
    matches: Matches, weighed: Weighed, options: Options, calibration: Calibration
) -> Fits:
    pairs, features = matches.pairs, matches.features
    correspondences, starts = shortlist(pairs, features.keypoints, features.photos, weighed)
    seeds, supports = best_seeds(correspondences, starts)
    chosen, votes, most_votes = _worth_refitting(correspondences, seeds, supports, weighed)
    transforms, inliers, bounds = refit(correspondences, starts, seeds, chosen)
    objects, views, photos, view_extents, photo_extents = _sides(
        pairs, features.photos, extents(options), correspondences, seeds[chosen]
    )
    predictors = fit_predictors(votes / most_votes, transforms, view_extents, photo_extents)
    of_inliers = inlier_predictors(
        correspondences, inliers, bounds, log_tracks_of(matches), log_features_of(matches)
    )
    return Fits(
        objects=objects,
        views=views,
        photos=photos,
        query_from_view=transforms,
        view_extents=view_extents,
        photo_extents=photo_extents,
        votes=votes,
        predictors=predictors,
        priors=combine(predictors, calibration.fit),
        bounds=bounds,
        correspondences=correspondences.take(inliers["correspondence"]),
        inliers=inliers,
        inlier_predictors=of_inliers,
        llrs=llrs_of(of_inliers, calibration.inlier),
    )


def log_features_of(matches: Matches) -> float:
    return math.log(max(len(matches.features), 1) / USUAL_FEATURES)


@njit(cache=True, error_model="numpy")
def _worth_refitting(
    correspondences: Records, seeds: Ints, supports: Floats, weighed: Weighed
) -> tuple[Ints, Floats, float]:
    """The best candidates by votes and support, their objects' votes, and the most votes."""
    most_votes, most_support, strong = 1e-9, 1e-9, 0
    for its_votes in weighed.votes:
        most_votes = max(most_votes, its_votes)
    for support in supports:
        most_support, strong = max(most_support, support), strong + (support >= STRONG_SUPPORT)
    votes, merits = np.empty(len(seeds), np.float64), np.empty(len(seeds), np.float64)
    for candidate, seed in enumerate(seeds):
        votes[candidate] = weighed.votes[weighed.objects[correspondences[seed]["row"]]]
        merits[candidate] = votes[candidate] / most_votes + supports[candidate] / most_support
    chosen = strongest(merits, max(REFITS, strong))
    return chosen, votes[chosen], most_votes


@njit(cache=True)
def _sides(
    pairs: Records, photos: Ints, photo_extents: Floats, correspondences: Records, seeds: Ints
) -> tuple[Ints, Ints, Ints, Floats, Floats]:
    """What each seed joins: the object, its view, the query photo, and the two extents."""
    keys, sizes = np.empty((3, len(seeds)), np.int64), np.empty((2, len(seeds), 2), np.float64)
    for fit, seed in enumerate(seeds):
        pair = pairs[correspondences[seed]["row"]]
        photo = photos[pair["feature"]]
        keys[0, fit], keys[1, fit], keys[2, fit] = pair["object"], pair["view"], photo
        for axis in range(2):
            sizes[0, fit, axis] = pair["extent"][axis]
            sizes[1, fit, axis] = photo_extents[photo, axis]
    return keys[0], keys[1], keys[2], sizes[0], sizes[1]


@njit(cache=True, error_model="numpy")
def inlier_predictors(
    correspondences: Records, inliers: Records, bounds: Ints, log_tracks: float, log_features: float
) -> Records:
    predictors = np.empty(len(inliers), INLIER_PREDICTORS)
    for fit in range(len(bounds) - 1):
        start, end = bounds[fit], bounds[fit + 1]
        step = (end - start) // _NEIGHBOURS + 1
        for row in range(start, end):
            inlier, own = inliers[row], predictors[row]
            one, overlap, crowding = correspondences[inlier["correspondence"]], 0.0, 0.0
            for other in range(start, end, step):
                if other != row:
                    neighbour = correspondences[inliers[other]["correspondence"]]
                    apart = squared(one["query"] - neighbour["query"])
                    widest = max(apart, squared(one["view"] - neighbour["view"]))
                    trust = inliers[other]["trust"]
                    share = 2 * step * trust / (trust + inlier["trust"])
                    overlap += share / (1 + apart / (one["size"] * neighbour["size"])) ** 2
                    crowding += share / (1 + widest / CROWD_RADIUS**2) ** 2
            own["constant"], own["log_tracks"], own["log_features"] = 1.0, log_tracks, log_features
            own["contrast"] = one["contrast"]
            own["log_weight"] = math.log(one["weight"] / USUAL_WEIGHT)
            own["misalignment"] = math.log(1 + inlier["misalignment"] / (4 * inlier["variance"]))
            own["uncertainty"] = math.log(inlier["variance"] / USUAL_VARIANCE)
            own["scale_error"] = abs(inlier["scale"])
            own["shared_patch"], own["crowding"] = math.log(1 + overlap), math.log(1 + crowding)
    return predictors


@njit(cache=True)
def llrs_of(predictors: Records, coefficients: Floats) -> Floats:
    llrs = combine(predictors, coefficients)
    for row in range(len(llrs)):
        llrs[row] = softplus(llrs[row])
    return llrs


@njit(cache=True, error_model="numpy")
def fit_predictors(
    votes: Floats, transforms: Floats, view_extents: Floats, extents: Floats
) -> Records:
    """`votes` are each fit's object's share of the most, and `extents` those of its query photo."""
    predictors = np.empty(len(votes), FIT_PREDICTORS)
    for fit in range(len(votes)):
        middle = complex(view_extents[fit, 0] / 2, view_extents[fit, 1] / 2)
        centre = project(transforms[fit], middle)
        across = (project(transforms[fit], middle + 0.01) - centre) * 100
        shift = centre - complex(extents[fit, 0] / 2, extents[fit, 1] / 2)
        upright, _, place = framing(cmath.phase(across), abs(across), shift)
        own = predictors[fit]
        own["votes"], own["upright"], own["same_place"] = votes[fit], upright, place
    return predictors


@njit(cache=True)
def tally(
    objects: Ints,
    priors: Floats,
    correspondences: Records,
    llrs: Floats,
    bounds: Ints,
    feature_count: int,
) -> tuple[Ints, Floats]:
    """Each object's best fit and its score, best first."""
    totals = np.empty(len(objects), np.float64)
    for fit in range(len(objects)):
        totals[fit] = priors[fit]
        for row in range(bounds[fit], bounds[fit + 1]):
            totals[fit] += llrs[row]
    order = strongest(totals, len(totals))
    leaders, scores, count = np.empty(len(order), np.int64), np.empty(len(order), np.float64), 0
    counted, owners = np.zeros(feature_count, np.float64), np.zeros(feature_count, np.int32)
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
                feature = correspondences[row]["feature"]
                before = counted[feature] if owners[feature] == count else 0.0
                fresh += max(llrs[row] - before, 0.0)
                counted[feature], owners[feature] = max(llrs[row], before), count
            score += fresh if fit == leader else max(fresh - FURTHER_FIT_COST, 0.0)
        leaders[count - 1], scores[count - 1] = leader, score
    ranking = strongest(scores[:count], count)
    for place in range(count):
        order[place], totals[place] = leaders[ranking[place]], scores[ranking[place]]
    return order[:count], totals[:count]
