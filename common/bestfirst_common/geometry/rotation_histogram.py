"""The rotation histogram of Valle, Picard and Cord, section 3."""

import numpy as np

from bestfirst_proto.arrays import Floats, Ints

BINS = 12
"""Narrower bins keep out more chance matches, and split the right ones under perspective."""


def histogram_peaks(images: Ints, rotations: Floats) -> Ints:
    """For each image, numbered from 0, how many of its matches lie in the fullest bin."""
    # A bin is centred on no rotation, or an edge would cut every upright photo's peak in two.
    bins = np.rint(rotations * (BINS / (2 * np.pi))).astype(np.intp) % BINS
    size = (images.max(initial=-1) + 1) * BINS
    peaks: Ints = np.bincount(images * BINS + bins, minlength=size).reshape(-1, BINS).max(axis=1)
    return peaks
