"""Telling that two photos are the same one, though resized or saved again."""

import cv2
import numpy as np

from bestfirst_common.imaging.photo import read_photo
from bestfirst_proto.arrays import Floats

SIDE = 64  # pixels compared: more tells close siblings apart, fewer forgives more resampling
SAME_CORRELATION = 0.85  # of fine detail; lower would flag other shots from the same tripod
STRONG_DETAIL = 4  # grey levels; less would let compression noise count as detail


def miniature(jpeg: bytes) -> Floats:
    pixels = read_photo(jpeg, longest=2 * SIDE).pixels.astype(np.float32)
    return np.asarray(cv2.resize(pixels, (SIDE, SIDE), interpolation=cv2.INTER_AREA), np.float32)


def fingerprint(small: Floats) -> tuple[int, ...]:
    """A 64-bit DCT hash (pHash, Zauner 2010) of a miniature, in four bands. Copies share one."""
    low = cv2.dct(small)[1:9, 1:9]
    # A band takes its bits from across the spectrum, so that none is all coarse shape.
    bits = (low > np.median(low)).reshape(16, 4).T
    return tuple(int(band) for band in bits @ (1 << np.arange(16)))


def is_copy(small: Floats, other: Floats) -> bool:
    first, second = _fine_detail(small), _fine_detail(other)
    return bool(first @ second > SAME_CORRELATION * np.linalg.norm(first) * np.linalg.norm(second))


def _fine_detail(small: Floats) -> Floats:
    # Capped, or the outline that all coins share would outweigh what is on them.
    return np.tanh((small - cv2.GaussianBlur(small, (0, 0), 1)).ravel() / STRONG_DETAIL)
