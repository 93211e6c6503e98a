"""A photo as a catalog keeps it: upright, shrunk, and with no tags, so with no GPS position."""

import io
from dataclasses import dataclass
from functools import partial

from PIL import Image

from bestfirst_common.features.view import Detail, view_pixels
from bestfirst_common.imaging.photo import Photo, PhotoSource, read_photo
from bestfirst_proto.arrays import Array
from bestfirst_proto.options import Size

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


def encode_jpeg(pixels: Array) -> bytes:
    """Grey or RGB pixels as a JPEG."""
    jpeg = io.BytesIO()
    Image.fromarray(pixels).save(jpeg, "JPEG", quality=JPEG_QUALITY)
    return jpeg.getvalue()
