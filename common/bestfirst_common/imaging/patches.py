"""Cutting a small, rectified patch out of a photo. Client and server do it alike."""

import math

import cv2
import numpy as np

from bestfirst_common.imaging.photo import Photo
from bestfirst_proto.arrays import Array, Floats
from bestfirst_proto.patches import PatchRequest, pack_patch

SAMPLE_SPACING = 1.5
"""In the photo's pixels. Wider is quicker, and lets fine print alias."""
SAMPLES_A_SIDE = (2, 12)

_CENTRE_FROM_CORNER = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])
_YCBCR_FROM_RGB = np.array(
    [[0.299, 0.587, 0.114, 0], [-0.168736, -0.331264, 0.5, 128], [0.5, -0.418688, -0.081312, 128]]
)


def cut_patch(photo: Photo, request: PatchRequest) -> bytes:
    """The answer to a server's request."""
    size = request.width, request.height
    corners = np.multiply(request.corners, max(photo.pixels.shape[:2]) / max(photo.size))
    photo_from_patch = cv2.getPerspectiveTransform(
        corners_of(*size).astype(np.float32), corners.astype(np.float32)
    )
    colours = as_ycbcr(resample(photo.pixels, photo_from_patch, *size))
    chroma = cv2.resize(colours, request.shapes[1][::-1], interpolation=cv2.INTER_AREA)
    return pack_patch([colours[..., 0], chroma[..., 1], chroma[..., 2]])


def resample(pixels: Array, pixels_from_patch: Array, width: int, height: int) -> Floats:
    """float32: each cell's mean. Coordinates run from a picture's corner, and its edges repeat."""
    corners = mapped(pixels_from_patch, corners_of(width, height))
    spacing = math.sqrt(cv2.contourArea(corners.astype(np.float32)) / (width * height))
    samples = min(max(math.ceil(spacing / SAMPLE_SPACING), SAMPLES_A_SIDE[0]), SAMPLES_A_SIDE[1])
    patch_from_fine = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, samples]])
    fine = cv2.warpPerspective(
        pixels,
        _CENTRE_FROM_CORNER @ pixels_from_patch @ patch_from_fine,
        (width * samples, height * samples),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return cv2.resize(fine, (width, height), interpolation=cv2.INTER_AREA).astype(np.float32)


def as_ycbcr(pixels: Array) -> Array:
    """Grey or RGB pixels as JPEG's Y, Cb and Cr, of the same type."""
    rgb = cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if pixels.ndim == 2 else pixels
    return cv2.transform(rgb, _YCBCR_FROM_RGB)


def corners_of(width: float, height: float) -> Floats:
    return np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float64)


def mapped(transform: Array, points: Array) -> Floats:
    """(n, 2) points under a homography."""
    return np.asarray(cv2.perspectiveTransform(points[None], transform)[0])
