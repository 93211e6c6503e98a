"""Telling an object from the plain backdrop that studio photos and padded scans have."""

import cv2
import numpy as np

from bestfirst_proto.arrays import Array, Ints

TOLERANCE = 16
"""Levels by which a backdrop may vary. More allows for shadows, and eats into pale objects."""
PLAIN_SHARE = 0.9
"""Of the pixels along two opposite edges. The object may touch the other two."""
LEAST_AREA = 0.02
"""Of the photo. Anything smaller is a speck on a plain picture."""


def object_hull(pixels: Array) -> Ints | None:
    """(n, 2): the convex hull of all that stands out from a plain backdrop, if there is one."""
    for edges in (pixels[:, [0, -1]], pixels[[0, -1]]):
        samples = edges.reshape(-1, pixels.shape[2])
        colour = np.sort(samples, axis=0)[len(samples) // 2].astype(np.float64)
        if (np.abs(samples - colour).max(axis=1) <= TOLERANCE).mean() >= PLAIN_SHARE:
            plain = cv2.inRange(pixels, colour - TOLERANCE, colour + TOLERANCE)
            differing = cv2.medianBlur(cv2.bitwise_not(plain), 3)
            outlines, _ = cv2.findContours(differing, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
            hull = cv2.convexHull(np.vstack(outlines)) if outlines else None
            if hull is not None and cv2.contourArea(hull) > LEAST_AREA * differing.size:
                return hull.reshape(-1, 2).astype(np.int32)
    return None
