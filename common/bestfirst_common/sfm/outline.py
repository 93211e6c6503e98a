"""Where an object ends in a view, by the points that other views see too."""

import numpy as np

from bestfirst_common.imaging.backdrop import simplified
from bestfirst_common.sfm.object_model import ObjectModel
from bestfirst_proto.arrays import Floats

LEAST_POINTS = 20
"""Fewer span too little of the object."""
STRAY = 3.0
"""In standard deviations. A point that lies farther from the rest is taken for background."""


def shared_outline(model: ObjectModel, view: int) -> Floats | None:
    """(n, 2), in longer sides. None if the view shares too few points."""
    is_own = model.views == view
    points = model.keypoints[is_own & np.isin(model.tracks, model.tracks[~is_own]), :2]
    if len(points) < LEAST_POINTS:
        return None
    offsets = np.abs(points - np.median(points, axis=0))
    deviations = 1.48 * np.median(offsets, axis=0)  # robust, and right for a Gaussian
    outline = simplified(points[(offsets <= STRAY * deviations).all(axis=1)])
    return outline if len(outline) >= 3 else None
