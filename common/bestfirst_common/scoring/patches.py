"""Asking the client for pixels, within its allowance and never twice for the same place."""

import math
from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from bestfirst_common.geometry.pixels import Patch, Picture
from bestfirst_common.imaging.patches import corners_of, mapped
from bestfirst_proto.arrays import Array, Floats
from bestfirst_proto.limits import MAX_PATCHES
from bestfirst_proto.options import Options
from bestfirst_proto.patches import CELL, PatchRequest, unpack_patch

SAME_WINDOW = 0.6
"""A patch that overlaps a window by this much, over their union, serves for it."""
NEAR_WINDOW = 0.25
"""So does this much, once the allowance is spent."""
PICTURE_PIXELS = 160
"""The least size that views are decoded at. They double from here until they are sharp enough."""

type Asking[T] = Generator[PatchRequest | None, bytes, T]
"""A step that may pause: for the pixels that it asks for, or with None for more evidence."""
Pictures = Callable[[int, int, int], Picture | None]
"""From an object's key, a view's number and a longer side in pixels. None if it is gone."""


@dataclass(frozen=True)
class Window:
    """Where a patch lies."""

    photo: int
    query_from_patch: Floats
    """(3, 3): from the patch's pixels to the query photo's longer sides."""
    width: int
    height: int

    @classmethod
    def on(
        cls, photo: int, query_from_view: Floats, low: complex, high: complex, cells: int
    ) -> Self:
        """About `cells` cells, as square in the photo as can be, on a box of a view."""
        span = high - low
        query_from_unit = query_from_view @ [
            [span.real, 0, low.real],
            [0, span.imag, low.imag],
            [0, 0, 1],
        ]
        a, b, c, d = mapped(query_from_unit, corners_of(1, 1)) @ (1, 1j)
        aspect = (abs(b - a) + abs(c - d) + 1e-9) / (abs(d - a) + abs(c - b) + 1e-9)
        columns = min(max(round(math.sqrt(cells * aspect)), 2), cells // 2)
        width, height = CELL * columns, CELL * (cells // columns)
        return cls(photo, query_from_unit / (width, height, 1), width, height)

    @cached_property
    def corners(self) -> Floats:
        return mapped(self.query_from_patch, corners_of(self.width, self.height))

    @cached_property
    def _bounds(self) -> tuple[float, float, float, float]:
        xs, ys = self.corners.T.tolist()
        return min(xs), min(ys), max(xs), max(ys)

    def overlap(self, other: Self) -> float:
        a, b = self._bounds, other._bounds
        if a[2] < b[0] or b[2] < a[0] or a[3] < b[1] or b[3] < a[1]:  # as most on a shelf are
            return 0.0
        first, second = (cv2.convexHull(w.corners.astype(np.float32)) for w in (self, other))
        shared = shared_area(first, second) if self.photo == other.photo else 0
        return shared / max(cv2.contourArea(first) + cv2.contourArea(second) - shared, 1e-12)

    def within(self, extent: Floats) -> Floats:
        """float32 (height, width): 1 for the pixels that lie in a photo of this extent."""
        centres = np.indices((self.width, self.height)).T.reshape(-1, 2) + 0.5
        points = mapped(self.query_from_patch, centres)
        is_inside = ((points >= 0) & (points <= extent)).all(axis=1)
        return is_inside.reshape(self.height, self.width).astype(np.float32)


class Patches:
    """Those of one query. They end with it."""

    def __init__(self, options: Options) -> None:
        self._sizes, self._allowance = options.sizes, options.pixel_bytes
        self._received: list[tuple[Window, Patch]] = []
        self.is_spent = False
        """Whether the client sends patches, and could not afford one."""

    def extent(self, photo: int) -> Floats:
        return np.divide(self._sizes[photo], max(self._sizes[photo]))

    def at(self, window: Window) -> Asking[tuple[Window, Patch] | None]:
        """A patch of about that place, if there is one or the client can afford it."""
        overlap, number = max(
            ((window.overlap(earlier), n) for n, (earlier, _) in enumerate(self._received)),
            default=(0.0, 0),
        )
        corners = (window.corners * max(self._sizes[window.photo])).round(2).tolist()
        request = PatchRequest(
            window.photo, tuple(map(tuple, corners)), window.width, window.height
        )
        is_too_dear = request.cost > self._allowance or len(self._received) == MAX_PATCHES
        if overlap >= SAME_WINDOW or is_too_dear:
            self.is_spent |= overlap < SAME_WINDOW and bool(self._received)
            return self._received[number] if overlap >= NEAR_WINDOW else None
        self._allowance -= request.cost
        luma, *chroma = unpack_patch((yield request), request)
        patch = Patch(luma, np.dstack(chroma) - 128, window.within(self.extent(window.photo)))
        self._received.append((window, patch))
        return window, patch


def shared_area(one: Array, other: Array) -> float:
    """Of two convex float32 polygons."""
    # OpenCV's tolerances are made for pixels, and it loses the overlap of tiny polygons.
    return max(cv2.intersectConvexConvex(one * 1e4, other * 1e4)[0], 0.0) / 1e8


def pixels_needed(view_from_patch: Floats, width: int, height: int) -> int:
    """The longer side at which a view has about two pixels for each of the patch's."""
    area = cv2.contourArea(mapped(view_from_patch, corners_of(width, height)).astype(np.float32))
    wanted = 2 * math.sqrt(width * height / max(area, 1e-4))
    return int(PICTURE_PIXELS * 2 ** max(math.ceil(math.log2(wanted / PICTURE_PIXELS)), 0))
