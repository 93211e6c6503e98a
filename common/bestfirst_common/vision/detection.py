"""OpenCV's SIFT at a chosen scale, in the keypoint conventions of proto/FEATURES.md."""

from dataclasses import dataclass

import cv2
import numpy as np

from bestfirst_proto.arrays import Array, Floats
from bestfirst_proto.features import Features

CONTRAST_THRESHOLD = 0.02
"""Half of OpenCV's default. Lower finds more faint features, and takes longer."""
DIM_DEVIATIONS = (8.0, 32.0)
"""Across this range of the grey levels' standard deviation, the threshold falls in proportion,
so that a dim photo keeps its features. Going lower finds only noise."""

# glibc returns SIFT's buffers to the kernel after every call, and faulting them in again costs
# a quarter of the time. Once it has freed a block this large, it keeps twice as much in hand.
np.empty(31 << 20, np.uint8)


@dataclass(frozen=True)
class Detection:
    """All the features of one image, in no useful order."""

    features: Features
    responses: Floats
    """float32 (n,): each keypoint's contrast."""
    shape: tuple[int, ...]
    """Height and width in pixels of the image that SIFT saw."""

    @property
    def extent(self) -> Floats:
        """Width and height in the units of the keypoints."""
        return np.array(self.shape[::-1], np.float32) / max(self.shape)

    @property
    def pixel_sizes(self) -> Floats:
        return self.features.keypoints[:, 2] * max(self.shape)


def shrink(pixels: Array, longest: int, squeeze: tuple[float, float] = (1, 1)) -> Array:
    """At most `longest` pixels on the longer side, then narrower and lower by `squeeze`."""
    scale = min(longest / max(pixels.shape), 1)
    size = np.maximum(np.rint(np.divide(pixels.shape[::-1], squeeze) * scale), 1)
    return cv2.resize(pixels, size.astype(int).tolist(), interpolation=cv2.INTER_AREA)


def detect(pixels: Array) -> Detection:
    dimness = np.clip(cv2.meanStdDev(pixels)[1].item(), *DIM_DEVIATIONS) / DIM_DEVIATIONS[1]
    sift = cv2.SIFT.create(contrastThreshold=CONTRAST_THRESHOLD * dimness)
    found, descriptors = sift.detectAndCompute(pixels, None)
    rows = np.array([(*k.pt, k.size, k.angle, k.response) for k in found], np.float32)
    rows = rows.reshape(-1, 5)
    keypoints = rows[:, :4].copy()
    # Half a pixel from centres to corners, less the quarter that OpenCV's doubling adds.
    keypoints[:, :2] += 0.25
    keypoints[:, :3] /= max(pixels.shape)
    keypoints[:, 3] *= np.pi / 180
    descriptors = descriptors.astype(np.uint8) if found else np.empty((0, 128), np.uint8)
    features = Features.of_one_photo(keypoints, descriptors)
    return Detection(features, rows[:, 4] / np.float32(dimness), pixels.shape)
