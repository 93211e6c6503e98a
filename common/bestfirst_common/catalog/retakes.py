"""Whether a changed file still shows the same thing: retouched, cropped, turned or taken again.

Matching features are not enough, since two things on one backdrop, or two cards of one design,
share many. So the photos are aligned, and must then agree nearly everywhere they overlap.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from bestfirst_common.features.view import view_features
from bestfirst_common.imaging.photo import Photo, read_photo
from bestfirst_common.sfm.matching import DescribedPhoto, correspondences
from bestfirst_proto.arrays import Floats, Mask

SIDE = 128  # pixels for comparing the whole pictures; more would forgive less retouching
WINDOW = 4  # the σ of a neighbourhood, in those pixels
LEAST_OVERLAP = 0.2  # of each photo; less would accept a shared label as the whole thing
FAINT = 2.0  # levels of grey or colour that are only noise
LOCAL_CORRELATION = 0.4  # below it, a neighbourhood differs
MOST_DIFFERING = 0.03  # of what has texture: retouching against things that share a backdrop
MARK_WINDOW = 1.5  # the σ of a small mark, such as a volume's number
STRONGEST_MARK = 16.0  # levels of grey: less would refuse photos whose highlights were clipped
COLOUR_CORRELATION = 0.6  # a new white balance stays above it, and another colourway does not


def align_retake(old_jpeg: bytes, new_jpeg: bytes) -> Floats | None:
    """The homography `old_from_new`, between longer sides. None if the new one is no retake.

    When in doubt it says no, which costs the user only a `--replace`.
    """
    photos = [read_photo(jpeg, longest=max, colour=True) for jpeg in (old_jpeg, new_jpeg)]
    old_from_new = _alignment(photos)
    old, new, overlap = _overlaid(photos, (SIDE, SIDE), old_from_new)
    shared_of_new = _overlaid(photos[::-1], (SIDE, SIDE), np.linalg.inv(old_from_new))[2].mean()
    textures = _texture(old), _texture(new)
    is_retake = (
        min(overlap.mean(), shared_of_new) >= LEAST_OVERLAP
        and _differing_share(*textures, overlap) <= MOST_DIFFERING
        and _strongest_mark(*textures, overlap) <= STRONGEST_MARK
        and _colours_agree(old[overlap, 1:], new[overlap, 1:])
        and _strongest_fine_print(photos, old_from_new) <= STRONGEST_MARK
    )
    return old_from_new if is_retake else None


def _alignment(photos: Sequence[Photo]) -> Floats:
    """The homography, in longer sides. Photos with no matches are compared as they lie."""
    small = (read_photo(photo.grey) for photo in photos)
    old, new = (DescribedPhoto(photo, view_features(photo, "normal")) for photo in small)
    if len(pairs := correspondences(old, new)) >= 4:
        in_old = old.features.keypoints[pairs[:, 0], :2]
        in_new = new.features.keypoints[pairs[:, 1], :2]
        homography, _ = cv2.findHomography(in_new, in_old, cv2.RANSAC, 1 / SIDE)
        if homography is not None:
            return np.asarray(homography, np.float64)
    return np.eye(3)


def _overlaid(
    photos: Sequence[Photo], sides: Sequence[float], old_from_new: Floats
) -> tuple[Floats, Floats, Mask]:
    """At these longer sides: the old photo, the new one warped onto it, and where they overlap."""
    (old, old_pixels), (new, new_pixels) = map(_resized, photos, sides, strict=True)
    warp, size = old_pixels @ old_from_new @ np.linalg.inv(new_pixels), old.shape[1::-1]
    warped = cv2.warpPerspective(new, warp, size, borderMode=cv2.BORDER_REPLICATE)
    overlap = cv2.warpPerspective(np.ones(new.shape[:2], np.uint8), warp, size) > 0
    return old, np.asarray(warped, np.float32), overlap


def _resized(photo: Photo, side: float) -> tuple[Floats, Floats]:
    """The photo in Y, Cr and Cb, and the transform from longer sides to its pixels."""
    shares = np.divide(photo.size, max(photo.size))
    size = np.maximum(np.rint(side * shares), 1)
    pixels = cv2.resize(photo.pixels, size.astype(int).tolist(), interpolation=cv2.INTER_AREA)
    across, down = size / shares
    transform = np.array([[across, 0, -0.5], [0, down, -0.5], [0, 0, 1]])
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb).astype(np.float32), transform


def _strongest_fine_print(photos: Sequence[Photo], old_from_new: Floats) -> float:
    """The strongest mark at the finest scale that both photos have."""
    zoom = np.sqrt(abs(np.linalg.det(old_from_new[:2, :2]))).clip(1 / 8, 8)
    side = min(max(photos[0].size), max(photos[1].size) / zoom)
    old, new, overlap = _overlaid(photos, (side, side * zoom), old_from_new)
    return _strongest_mark(_texture(old), _texture(new), overlap)


def _texture(image: Floats) -> Floats:
    """Brightness without its noise and its shading."""
    fine, coarse = (cv2.GaussianBlur(image[..., 0], (0, 0), sigma) for sigma in (1, 3))
    return np.asarray(fine - coarse)


def _local_agreement(old: Floats, new: Floats, mask: Mask, sigma: float) -> tuple[Floats, Floats]:
    """Around each pixel, the textures' correlation, and the contrast of the stronger one."""
    old_power, new_power, product = (
        cv2.GaussianBlur(values * mask, (0, 0), sigma) for values in (old**2, new**2, old * new)
    )
    correlation = product / np.sqrt(old_power * new_power + 1e-6)
    return correlation.clip(0, 1), np.sqrt(np.maximum(old_power, new_power))


def _differing_share(old: Floats, new: Floats, overlap: Mask) -> float:
    correlation, contrast = _local_agreement(old, new, overlap, WINDOW)
    textured = correlation[overlap & (contrast > FAINT)]
    return float((textured <= LOCAL_CORRELATION).mean()) if textured.size else 1.0


def _strongest_mark(old: Floats, new: Floats, overlap: Mask) -> float:
    """The most contrast that one texture has anywhere and the other does not explain."""
    # At the rim, the textures were blurred with what lies beyond it.
    inner = cv2.erode(overlap.astype(np.uint8), np.ones((7, 7), np.uint8), borderValue=(0,)) > 0
    correlation, contrast = _local_agreement(old, new, inner, MARK_WINDOW)
    return float((contrast * np.sqrt(1 - correlation**2))[inner].max(initial=0))


def _colours_agree(old: Floats, new: Floats) -> bool:
    first, second = old - old.mean(axis=0), new - new.mean(axis=0)
    spreads = first.std(), second.std()
    is_grey = min(spreads) < FAINT
    return bool(is_grey or (first * second).mean() > COLOUR_CORRELATION * spreads[0] * spreads[1])
