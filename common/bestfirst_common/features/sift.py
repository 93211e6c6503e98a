"""OpenCV's SIFT (Lowe 2004) at a chosen scale, with keypoints as in proto/FEATURES.md."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from bestfirst_proto.arrays import Array, Floats, Ints
from bestfirst_proto.features import Features

CONTRAST_THRESHOLD = 0.02
"""Half of OpenCV's default. Lower finds more faint features, and takes longer."""
DIM_DEVIATIONS = (8.0, 32.0)
"""Across this range of the grey levels' standard deviation, the threshold falls in proportion,
so that a dim photo keeps its features. Going lower finds only noise."""
USUAL_BLUR = 1.6
"""Lowe's σ for an octave's first level. With less, a smaller image gives features of the same
sizes. The time falls with the square, and below 1.2 the features get worse."""

# A keypoint in layer 1 of octave −1. Without one, `compute` would not double the image as
# `detect` does, and its descriptors would differ.
_DOUBLED = cv2.KeyPoint(0, 0, 2, 0, 0, 1 << 8 | 0xFF)


@dataclass(frozen=True)
class Extraction:
    """All the features of one image, in no useful order."""

    features: Features
    responses: Floats
    """float32 (n,): each keypoint's contrast."""
    shape: tuple[int, ...]
    """Height and width in pixels of the image that SIFT saw."""
    blur: float = USUAL_BLUR

    @property
    def extent(self) -> Floats:
        """Width and height in the units of the keypoints."""
        return np.array(self.shape[::-1], np.float32) / max(self.shape)

    @property
    def side(self) -> float:
        """The longer side in pixels at which USUAL_BLUR would give features of these sizes."""
        return max(self.shape) * USUAL_BLUR / self.blur

    @property
    def pixel_sizes(self) -> Floats:
        return self.features.keypoints[:, 2] * self.side


def shrink(pixels: Array, longest: int, squeeze: tuple[float, float] = (1, 1)) -> Array:
    """At most `longest` pixels on the longer side, then narrower and lower by `squeeze`."""
    scale = min(longest / max(pixels.shape), 1)
    size = np.maximum(np.rint(np.divide(pixels.shape[::-1], squeeze) * scale), 1)
    return cv2.resize(pixels, size.astype(int).tolist(), interpolation=cv2.INTER_AREA)


def detect(pixels: Array, blur: float = USUAL_BLUR, most: int | None = None) -> Extraction:
    """Every feature, or the `most` that have the highest contrast."""
    sift = _sift_for(pixels, blur, most)
    return _detection(sift, pixels, *sift.detectAndCompute(pixels, None))


def detect_chosen(pixels: Array, choose: Callable[[Extraction], Ints]) -> Extraction:
    """The rows that `choose` picks by their keypoints. Describing takes half of SIFT's time."""
    sift = _sift_for(pixels, USUAL_BLUR, None)
    found = sift.detect(pixels)
    chosen = [found[row] for row in choose(_detection(sift, pixels, found, None))]
    descriptors = sift.compute(pixels, [*chosen, _DOUBLED])[1][:-1] if chosen else None
    return _detection(sift, pixels, chosen, descriptors)


def _sift_for(pixels: Array, blur: float, most: int | None) -> cv2.SIFT:
    dimness = np.clip(cv2.meanStdDev(pixels)[1].item(), *DIM_DEVIATIONS) / DIM_DEVIATIONS[1]
    return cv2.SIFT.create(most or 0, contrastThreshold=CONTRAST_THRESHOLD * dimness, sigma=blur)


def _detection(
    sift: cv2.SIFT, pixels: Array, found: Sequence[cv2.KeyPoint], descriptors: Array | None
) -> Extraction:
    rows = np.array([(*k.pt, k.size, k.angle, k.response) for k in found], np.float32)
    rows = rows.reshape(-1, 5)
    keypoints = rows[:, :4].copy()
    # Half a pixel from centres to corners, less the quarter that OpenCV's doubling adds.
    keypoints[:, :2] += 0.25
    keypoints[:, :3] /= max(pixels.shape)
    keypoints[:, 3] *= np.pi / 180
    if descriptors is None:
        descriptors = np.zeros((len(rows), 128), np.uint8)
    features = Features.of_one_photo(keypoints, descriptors.astype(np.uint8))
    responses = rows[:, 4] * np.float32(CONTRAST_THRESHOLD / sift.getContrastThreshold())
    return Extraction(features, responses, pixels.shape, sift.getSigma())


def keep_freed_memory() -> None:
    """Stop glibc from returning large arrays to the kernel, and faulting them in again.

    That costs a quarter of the time in SIFT and in the geometry of a long query. Once glibc has
    freed a block this large, it keeps twice as much in hand.
    """
    np.empty(31 << 20, np.uint8)


keep_freed_memory()
