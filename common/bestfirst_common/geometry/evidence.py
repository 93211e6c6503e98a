"""What the geometry stage of `auto` hands to the scorer: a few numbers for each likely object."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from bestfirst_common.geometry.calibration import Calibration
from bestfirst_common.geometry.fits import Fits
from bestfirst_common.geometry.match_weights import Weighed
from bestfirst_common.geometry.outline import placed
from bestfirst_common.geometry.primitives import strongest
from bestfirst_common.geometry.sureness import is_premature, passes, verdict_cues, worth_a_test
from bestfirst_common.geometry.tally import tally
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
    """As in `Sighting`."""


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
    best_fits, scores = tally(fits.objects, fits.priors, fits.links, fits.gains, fits.bounds, count)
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
    explainers, votes = np.full(len(matches.features), -1), fits.cues[best_fits, 0].tolist()
    most_votes, undecided, any_central = 1.0, False, False
    for rank in ranks:
        fit = int(best_fits[rank])
        cues = verdict_cues(matches, fits, fit, scores[rank], most_votes)
        rows = fits.rows(fit)
        leader = _claim(rank, fits.links[rows], fits.gains[rows], explainers)
        # A worse explanation of the same features cannot stand in for a doubtful better one.
        if not ((leader == rank or leader in places) and passes(cues, calibration.not_chance)):
            continue
        place = _place(rank, leader, fits, fit, options)
        any_central |= place.off_centre == 0
        if passes(cues, calibration.not_mark):
            undecided = undecided or (not places and is_premature(cues, len(explainers)))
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
def _claim(rank: int, links: Records, gains: Floats, explainers: Ints) -> int:
    """The object's `Place.leader`. `explainers` has each feature's, or -1, and is kept current."""
    claims, total = np.zeros(rank + 1, np.float64), 0.0
    for row in range(len(links)):
        explainer, total = explainers[links[row]["feature"]], total + gains[row]
        if explainer >= 0:
            claims[explainer] += gains[row]
    best = strongest(claims, 1)[0]
    leader = int(best) if claims[best] > SAME_PLACE * total else rank
    for row in range(len(links)):
        explainers[links[row]["feature"]] = leader
    return leader


def _place(rank: int, leader: int, fits: Fits, fit: int, options: Options) -> Place:
    rows = fits.rows(fit)
    links, inliers, gains = fits.links[rows], fits.inliers[rows], fits.gains[rows]
    query_from_view, off_centre = placed(
        fits.query_from_view[fit], links, gains, fits.view_extents[fit], fits.photo_extents[fit]
    )
    pairs = None
    if options.pairs:
        close = links[inliers["misalignment"] < 9 * inliers["variance"]]
        pairs = np.stack([close["query"], close["view"]], axis=1).view(np.float64)
    view, photo = int(fits.views[fit]), int(fits.photos[fit])
    return Place(rank, view, photo, query_from_view, off_centre, leader, pairs)
