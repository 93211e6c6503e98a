"""Outlines that are set by hand: checking one, and carrying it over to a retaken photo."""

from contextlib import suppress
from itertools import combinations
from typing import Any

import numpy as np

from bestfirst_common.catalog.entries import Corners, View
from bestfirst_common.imaging.patches import mapped
from bestfirst_proto.arrays import Floats
from bestfirst_proto.errors import LimitError, RequestError

MAX_CORNERS = 64  # they travel with every match
LEAST_AREA = 0.01  # of the photo; less leaves too few of the stored pixels to recognise


def check_outline(given: Any, view: View) -> Corners:
    """The corners as the catalog keeps them: clockwise, to a tenth of a pixel, and each once."""
    subject = f"The outline of {view.name}"
    corners = _as_points(given, subject)
    corners = corners[(corners != np.roll(corners, -1, axis=0)).any(axis=1)]
    if len(corners) > MAX_CORNERS:
        raise LimitError(f"{subject} has {len(corners)} corners, and {MAX_CORNERS} is the most.")
    if len(corners) < 3:
        raise RequestError(f"{subject} needs at least 3 different corners.")
    width, height = view.size
    for x, y in corners.tolist():
        if not (0 <= x <= width and 0 <= y <= height):
            raise RequestError(
                f"{subject} has the corner [{x:g}, {y:g}], outside the photo's {width} by {height} "
                "pixels: move it in."
            )
    points = corners @ (1, 1j)
    edges = list(zip(points.tolist(), np.roll(points, -1).tolist(), strict=True))
    is_repeated = len(np.unique(points)) < len(points)
    if is_repeated or any(_cross(*one, *other) for one, other in combinations(edges, 2)):
        raise RequestError(f"{subject} crosses itself: its corners must go once around the object.")
    area = sum(_turn(0, *edge) for edge in edges) / 2
    if abs(area) < LEAST_AREA * width * height:
        raise RequestError(
            f"{subject} holds less than {LEAST_AREA:.0%} of the photo's {width} by {height} "
            "pixels: widen it, or add a closer photo."
        )
    return tuple(map(tuple, (corners if area > 0 else np.roll(corners[::-1], 1, axis=0)).tolist()))


def carried_over(old: View, new: View, old_from_new: Floats) -> Corners | None:
    """The old view's outline in the new one. The homography is between their longer sides."""
    if (crop := old.crop()) is None:
        return None
    corners = mapped(np.linalg.inv(old_from_new), crop.in_photo) * max(new.size)
    for axis, side in enumerate(new.size):
        corners = _clipped(corners, corners[:, axis])
        corners = _clipped(corners, side - corners[:, axis])
    with suppress(RequestError):
        return check_outline(corners, new)
    return None


def _as_points(given: Any, subject: str) -> Floats:
    with suppress(ValueError):  # for rows of different lengths
        points = np.asarray(given)
        if points.shape[1:] == (2,) and points.dtype.kind in "iuf" and np.isfinite(points).all():
            return np.array([round(float(one), 1) + 0.0 for one in points.flat]).reshape(-1, 2)
    raise RequestError(
        f"{subject} must be a list of corners in pixels, such as [[20, 10], [300, 10], [160, 200]]."
    )


def _turn(a: complex, b: complex, c: complex) -> float:
    """Twice the triangle's area, which is positive if it is clockwise."""
    return ((b - a).conjugate() * (c - a)).imag


def _cross(a: complex, b: complex, c: complex, d: complex) -> bool:
    """Whether the edge from a to b crosses that from c to d. Touching is not crossing."""
    return len({a, b, c, d}) == 4 and (
        _turn(a, b, c) * _turn(a, b, d) < 0 and _turn(c, d, a) * _turn(c, d, b) < 0
    )


def _clipped(corners: Floats, depths: Floats) -> Floats:
    """The part that is not at a negative depth (Sutherland and Hodgman 1974)."""
    kept = []
    for end in range(len(corners)):
        before, after = depths[end - 1], depths[end]
        if before * after < 0:
            kept.append((corners[end] * before - corners[end - 1] * after) / (before - after))
        if after >= 0:
            kept.append(corners[end])
    return np.reshape(kept, (-1, 2))
