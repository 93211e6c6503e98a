"""SIFT (Lowe 2004) at a chosen scale, with keypoints as in proto/FEATURES.md.

Its features match OpenCV's. It is quicker because it starts from the scale that is wanted, where
OpenCV doubles the image, and describes only the features that are wanted.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from bestfirst_common.features.descriptors import describe, orientations
from bestfirst_common.features.scale_space import ScaleSpace
from bestfirst_proto.arrays import Array, Floats
from bestfirst_proto.features import Features

CONTRAST_THRESHOLD = 0.02
"""Half of OpenCV's default. Lower finds more faint features, and takes longer."""
DIM_DEVIATIONS = (8.0, 32.0)
"""Across this range of the grey levels' standard deviation, the threshold falls in proportion,
so that a dim photo keeps its features. Going lower finds only noise."""
FIRST_SIGMA = 1.2
"""The blur of an octave's first level. Lowe's 1.6 needs an image a third wider for features of the
same sizes. Less than this makes them worse."""
OPENCV_SIGMA = 0.8
"""The same in OpenCV's default SIFT, in pixels of the image before it is doubled."""
PHOTO_SIGMA = 0.4
"""The blur that a photo is taken to have."""
MOST_ENLARGEMENT = 2


@dataclass(frozen=True)
class Scale:
    """One run of SIFT."""

    pixels: int
    """The longer side that it sees. Its time grows with the square."""
    most: int | None = None
    """Only this many points are described: those of the highest contrast, or the strongest."""
    useful_size: float = 0.0
    """Up to this size, in longer sides, a point is the stronger for being larger."""


@dataclass(frozen=True)
class Extraction:
    """The features of one image, strongest first."""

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
    def side(self) -> float:
        """The longer side in pixels at which OpenCV would give features of these sizes."""
        return max(self.shape) * OPENCV_SIGMA / FIRST_SIGMA

    @property
    def pixel_sizes(self) -> Floats:
        return self.features.keypoints[:, 2] * self.side


def detect(pixels: Array, scale: Scale, squeeze: tuple[float, float] = (1, 1)) -> Extraction:
    """The features of a grey image, once it is made narrower and lower by `squeeze`."""
    factor = min(scale.pixels / max(pixels.shape), MOST_ENLARGEMENT)
    image = _resized(pixels, np.divide(pixels.shape[::-1], squeeze) * factor)
    side = max(image.shape)
    space = ScaleSpace(image, FIRST_SIGMA, PHOTO_SIGMA * max(factor, 1))
    dimness = np.clip(cv2.meanStdDev(image)[1].item(), *DIM_DEVIATIONS) / DIM_DEVIATIONS[1]
    found = space.extrema(CONTRAST_THRESHOLD * dimness)
    strengths = np.minimum(2 * found.sigmas, scale.useful_size * side + 1e-3) * found.responses
    found = found[np.argsort(-strengths, kind="stable")[: scale.most]]
    angles = found.sigmas[:0]
    descriptors: Array = np.empty((0, 128), np.uint8)
    if len(found.sigmas):
        rows, angles = orientations(space, found)
        found, angles = found[rows[: scale.most]], angles[: scale.most]
        descriptors = describe(space, found, angles)
    keypoints = np.column_stack([(found.points + 0.5) / side, 2 * found.sigmas / side, angles])
    features = Features.of_one_photo(keypoints, descriptors)
    return Extraction(features, found.responses / np.float32(dimness), image.shape)


def _resized(pixels: Array, size: Floats) -> Array:
    width, height = np.maximum(np.rint(size), 1).astype(int).tolist()
    # Averaging areas is slow, and until the image halves, the first blur hides the difference.
    is_much_smaller = 2 * width < pixels.shape[1] or 2 * height < pixels.shape[0]
    method = cv2.INTER_AREA if is_much_smaller else cv2.INTER_LINEAR
    return cv2.resize(pixels, (width, height), interpolation=method)


def keep_freed_memory() -> None:
    """Stop glibc from returning large arrays to the kernel, and faulting them in again.

    That costs a quarter of the time in SIFT and in the geometry of a long query. Once glibc has
    freed a block this large, it keeps twice as much in hand.
    """
    np.empty(31 << 20, np.uint8)


keep_freed_memory()
