"""The 2D fits of `auto`: shortlist, seed, refit, and what each fit earns."""

import math
from dataclasses import dataclass

import numpy as np

from bestfirst_common.geometry.calibration import Calibration
from bestfirst_common.geometry.candidates import shortlist
from bestfirst_common.geometry.gains import USUAL_FEATURES, fit_cues, inlier_cues
from bestfirst_common.geometry.match_weights import Weighed, extents, log_tracks_of
from bestfirst_common.geometry.primitives import combine, softplus, strongest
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
    links, starts = shortlist(matches, weighed)
    seeds, supports = best_seeds(links, starts)
    votes = weighed.votes[weighed.objects[links["row"][seeds]]] / weighed.votes.max(initial=1e-9)
    promise = votes + supports / supports.max(initial=1e-9)
    chosen = strongest(promise, max(REFITS, int((supports >= STRONG_SUPPORT).sum())))
    transforms, inliers, bounds = refit(links, starts, seeds, chosen)

    rows = links["row"][seeds[chosen]]
    pairs = matches.pairs.take(rows)
    photos = matches.features.photos[pairs["feature"]]
    view_extents, photo_extents = pairs["extent"].astype(np.float64), extents(options)[photos]
    cues = fit_cues(votes[chosen], transforms, view_extents, photo_extents)
    of_inliers = inlier_cues(
        links, inliers, bounds, log_tracks_of(matches), log_features_of(matches)
    )
    return Fits(
        objects=pairs["object"].astype(np.int64),
        views=pairs["view"],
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
        gains=softplus(combine(of_inliers, calibration.inlier)),
    )


def log_features_of(matches: Matches) -> float:
    return math.log(max(len(matches.features), 1) / USUAL_FEATURES)
