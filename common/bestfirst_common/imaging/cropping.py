"""A photo cut down to an outline that was set by hand.

A search knows an outlined view only as the box around its outline, since the verdict asks how much
of a view agrees, and expects an object to fill it.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from bestfirst_proto.arrays import Array, Floats, Mask
from bestfirst_proto.options import Size

_FRACTION_BITS = 4


@dataclass(frozen=True)
class Crop:
    corners: tuple[tuple[float, float], ...]
    """The outline, in the photo's pixels. It need not be convex."""
    size: Size
    """The photo's."""

    @cached_property
    def in_photo(self) -> Floats:
        """(n, 2): the outline, in the photo's longer sides."""
        return np.divide(self.corners, max(self.size))

    @cached_property
    def side(self) -> float:
        """The box's longer side, in the photo's."""
        return float(np.ptp(self.in_photo, axis=0).max())

    @cached_property
    def origin(self) -> Floats:
        """The box's top left corner, in the photo's longer sides."""
        return np.asarray(self.in_photo.min(axis=0))

    @cached_property
    def outline(self) -> Floats:
        """(n, 2), in the box's longer sides."""
        return (self.in_photo - self.origin) / self.side

    @property
    def extent(self) -> Floats:
        return np.asarray(self.outline.max(axis=0))

    @property
    def photo_extent(self) -> Floats:
        return np.divide(self.size, max(self.size))

    def bounds(self, pixels: Array) -> tuple[int, int, int, int]:
        """The box's left, top, right and bottom in the photo at some scale."""
        scale, shape = max(pixels.shape[:2]), np.array(pixels.shape[1::-1])
        low = np.rint(self.origin * scale).clip(0, shape - 1)
        high = np.rint(self.in_photo.max(axis=0) * scale).clip(low + 1, shape)
        return int(low[0]), int(low[1]), int(high[0]), int(high[1])

    def cut(self, pixels: Array) -> tuple[Array, Array]:
        """A copy of the box's pixels, and a uint8 mask that is 255 within the outline."""
        left, top, right, bottom = self.bounds(pixels)
        corners = self.in_photo * max(pixels.shape[:2]) - (left + 0.5, top + 0.5)
        fixed = np.rint(corners * 2**_FRACTION_BITS).astype(np.int32)
        mask = np.zeros((bottom - top, right - left), np.uint8)
        cv2.fillPoly(mask, [fixed], (255,), shift=_FRACTION_BITS)
        return pixels[top:bottom, left:right].copy(), mask

    def on_plain_backdrop(self, pixels: Array) -> Array:
        """The box's pixels, with the object's mean colour outside the outline."""
        plain, mask = self.cut(pixels)
        plain[mask == 0] = cv2.mean(plain, mask)[: plain[0, 0].size]
        return plain

    def holds(self, points: Floats) -> Mask:
        """Which of (n, 2) points, in the photo's longer sides, lie within the outline."""
        corners = self.in_photo.astype(np.float32)
        sides = [cv2.pointPolygonTest(corners, point, False) for point in points.tolist()]
        return np.array(sides) >= 0
