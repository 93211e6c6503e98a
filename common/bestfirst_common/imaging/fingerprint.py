"""Telling that two photos are the same one, though resized or saved again."""

import cv2
import numpy as np

from bestfirst_common.imaging.patches import as_ycbcr
from bestfirst_common.imaging.photo import read_photo
from bestfirst_proto.arrays import Floats

SIDE = 64  # pixels compared: more tells close siblings apart, fewer forgives more resampling
SAME_CORRELATION = 0.85  # of fine detail; lower would flag other shots from the same tripod
STRONG_DETAIL = 4  # grey levels; less would let compression noise count as detail
VISIBLE_DIFFERENCE = 16.0  # grey levels; resizing and saving again stay below it
_CHANNEL_WEIGHTS = np.array([1, 1.5, 1.5], np.float32)


def miniature(jpeg: bytes) -> Floats:
    pixels = read_photo(jpeg, longest=2 * SIDE).pixels.astype(np.float32)
    return np.asarray(cv2.resize(pixels, (SIDE, SIDE), interpolation=cv2.INTER_AREA), np.float32)


def fingerprint(small: Floats) -> tuple[int, ...]:
    """A 64-bit DCT hash (pHash, Zauner 2010) of a miniature, in four bands. Copies share one."""
    low = cv2.dct(small)[1:9, 1:9]
    # A band takes its bits from across the spectrum, so that none is all coarse shape.
    bits = (low > np.median(low)).reshape(16, 4).T
    return tuple(int(band) for band in bits @ (1 << np.arange(16)))


def is_copy(jpeg: bytes, other_jpeg: bytes) -> bool:
    """Whether a search would take the two for one picture. Editions and colourways are not."""
    first, second = (_fine_detail(miniature(one)) for one in (jpeg, other_jpeg))
    if first @ second <= SAME_CORRELATION * np.linalg.norm(first) * np.linalg.norm(second):
        return False
    one, other = (
        read_photo(one, longest=4 * SIDE, colour=True).pixels for one in (jpeg, other_jpeg)
    )
    size = (one.shape[1] // 2 + 1, one.shape[0] // 2 + 1)
    small = (as_ycbcr(cv2.resize(p, size, interpolation=cv2.INTER_AREA)) for p in (one, other))
    return not visible_difference(*(pixels.astype(np.float32) for pixels in small)).any()


def visible_difference(one: Floats, other: Floats) -> Floats:
    """For each pixel of two aligned YCbCr pictures, how much more they differ than copies do."""
    (mean, spread), (other_mean, other_spread) = (cv2.meanStdDev(p[..., 0]) for p in (one, other))
    gain = np.clip((spread + 1) / (other_spread + 1), 0.8, 1.25)
    offsets = one - other
    offsets[..., 0] = one[..., 0] - mean - gain * (other[..., 0] - other_mean)
    distances = np.linalg.norm(cv2.GaussianBlur(offsets, (0, 0), 1) * _CHANNEL_WEIGHTS, axis=2)
    return np.asarray(np.maximum(distances - VISIBLE_DIFFERENCE, 0), np.float32)


def _fine_detail(small: Floats) -> Floats:
    # Capped, or the outline that all coins share would outweigh what is on them.
    return np.tanh((small - cv2.GaussianBlur(small, (0, 0), 1)).ravel() / STRONG_DETAIL)
