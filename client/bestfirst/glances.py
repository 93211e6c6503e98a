"""A quick look at a video frame: is it sharp, and does it show something new?"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from bestfirst_proto.arrays import Array

SHARPNESS_PIXELS = 320  # the scale of a query's first features; finer blur does not hurt them
MINIATURE = (32, 24)  # so coarse that a trembling hand hardly changes it
NOISE_LEVELS = 8  # grey levels by which a still camera's miniature may flicker
REFOCUSED = 1.5  # this much sharper, the same scene is worth another search


@dataclass(frozen=True)
class Glance:
    miniature: Array
    """float32 (24, 32), with a mean of zero."""
    sharpness: float
    """Fine detail along the more blurred axis, against the contrast."""

    @classmethod
    def at(cls, grey: Array) -> Self:
        size = [max(2, side * SHARPNESS_PIXELS // max(grey.shape)) for side in grey.shape[::-1]]
        small = cv2.resize(grey, size, interpolation=cv2.INTER_AREA).astype(np.float32)
        miniature = cv2.resize(small, MINIATURE, interpolation=cv2.INTER_AREA)
        detail = min(_spread(cv2.Sobel(small, -1, *axis, ksize=1)) for axis in ((2, 0), (0, 2)))
        return cls(miniature - miniature.mean(), detail / (_spread(small) + NOISE_LEVELS))

    def likeness(self, other: Self) -> float:
        """The correlation of the miniatures: 1 for the same picture, about 0 for another."""
        product = float(np.linalg.norm(self.miniature) * np.linalg.norm(other.miniature))
        return float(np.vdot(self.miniature, other.miniature)) / max(product, 1.0)

    def adds_to(self, other: Self) -> bool:
        """Whether it shows anything that `other` did not."""
        has_moved = np.abs(self.miniature - other.miniature).max() > NOISE_LEVELS
        return bool(has_moved or self.sharpness > REFOCUSED * other.sharpness)


def _spread(values: Array) -> float:
    return float(cv2.meanStdDev(values)[1][0, 0])
