"""Telling an object from the plain backdrop that studio photos and padded scans have."""

import cv2
import numpy as np

from bestfirst_proto.arrays import Array, Floats, Ints

TOLERANCE = 16
"""Levels by which a backdrop may vary. More allows for shadows, and eats into pale objects."""
PLAIN_SHARE = 0.9
"""Of the pixels along two opposite edges. The object may touch the other two."""
LEAST_AREA = 0.02
"""Of the photo. Anything smaller is a speck on a plain picture."""
EDGE = 14
"""Levels between neighbouring pixels of a thumbnail. Shading and soft shadows stay below it."""
SPECK = 0.02
"""Of all the edges' pixels. A smaller mark by itself is dust, or a caption."""
SMOOTHING = 0.005
"""Of an outline's length. A corner that stands out by less is dropped."""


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


def object_outline(pixels: Array) -> Floats | None:
    """(n, 2), in longer sides: around the edges in a thumbnail, if a backdrop has none.

    Unlike `object_hull`, it allows for a backdrop that is lit unevenly.
    """
    steps = cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
    is_edge = steps.max(axis=2) > EDGE
    sides = is_edge[:, :2], is_edge[:, -2:], is_edge[:2], is_edge[-2:]
    left, right, top, bottom = (side.mean() < SPECK for side in sides)
    if not ((left and right) or (top and bottom)):
        return None
    _, marks, sizes, _ = cv2.connectedComponentsWithStats(is_edge.astype(np.uint8))
    is_kept = is_edge & (sizes[:, cv2.CC_STAT_AREA] >= SPECK * is_edge.sum())[marks]
    if not is_kept.any():
        return None
    outline = simplified(np.argwhere(is_kept)[:, ::-1])  # a step lies at its pixel's top left
    is_large = cv2.contourArea(outline.astype(np.float32)) > LEAST_AREA * is_edge.size
    return outline / max(is_edge.shape) if is_large else None


def simplified(points: Array) -> Floats:
    """(n, 2): the convex hull in few corners, clockwise from the top left."""
    hull = cv2.convexHull(points.astype(np.float32))
    corners = cv2.approxPolyDP(hull, SMOOTHING * cv2.arcLength(hull, True), True).reshape(-1, 2)
    return np.roll(corners, -corners.sum(axis=1).argmin(), axis=0).astype(np.float64)
