"""From a fit, which holds where its inliers are, to a transform that holds for the whole view."""

import math

import numpy as np
from numba import njit

from bestfirst_common.geometry.primitives import adjugate, project
from bestfirst_proto.arrays import Floats, Records

LEAST_DEPTH = 0.25
"""No corner of a view is drawn nearer than this share of its inliers' distance."""


@njit(cache=True, error_model="numpy")
def placed(
    fit: Floats, links: Records, gains: Floats, view_extent: Floats, photo_extent: Floats
) -> tuple[Floats, float]:
    """A `query_from_view` with all four corners before the camera, and `Place.off_centre`."""
    anchor, total = 0j, 0.0
    for row in range(len(links)):
        anchor, total = anchor + gains[row] * links[row]["view"], total + gains[row]
    query_from_view = _eased(fit, anchor * (1 / total), view_extent)
    centre = complex(photo_extent[0] / 2, photo_extent[1] / 2)
    seen = project(adjugate(query_from_view), centre)
    if 0 <= seen.real <= view_extent[0] and 0 <= seen.imag <= view_extent[1]:
        return query_from_view, 0.0
    offset = project(query_from_view, complex(view_extent[0] / 2, view_extent[1] / 2)) - centre
    return query_from_view, math.hypot(offset.real, offset.imag)


@njit(cache=True, error_model="numpy")
def _eased(fit: Floats, anchor: complex, extent: Floats) -> Floats:
    """The same map at `anchor`, with as much of its perspective as the corners allow."""
    depth = fit[2, 0] * anchor.real + fit[2, 1] * anchor.imag + fit[2, 2]
    nearest = fit[2, 2] + min(fit[2, 0], 0.0) * extent[0] + min(fit[2, 1], 0.0) * extent[1]
    dropped = 1 - min((1 - LEAST_DEPTH) * depth / max(depth - nearest, 1e-9), 1.0)
    slope = (fit[2, 0], fit[2, 1], fit[2, 2] - depth)
    target = project(fit, anchor)
    image = (target.real, target.imag, 1.0)
    result = np.empty((3, 3), np.float64)
    for i in range(3):
        for j in range(3):
            eased = fit[i, j] - dropped * image[i] * slope[j]
            result[i, j] = eased / (fit[2, 2] - dropped * slope[2])
    return result
