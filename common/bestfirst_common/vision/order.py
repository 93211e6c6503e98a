"""The best-first order: which features are worth their bytes."""

import numpy as np

from bestfirst_proto.arrays import Floats

LARGEST_USEFUL_SIZE = 12 / 640
"""Larger features are no more repeatable than this."""
CENTRE_SPREAD = 0.3
"""People aim at what they ask about. Smaller trusts them more."""


def merit(keypoints: Floats, responses: Floats) -> Floats:
    return np.minimum(keypoints[:, 2], LARGEST_USEFUL_SIZE) * responses


def centrality(keypoints: Floats, extent: Floats) -> Floats:
    offsets = (keypoints[:, :2] / extent - 0.5) / CENTRE_SPREAD
    weights: Floats = np.exp(-0.5 * (offsets**2).sum(axis=1))
    return weights
