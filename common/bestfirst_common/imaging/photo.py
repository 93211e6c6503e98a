"""Reading a photo in whatever form an application has it: upright, with its focal length."""

import io
import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import cv2
import numpy as np
from PIL import ExifTags, Image

from bestfirst_common.imaging.decoding import (
    UnusableError,
    load_in_depth,
    opaque,
    open_image,
    read_file,
    reading_photo,
    to_8_bits,
)
from bestfirst_proto.arrays import Array
from bestfirst_proto.options import Size

FULL_FRAME_DIAGONAL_MM = math.hypot(36, 24)
# A sensor outside this range means that an editor changed the size but not the resolution.
SENSOR_MM = (3.5, 60.0)
PLAUSIBLE_FOCALS = (0.2, 30.0)  # from an ultra-wide lens to a long telephoto

_Tag = ExifTags.Base
_UNIT_MM = {2: 25.4, 3: 10.0, 4: 1.0}

# For each EXIF orientation: whether to swap the axes, and then the step along each.
_UPRIGHT = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


@dataclass(frozen=True)
class Photo:
    """An upright, shrunk photo."""

    pixels: Array
    """uint8 (height, width), grey; or (height, width, 3), RGB, where colour was asked for."""
    size: Size
    """Width and height of the upright original."""
    focal: float | None = None
    """The focal length in units of the longer side, where it is known."""

    @cached_property
    def grey(self) -> Array:
        is_grey = self.pixels.ndim == 2
        return self.pixels if is_grey else cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY)


PhotoSource = str | os.PathLike[str] | bytes | Image.Image | Array | Photo
Longest = int | Callable[[Size], int]
Mode = Literal["L", "RGB"]


def read_photo(
    source: PhotoSource, *, longest: Longest = 640, colour: bool = False, name: str | None = None
) -> Photo:
    """Decode `source`, no larger than `longest` pixels on its longer side.

    `longest` may be a function of the original's size. `name` is what a `PhotoError` calls a
    photo that has no path. A `Photo` is returned as it is.
    """
    if isinstance(source, Photo):
        return source
    mode: Mode = "RGB" if colour else "L"
    if isinstance(source, str | os.PathLike):
        with reading_photo(name or os.fspath(source)):
            return _decode(read_file(source), longest, mode)
    with reading_photo(name or "the photo"):
        if isinstance(source, bytes | bytearray | memoryview):
            return _decode(bytes(source), longest, mode)
        image = as_image(source)
        return _finish(image, image, image.size, longest, mode)


def as_image(source: Image.Image | Array) -> Image.Image:
    """A loaded Pillow image. Call it within `reading_photo`."""
    if isinstance(source, np.ndarray):
        samples = source[..., 0] if source.ndim == 3 and source.shape[2] == 1 else source
        if samples.ndim < 2 or samples.shape[2:] not in ((), (3,), (4,)) or not samples.size:
            raise UnusableError(f"its shape is {source.shape}, not (height, width[, 3 or 4])")
        return Image.fromarray(to_8_bits(samples))
    if not isinstance(source, Image.Image):
        raise UnusableError(
            f"it is a {type(source).__name__}, not a path, bytes, a Pillow image or an RGB array"
        )
    if not source.width or not source.height:
        raise UnusableError("it has no pixels")
    source.load()
    return source


def _decode(data: bytes, longest: Longest, mode: Mode) -> Photo:
    with open_image(io.BytesIO(data)) as image:
        size = image.size
        image.draft(mode, _shrunk(size, longest))  # a JPEG then decodes at 1/2, 1/4 or 1/8 size
        return _finish(load_in_depth(image, data), image, size, longest, mode)


def _finish(
    image: Image.Image, tagged: Image.Image, size: Size, longest: Longest, mode: Mode
) -> Photo:
    image, shrunk = opaque(image, mode), _shrunk(size, longest)
    # An array of a huge image would take six more bytes a pixel.
    if (factor := min(image.width // shrunk[0], image.height // shrunk[1]) // 8) > 1:
        image = image.reduce(factor)
    pixels = np.asarray(image)
    if shrunk != image.size:
        pixels = cv2.resize(pixels, shrunk, interpolation=cv2.INTER_AREA)
    orientation, focal = _read_tags(tagged, size)
    swap, down, across = _UPRIGHT.get(orientation, (False, 1, 1))
    if swap:
        pixels, size = pixels.swapaxes(0, 1), (size[1], size[0])
    return Photo(np.ascontiguousarray(pixels[::down, ::across]), size, focal)


def _shrunk(size: Size, longest: Longest) -> Size:
    scale = min(1, (longest(size) if callable(longest) else longest) / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _read_tags(image: Image.Image, size: Size) -> tuple[int, float | None]:
    # After loading, because the TIFF and HEIC decoders turn the pixels and drop the tag.
    orientation = 1
    try:
        exif = image.getexif()
        orientation = int(exif.get(ExifTags.Base.Orientation, 1))
        return orientation, focal_from_exif(exif, size)
    except Exception:  # damaged tags do not spoil good pixels
        return orientation, None


def focal_from_35mm(millimetres: float, size: Size) -> float:
    """From the full-frame equivalent, which cameras state for the diagonal."""
    return millimetres / FULL_FRAME_DIAGONAL_MM * math.hypot(*size) / max(size)


def focal_from_exif(exif: Image.Exif, size: Size) -> float | None:
    """None where the tags are absent or make no sense."""
    tags = exif.get_ifd(ExifTags.IFD.Exif)
    focal = focal_from_35mm(_number(tags.get(_Tag.FocalLengthIn35mmFilm)), size)
    if not focal and (sensor := _sensor_mm(tags, size)):
        focal = _number(tags.get(_Tag.FocalLength)) / sensor
    return focal if PLAUSIBLE_FOCALS[0] <= focal <= PLAUSIBLE_FOCALS[1] else None


def _sensor_mm(tags: dict[int, Any], size: Size) -> float | None:
    # The resolution counts the camera's pixels, not those left after resizing.
    taken = max(_number(tags.get(_Tag.ExifImageWidth)), _number(tags.get(_Tag.ExifImageHeight)))
    resolution = _number(tags.get(_Tag.FocalPlaneXResolution))
    if not resolution:
        return None
    unit = _UNIT_MM.get(tags.get(_Tag.FocalPlaneResolutionUnit, 2), 0)
    sensor = (taken or max(size)) / resolution * unit
    return sensor if SENSOR_MM[0] <= sensor <= SENSOR_MM[1] else None


def _number(value: Any) -> float:
    try:
        number = float(value)
    except TypeError, ValueError:
        return 0
    return number if math.isfinite(number) else 0
