"""The 2D fits of `auto`: shortlist, seed, refit, and what each fit earns."""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit

from bestfirst_common.geometry.calibration import Calibration
from bestfirst_common.geometry.candidates import shortlist
from bestfirst_common.geometry.gains import USUAL_FEATURES, fit_cues, gains_of, inlier_cues
from bestfirst_common.geometry.match_weights import Weighed, extents, log_tracks_of
from bestfirst_common.geometry.primitives import combine, strongest
from bestfirst_common.geometry.refit import refit
from bestfirst_common.geometry.similarity import best_seeds
from bestfirst_common.index.matches import Matches
from bestfirst_proto.arrays import Floats, Ints, Records
from bestfirst_proto.options import Options

REFITS = 12
"""The best candidates that always get a homography. More rescue a few faint objects."""
STRONG_SUPPORT = 2.0
"""So does any with this much weight behind its seed: a copy, or another object in view."""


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
    cues: Floats
    priors: Floats
    """(f,): what the object's votes and the pose earn, in nats."""
    bounds: Ints
    """(f + 1,): fit n has the inliers from bounds[n] to bounds[n + 1]."""
    links: Records
    """LINK (i,)."""
    inliers: Records
    """INLIER (i,)."""
    inlier_cues: Floats
    gains: Floats
    """(i,): what each inlier earns, in nats."""

    def rows(self, fit: int) -> slice:
        """The inliers of one fit."""
        return slice(self.bounds[fit], self.bounds[fit + 1])


def fit_views(
    matches: Matches, weighed: Weighed, options: Options, calibration: Calibration
) -> Fits:
    pairs, features = matches.pairs, matches.features
    links, starts = shortlist(pairs, features.keypoints, features.photos, weighed)
    seeds, supports = best_seeds(links, starts)
    chosen, votes = _worth_refitting(links, seeds, supports, weighed)
    transforms, inliers, bounds = refit(links, starts, seeds, chosen)
    objects, views, photos, view_extents, photo_extents = _sides(
        pairs, features.photos, extents(options), links, seeds[chosen]
    )
    cues = fit_cues(votes[chosen], transforms, view_extents, photo_extents)
    of_inliers = inlier_cues(
        links, inliers, bounds, log_tracks_of(matches), log_features_of(matches)
    )
    return Fits(
        objects=objects,
        views=views,
        photos=photos,
        query_from_view=transforms,
        view_extents=view_extents,
        photo_extents=photo_extents,
        cues=cues,
        priors=combine(cues, calibration.fit),
        bounds=bounds,
        links=links.take(inliers["link"]),
        inliers=inliers,
        inlier_cues=of_inliers,
        gains=gains_of(of_inliers, calibration.inlier),
    )


def log_features_of(matches: Matches) -> float:
    return math.log(max(len(matches.features), 1) / USUAL_FEATURES)


@njit(cache=True, error_model="numpy")
def _worth_refitting(
    links: Records, seeds: Ints, supports: Floats, weighed: Weighed
) -> tuple[Ints, Floats]:
    """The most promising candidates, and for every one its object's share of the most votes."""
    most_votes, most_support, strong = 1e-9, 1e-9, 0
    for its_votes in weighed.votes:
        most_votes = max(most_votes, its_votes)
    for support in supports:
        most_support, strong = max(most_support, support), strong + (support >= STRONG_SUPPORT)
    votes, promise = np.empty(len(seeds), np.float64), np.empty(len(seeds), np.float64)
    for candidate, seed in enumerate(seeds):
        votes[candidate] = weighed.votes[weighed.objects[links[seed]["row"]]] / most_votes
        promise[candidate] = votes[candidate] + supports[candidate] / most_support
    chosen = strongest(promise, max(REFITS, strong))
    return chosen, votes


@njit(cache=True)
def _sides(
    pairs: Records, photos: Ints, photo_extents: Floats, links: Records, seeds: Ints
) -> tuple[Ints, Ints, Ints, Floats, Floats]:
    """What each seed joins: the object, its view, the query photo, and the two extents."""
    keys, sizes = np.empty((3, len(seeds)), np.int64), np.empty((2, len(seeds), 2), np.float64)
    for fit, seed in enumerate(seeds):
        pair = pairs[links[seed]["row"]]
        photo = photos[pair["feature"]]
        keys[0, fit], keys[1, fit], keys[2, fit] = pair["object"], pair["view"], photo
        for axis in range(2):
            sizes[0, fit, axis] = pair["extent"][axis]
            sizes[1, fit, axis] = photo_extents[photo, axis]
    return keys[0], keys[1], keys[2], sizes[0], sizes[1]
