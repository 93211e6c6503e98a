"""What each match says before any transform is fitted.

A match in a burst weighs less, after Jégou, Douze and Schmid, "On the burstiness of visual
elements" (2009).
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from bestfirst_common.geometry.calibration import MATCH_PREDICTORS, Calibration
from bestfirst_common.geometry.primitives import (
    combine,
    number,
    softplus,
    squared,
    wrap,
)
from bestfirst_common.index.matches import Matches
from bestfirst_proto.arrays import Floats, Ints, Records
from bestfirst_proto.options import Options

USUAL_TRACKS = 100_000
MOST_TRACKS = 3_000_000
"""The index reads so small a part of a larger catalog that its neighbours are no rarer."""
LARGE_OBJECT_TRACKS = 2500
"""A larger object draws more chance matches, so each of its votes counts for less."""

# How far a match may rotate (radians), scale (log) and shift (longer sides) and be half alike.
FRAMING_ROTATION = 0.25
FRAMING_SCALE = 0.5
FRAMING_SHIFT = 0.25

BURST_SHARPNESS = 10.0
"""At 0 every match in a burst would count alike, and far above this only the nearest."""
COPY_DISTANCE = 0.01
"""Keypoints of two objects this near in place and size, in longer sides, are of one picture."""

LEAST_SIZE = 1e-4
# From a match's log-odds to a weight on the scale that the seeds and the refit expect.
_WEIGHT_OFFSET = 1.5
_WEIGHT_SCALE = 0.1


class Weighed(NamedTuple):
    """All but `votes` have one row for each row of `Matches.pairs`."""

    predictors: Records
    """MATCH_PREDICTORS."""
    objects: Ints
    """The matched objects, numbered from 0 as they appear."""
    weights: Floats
    """From 0 to about 1, and flatter than the votes, so that geometry can vouch for faint ones."""
    votes: Floats
    """For each object by its number, as log odds."""


def weigh_matches(matches: Matches, options: Options, calibration: Calibration) -> Weighed:
    """A feature that looks like everything, as foliage and brick do, weighs almost nothing."""
    features, coefficients = matches.features, (calibration.reference, calibration.match)
    query = features.keypoints, features.photos, extents(options)
    return Weighed(*_weigh(matches.pairs, *query, log_tracks_of(matches), *coefficients))


def log_tracks_of(matches: Matches) -> float:
    return math.log(min(max(matches.track_count, 1), MOST_TRACKS) / USUAL_TRACKS)


def extents(options: Options) -> Floats:
    """(photos, 2): each query photo's width and height, in units of its longer side."""
    return np.array([(w / max(w, h), h / max(w, h)) for w, h in options.sizes], np.float64)


@njit(cache=True, error_model="numpy")
def _weigh(
    pairs: Records,
    keypoints: Floats,
    photos: Ints,
    photo_extents: Floats,
    log_tracks: float,
    reference: Floats,
    coefficients: Floats,
) -> tuple[Records, Ints, Floats, Floats]:
    objects, catalog_keypoints, object_count = _owners(pairs)
    predictors = np.empty(len(pairs), MATCH_PREDICTORS)
    _appearance(pairs, log_tracks, reference, predictors)
    _bursts(pairs, objects, catalog_keypoints, predictors)
    _framing(pairs, keypoints, photos, photo_extents, predictors)
    weights, votes = np.empty(len(pairs), np.float64), np.zeros(object_count, np.float64)
    for row, log_odds in enumerate(combine(predictors, coefficients)):
        weights[row] = softplus(log_odds + _WEIGHT_OFFSET) * _WEIGHT_SCALE
        crowd = _log(pairs[row]["object_tracks"] / LARGE_OBJECT_TRACKS)
        votes[objects[row]] += softplus(log_odds - crowd)
    return predictors, objects, weights, votes


@njit(cache=True)
def _owners(pairs: Records) -> tuple[Ints, Ints, int]:
    """A number for each match's object, one for its catalog keypoint, and the count of objects."""
    keys = np.empty(len(pairs), np.int64)
    for row in range(len(pairs)):
        keys[row] = pairs[row]["object"]
    objects, count = number(keys)
    for row in range(len(pairs)):
        keys[row] = (objects[row] << 40) + (pairs[row]["track"] << 8) + pairs[row]["view"]
    return objects, number(keys)[0], count


