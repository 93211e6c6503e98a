"""Reading a photo in whatever form an application has it."""

import io
import os
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps

from bestfirst_proto.arrays import Array
from bestfirst_proto.errors import PhotoError
from bestfirst_proto.options import Size


@dataclass(frozen=True)
class Photo:
    """An upright, shrunk, grey photo."""

    pixels: Array
    """uint8 (height, width)."""
    size: Size
    """Width and height of the upright original."""
    focal: float | None = None
    """The focal length in units of the longer side, where it is known."""


PhotoSource = str | os.PathLike[str] | bytes | Image.Image | Array | Photo


def read_photo(source: PhotoSource, *, longest: int = 640) -> Photo:
    """Decode `source`, no larger than `longest` pixels on its longer side."""
    if isinstance(source, Photo):
        return source
    try:
        if isinstance(source, np.ndarray):
            image = Image.fromarray(source)
        elif isinstance(source, Image.Image):
            image = source
        else:
            image = Image.open(io.BytesIO(source) if isinstance(source, bytes) else source)
        grey = ImageOps.exif_transpose(image).convert("L")
    except OSError as error:
        raise PhotoError(f"Cannot read the photo: {error}.") from error
    size = grey.size
    grey.thumbnail((longest, longest))
    return Photo(np.asarray(grey), size)
