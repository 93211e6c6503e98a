"""Telling an object from the plain backdrop that studio photos and padded scans have."""

import cv2
import numpy as np

from bestfirst_proto.arrays import Array, Floats

THUMBNAIL_PIXELS = 160
LEAST_AREA = 0.02
"""Of the photo. Anything smaller is a speck on a plain picture."""
EDGE = 14
"""Levels between neighbouring pixels of a thumbnail. Shading and soft shadows stay below it."""
SPECK = 0.02
"""Of all the edges' pixels. A smaller mark by itself is dust, or a caption."""
SMOOTHING = 0.005
"""Of an outline's length. A corner that stands out by less is dropped."""


def object_outline(pixels: Array, speck: float = SPECK) -> Floats | None:
    """(n, 2), in longer sides: around the edges in a thumbnail, if it has a backdrop without any.

    The backdrop may be lit unevenly, and the object may touch two opposite sides of the photo.
    """
    if (scale := THUMBNAIL_PIXELS / max(pixels.shape)) < 1:
        size = np.maximum(np.rint(np.multiply(pixels.shape[1::-1], scale)), 1).astype(int).tolist()
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    steps = cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
    is_edge = cv2.inRange(steps, (0, 0, 0), (EDGE, EDGE, EDGE)) == 0
    sides = is_edge[:, :2], is_edge[:, -2:], is_edge[:2], is_edge[-2:]
    left, right, top, bottom = (side.mean() < SPECK for side in sides)
    if not ((left and right) or (top and bottom)):
        return None
    kept = is_edge.astype(np.uint8)
    if speck:
        _, marks, sizes, _ = cv2.connectedComponentsWithStats(kept)
        kept &= (sizes[:, cv2.CC_STAT_AREA] >= speck * np.count_nonzero(kept)).take(marks)
    contours, _ = cv2.findContours(kept, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return None
    outline = simplified(np.vstack(contours)[:, 0])  # a step lies at its pixel's top left
    is_large = cv2.contourArea(outline.astype(np.float32)) > LEAST_AREA * is_edge.size
    return outline / max(is_edge.shape) if is_large else None


def simplified(points: Array) -> Floats:
    """(n, 2): the convex hull in few corners, clockwise from the top left."""
    hull = cv2.convexHull(points.astype(np.float32))
    corners = cv2.approxPolyDP(hull, SMOOTHING * cv2.arcLength(hull, True), True).reshape(-1, 2)
    return np.roll(corners, -corners.sum(axis=1).argmin(), axis=0).astype(np.float64)