@njit(cache=True, error_model="numpy")
def _appearance(pairs: Records, log_tracks: float, reference: Floats, predictors: Records) -> None:
    """Copies of an object count as one, though they may leave no other neighbour to compare with.

    So the farthest neighbour is taken to be at least as far as it usually is.
    """
    start = 0
    while start < len(pairs):
        end, copies, rival, first = start, 1, math.inf, pairs[start]
        while end < len(pairs) and pairs[end]["feature"] == first["feature"]:
            if pairs[end]["object"] != first["object"] and _is_copy(pairs[end], first):
                copies += 1
            end += 1
        for row in range(start, end):
            pair = pairs[row]
            is_new_track = row == start or pair["rank"] != pairs[row - 1]["rank"]
            if is_new_track and pair["object"] != first["object"] and not _is_copy(pair, first):
                rival = pair["distance"]
                break
        log_distinct = log_tracks - _log(float(copies))
        usual = math.exp(reference[0] + reference[1] * log_distinct)
        farthest = max(pairs[end - 1]["distance"], usual)
        for row in range(start, end):
            distance = pairs[row]["distance"]
            predictors[row]["constant"], predictors[row]["log_tracks"] = 1.0, log_distinct
            predictors[row]["contrast"] = 1 - distance / farthest
            predictors[row]["lead"] = max(min(rival, farthest) - distance, 0.0) / farthest
        start = end


@njit(cache=True)
def _is_copy(pair: np.void, first: np.void) -> bool:
    """Whether the two matches lead to the same spot of the same picture."""
    here, there = pair["keypoint"], first["keypoint"]
    apart = abs(here[0] - there[0]) + abs(here[1] - there[1]) + abs(here[2] - there[2])
    return bool(apart < COPY_DISTANCE)


@njit(cache=True, error_model="numpy")
def _bursts(pairs: Records, objects: Ints, keypoints: Ints, predictors: Records) -> None:
    """A match that stands out from the others of its feature or keypoint is no part of a burst."""
    claims = np.empty(len(pairs), np.float64)
    in_object, at_keypoint = np.zeros(len(pairs), np.float64), np.zeros(len(pairs), np.float64)
    for row in range(len(pairs)):
        claims[row] = math.exp(BURST_SHARPNESS * predictors[row]["contrast"])
        at_keypoint[keypoints[row]] += claims[row]
    start = 0
    while start < len(pairs):
        end = start
        while end < len(pairs) and pairs[end]["feature"] == pairs[start]["feature"]:
            in_object[objects[end]] += claims[end]
            end += 1
        for row in range(start, end):
            predictors[row]["feature_burst"] = _log(in_object[objects[row]] / claims[row])
            predictors[row]["track_burst"] = _log(at_keypoint[keypoints[row]] / claims[row])
        for row in range(start, end):
            in_object[objects[row]] = 0.0
        start = end


@njit(cache=True)
def _log(count: float) -> float:
    """Most counts are 1, and need no logarithm."""
    return math.log(count) if count > 1 else 0.0


@njit(cache=True, error_model="numpy")
def _framing(
    pairs: Records, keypoints: Floats, photos: Ints, photo_extents: Floats, predictors: Records
) -> None:
    """People tend to frame an object as its catalog photo does. That brings a bounded bonus."""
    for row in range(len(pairs)):
        feature, there, extent = pairs[row]["feature"], pairs[row]["keypoint"], pairs[row]["extent"]
        photo = photos[feature]
        shift = complex(
            keypoints[feature, 0] - there[0] - (photo_extents[photo, 0] - extent[0]) / 2,
            keypoints[feature, 1] - there[1] - (photo_extents[photo, 1] - extent[1]) / 2,
        )
        scale = max(keypoints[feature, 2], LEAST_SIZE) / max(there[2], LEAST_SIZE)
        upright, size, place = framing(wrap(keypoints[feature, 3] - there[3]), scale, shift)
        own = predictors[row]
        own["upright"], own["same_size"], own["same_place"] = upright, size, place
        own["same_framing"] = upright * size * place


@njit(cache=True, error_model="numpy")
def framing(rotation: float, scale: float, shift: complex) -> tuple[float, float, float]:
    """How alike two framings are in angle, size and place, each from 0 to 1."""
    return (
        FRAMING_ROTATION**2 / (FRAMING_ROTATION**2 + rotation * rotation),
        FRAMING_SCALE**2 * scale / (FRAMING_SCALE**2 * scale + (scale - 1) * (scale - 1)),
        FRAMING_SHIFT**2 / (FRAMING_SHIFT**2 + squared(shift)),
    )
