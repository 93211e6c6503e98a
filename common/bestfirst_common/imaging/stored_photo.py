"""A photo as a catalog keeps it: upright, shrunk, and with no tags, so with no GPS position."""

import io
import math
from dataclasses import dataclass
from functools import partial
from typing import Literal

from PIL import Image

from bestfirst_common.imaging.photo import Photo, PhotoSource, read_photo
from bestfirst_proto.arrays import Array
from bestfirst_proto.options import Size

Detail = Literal["normal", "high"]

THUMBNAIL_PIXELS = 256
VIEW_PIXELS = 640
HIGH_DETAIL_AREA = 2_000_000
"""Pixels. SIFT needs about 240 bytes of memory for each."""
HIGH_DETAIL_SIDE = 4096
PANORAMA_ASPECT = 2.0
"""A view this many times as long as it is wide gets high detail without being asked."""
JPEG_QUALITY = 90  # the catalog's size against the features' fidelity


@dataclass(frozen=True)
class StoredPhoto:
    jpeg: bytes
    size: Size
    """Width and height of the upright original."""
    focal: float | None

    def decode(self) -> Photo:
        """The grey pixels that features come from."""
        return Photo(read_photo(self.jpeg, longest=max).pixels, self.size, self.focal)


def shrink_for_storing(source: PhotoSource, detail: Detail, name: str | None = None) -> StoredPhoto:
    longest = partial(view_pixels, detail=detail)
    photo = read_photo(source, longest=longest, colour=True, name=name)
    return StoredPhoto(encode_jpeg(photo.pixels), photo.size, photo.focal)


def view_pixels(size: Size, detail: Detail) -> int:
    """The longer side that a view of this size is stored at."""
    if not is_detailed(size, detail):
        return min(max(size), VIEW_PIXELS)
    return min(max(size), HIGH_DETAIL_SIDE, math.isqrt(HIGH_DETAIL_AREA * max(size) // min(size)))


def is_detailed(size: Size, detail: Detail) -> bool:
    return detail == "high" or max(size) >= PANORAMA_ASPECT * min(size)


def thumbnail_of(
    source: PhotoSource, longest: int = THUMBNAIL_PIXELS, name: str | None = None
) -> bytes:
    """A small JPEG, with no tags."""
    return encode_jpeg(read_photo(source, longest=longest, colour=True, name=name).pixels)


def encode_jpeg(pixels: Array) -> bytes:
    """Grey or RGB pixels as a JPEG."""
    jpeg = io.BytesIO()
    Image.fromarray(pixels).save(jpeg, "JPEG", quality=JPEG_QUALITY)
    return jpeg.getvalue()
