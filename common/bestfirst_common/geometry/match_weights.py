"""What each match says before any transform is fitted."""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit

from bestfirst_common.geometry.calibration import Calibration
from bestfirst_common.geometry.primitives import (
    combine,
    number,
    read_only,
    softplus,
    squared,
    wrap,
)
from bestfirst_common.index.matches import Matches
from bestfirst_proto.arrays import Floats, Ints, Records
from bestfirst_proto.options import Options

REFERENCE_CUES = ("constant", "log_tracks")
MATCH_CUES = (
    "constant",
    "log_tracks",  # of the catalog: the nearest of many is a rarer thing than the nearest of few
    "contrast",  # how much nearer than the feature's farthest neighbour
    "lead",  # how much nearer than any other object
    "feature_burst",  # log of the feature's matches in this object
    "track_burst",  # log of the features that match this keypoint
    "observations",  # log of the views that see the track
    "upright",  # the last four say how far the two photos are framed alike, from 0 to 1
    "same_size",
    "same_place",
    "same_framing",
)
CONTRAST = MATCH_CUES.index("contrast")

USUAL_TRACKS = 100_000
LARGE_OBJECT_TRACKS = 2500
"""A larger object draws more chance matches, so each of its votes counts for less."""

# How far a match may turn (radians), zoom (log) and shift (longer sides) and be half alike.
FRAMING_TURN = 0.25
FRAMING_ZOOM = 0.5
FRAMING_SHIFT = 0.25

LEAST_SIZE = 1e-4
_WEIGHT_OFFSET = 1.5
_WEIGHT_SCALE = 0.1


@dataclass(frozen=True)
class Weighed:
    """Every field has one row for each row of `Matches.pairs`."""

    cues: Floats
    objects: Ints
    """The matched objects, numbered from 0 as they appear."""
    votes: Floats
    """In nats."""
    weights: Floats
    """From 0 to about 1, and flatter than the votes, so that geometry can vouch for faint ones."""


def weigh_matches(matches: Matches, options: Options, calibration: Calibration) -> Weighed:
    """A feature that looks like everything, as foliage and brick do, weighs almost nothing."""
    pairs, features = read_only(matches.pairs), matches.features
    objects = number(pairs["object"].astype(np.int64))
    keypoints = number((objects << 40) + (pairs["track"].astype(np.int64) << 8) + pairs["view"])
    cues = np.empty((len(pairs), len(MATCH_CUES)), np.float64)
    log_tracks = log_tracks_of(matches)
    reference = math.exp(calibration.reference[0] + calibration.reference[1] * log_tracks)
    _appearance(pairs, objects, keypoints, log_tracks, reference, cues)
    _framing(
        pairs, read_only(features.keypoints), read_only(features.photos), extents(options), cues
    )
    log_odds = combine(cues, calibration.match)
    crowd = np.maximum(pairs["object_tracks"] * (1 / LARGE_OBJECT_TRACKS), 1.0)
    weights = softplus(log_odds + _WEIGHT_OFFSET) * _WEIGHT_SCALE
    return Weighed(cues, objects, softplus(log_odds - np.log(crowd)), weights)


def log_tracks_of(matches: Matches) -> float:
    return math.log(max(matches.track_count, 1) / USUAL_TRACKS)


def extents(options: Options) -> Floats:
    """(photos, 2): each query photo's width and height, in units of its longer side."""
    return np.array([(w / max(w, h), h / max(w, h)) for w, h in options.sizes], np.float64)


@njit(cache=True, error_model="numpy")
def _appearance(
    pairs: Records,
    objects: Ints,
    keypoints: Ints,
    log_tracks: float,
    reference: float,
    cues: Floats,
) -> None:
    """Where copies of an object fill a feature's neighbours, `reference` stands for the farthest."""
    count = len(pairs)
    in_object, at_keypoint = np.zeros(count, np.int32), np.zeros(count, np.int32)
    for row in range(count):
        at_keypoint[keypoints[row]] += 1
    start = 0
    while start < count:
        end, other = start, math.inf
        while end < count and pairs[end]["feature"] == pairs[start]["feature"]:
            in_object[objects[end]] += 1
            if objects[end] != objects[start]:
                other = min(other, pairs[end]["distance"])
            end += 1
        farthest = max(pairs[end - 1]["distance"], reference)
        other = min(other, pairs[end - 1]["distance"])
        track_end = views = 0
        for row in range(start, end):
            if row >= track_end:
                track_end = row + 1
                while track_end < end and pairs[track_end]["rank"] == pairs[row]["rank"]:
                    track_end += 1
                views = track_end - row
            distance = pairs[row]["distance"]
            cues[row, 0], cues[row, 1] = 1.0, log_tracks
            cues[row, 2] = 1 - distance / farthest
            cues[row, 3] = max(other - distance, 0.0) / farthest
            cues[row, 4] = _log(in_object[objects[row]])
            cues[row, 5] = _log(at_keypoint[keypoints[row]])
            cues[row, 6] = _log(views)
        for row in range(start, end):
            in_object[objects[row]] = 0
        start = end


@njit(cache=True)
def _log(count: int) -> float:
    return math.log(count) if count > 1 else 0.0


@njit(cache=True, error_model="numpy")
def _framing(
    pairs: Records, keypoints: Floats, photos: Ints, photo_extents: Floats, cues: Floats
) -> None:
    """People tend to frame an object as its catalog photo does. That earns a bounded bonus."""
    for row in range(len(pairs)):
        feature, there, extent = pairs[row]["feature"], pairs[row]["keypoint"], pairs[row]["extent"]
        photo = photos[feature]
        shift = complex(
            keypoints[feature, 0] - there[0] - (photo_extents[photo, 0] - extent[0]) / 2,
            keypoints[feature, 1] - there[1] - (photo_extents[photo, 1] - extent[1]) / 2,
        )
        zoom = max(keypoints[feature, 2], LEAST_SIZE) / max(there[2], LEAST_SIZE)
        upright, size, place = framing(wrap(keypoints[feature, 3] - there[3]), zoom, shift)
        cues[row, 7], cues[row, 8], cues[row, 9] = upright, size, place
        cues[row, 10] = upright * size * place


@njit(cache=True, error_model="numpy")
def framing(turn: float, zoom: float, shift: complex) -> tuple[float, float, float]:
    """How alike two framings are in angle, size and place, each from 0 to 1."""
    return (
        FRAMING_TURN**2 / (FRAMING_TURN**2 + turn * turn),
        FRAMING_ZOOM**2 * zoom / (FRAMING_ZOOM**2 * zoom + (zoom - 1) * (zoom - 1)),
        FRAMING_SHIFT**2 / (FRAMING_SHIFT**2 + squared(shift)),
    )
