"""What a feature is worth on its own. Merits are logarithms, so that preferences add to them."""

import json
from pathlib import Path

import numpy as np

from bestfirst_common.vision.detection import Detection
from bestfirst_proto.arrays import Floats
from bestfirst_proto.codec import root_sift
from bestfirst_proto.products import product

LARGEST_USEFUL_SIZE = 12.0
"""In pixels. Features larger than this are found again no more often."""

_CONSTANTS = json.loads(Path(__file__).with_name("merit.json").read_bytes())
_HIDDEN_WEIGHTS, _HIDDEN_BIASES, _WEIGHTS, _BIASES = (
    np.array(_CONSTANTS[name], np.float32)
    for name in ("hidden_weights", "hidden_biases", "weights", "biases")
)


def strength(detection: Detection) -> Floats:
    """How surely a smaller or worse photo of the same thing has each feature too."""
    return np.log(np.minimum(detection.pixel_sizes, LARGEST_USEFUL_SIZE) * detection.responses)


def promise(detection: Detection) -> Floats:
    """The log of the learned chance that each feature is matched rightly, and stands out."""
    inputs = cues(detection)
    hidden = np.maximum(product(inputs, _HIDDEN_WEIGHTS) + _HIDDEN_BIASES, 0)
    odds = product(np.hstack([inputs, hidden]), _WEIGHTS) + _BIASES
    log_chances: Floats = -np.logaddexp(0, -odds[:, 0])
    return log_chances


def cues(detection: Detection) -> Floats:
    """float32 (n, 133): what `promise` is judged from, each cue of about unit spread."""
    keypoints = detection.features.keypoints
    points, sizes = keypoints[:, :2], keypoints[:, 2]
    contrast = 2 * np.log(detection.responses / 0.03)
    _, place, angles = np.unique(
        points[:, 0] + 1j * points[:, 1], return_inverse=True, return_counts=True
    )
    margin = np.minimum(points, detection.extent - points).min(axis=1) / sizes
    columns = [
        root_sift(detection.features.descriptors) / 20 - 1,
        2 * np.log(detection.pixel_sizes / 5),
        contrast,
        contrast - contrast.sum() / max(len(contrast), 1),
        angles[place] - 1,
        np.minimum(margin, 6) / 2 - 3,
    ]
    return np.column_stack(columns).astype(np.float32)
