"""A photo's focal length in units of its longer side, which resizing does not change."""

import math
from typing import Any

from PIL import ExifTags, Image

from bestfirst_proto.options import Size

FULL_FRAME_DIAGONAL_MM = math.hypot(36, 24)
# A sensor outside this range means that an editor changed the size but not the resolution.
SENSOR_MM = (3.5, 60.0)
PLAUSIBLE = (0.2, 30.0)  # from an ultra-wide lens to a long telephoto

_Tag = ExifTags.Base
_UNIT_MM = {2: 25.4, 3: 10.0, 4: 1.0}


def focal_from_35mm(millimetres: float, size: Size) -> float:
    """From the full-frame equivalent, which cameras state for the diagonal."""
    return millimetres / FULL_FRAME_DIAGONAL_MM * math.hypot(*size) / max(size)


def focal_from_exif(exif: Image.Exif, size: Size) -> float | None:
    """None where the tags are absent or make no sense."""
    tags = exif.get_ifd(ExifTags.IFD.Exif)
    focal = focal_from_35mm(_number(tags.get(_Tag.FocalLengthIn35mmFilm)), size)
    if not focal and (sensor := _sensor_mm(tags, size)):
        focal = _number(tags.get(_Tag.FocalLength)) / sensor
    return focal if PLAUSIBLE[0] <= focal <= PLAUSIBLE[1] else None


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
    except (TypeError, ValueError):
        return 0
    return number if math.isfinite(number) else 0
