"""The named predictors that weigh a match, an inlier and a fit, and their learned coefficients."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from bestfirst_proto.arrays import Floats

CALIBRATION_FILE = Path(__file__).with_name("calibration.json")


def _record(*names: str) -> np.dtype[np.void]:
    return np.dtype([(name, np.float64) for name in names])


MATCH_PREDICTORS = _record(
    "constant",
    "log_tracks",  # of the catalog: the nearest of many is a rarer thing than the nearest of few
    "contrast",  # how much nearer than the feature's farthest neighbour
    "lead",  # how much nearer than any other object
    "feature_burst",  # log of the feature's matches in this object, each by its contrast
    "track_burst",  # the same for the features that match this keypoint
    "upright",  # the last four say how far the two photos are framed alike, from 0 to 1
    "same_size",
    "same_place",
    "same_framing",
)
INLIER_PREDICTORS = _record(
    "constant",
    "log_tracks",
    "log_features",  # more features give chance more tries
    "contrast",
    "log_weight",
    "misalignment",
    "uncertainty",  # a loose fit is easy to agree with
    "scale_error",
    "shared_patch",  # with other inliers' patches, which then show the same thing twice
    "crowding",  # inliers nearby, as in one logo or one window
)
FIT_PREDICTORS = _record("votes", "upright", "same_place")

PREDICTORS = {
    "reference": _record("constant", "log_tracks"),
    "match": MATCH_PREDICTORS,
    "inlier": INLIER_PREDICTORS,
    "fit": FIT_PREDICTORS,
}


@dataclass(frozen=True)
class Calibration:
    """A coefficient for each field of PREDICTORS. `python -m training.verdict` learns them."""

    reference: Floats
    """They give the logarithm of the usual distance to a feature's farthest neighbour."""
    match: Floats
    inlier: Floats
    fit: Floats
    mirror: Floats
    """(axes + 1, axes): from a feature's vector and a 1 to the vector of its mirror image."""

    @classmethod
    def read(cls) -> Self:
        stored = json.loads(CALIBRATION_FILE.read_bytes())
        named = {
            group: np.array([stored[group][name] for name in record.names or ()], np.float64)
            for group, record in PREDICTORS.items()
        }
        return cls(**named, mirror=np.array(stored["mirror"], np.float64))
