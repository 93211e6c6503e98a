"""From any depth and any transparency to opaque 8-bit pixels, as a person would see them."""

from typing import Any

import numpy as np
from PIL import Image, ImageFile

from bestfirst_common.vision.photo_file import open_bytes
from bestfirst_proto.arrays import Array

_DEEP_GREY_MODES = ("I", "I;16", "I;16B", "I;16L", "I;16N", "F")
_OTHER_BYTE = {"16B": "16L", "16L": "16B", "16N": "16B"}
_PALE = 240  # a drawing with nothing darker than this vanishes on white


def to_8_bits(samples: Array) -> Array:
    """Scale by the bits in use, since scanners put 10, 12 or 14 of them in 16."""
    if samples.dtype == np.uint8:
        return samples
    if samples.dtype.kind == "f":
        samples = np.nan_to_num(samples, posinf=0, neginf=0)
    peak = float(samples.max())
    if samples.dtype.kind in "fb" and peak < 2:
        return np.asarray(samples.clip(0, 1) * np.float32(255) + 0.5, np.uint8)
    bits = max(8, int(peak).bit_length())
    return np.asarray(samples.clip(0, None) // 2 ** (bits + bits % 2 - 8), np.uint8)


def opaque(image: Image.Image, mode: str) -> Image.Image:
    """`image` in the mode L or RGB, on a background that shows it."""
    if image.mode in _DEEP_GREY_MODES:
        image = Image.fromarray(to_8_bits(np.asarray(image)))
    elif image.mode == "LAB":
        image = image.convert("RGB")
    elif image.has_transparency_data:
        return _on_background(image.convert("RGBA"), mode)
    return image if image.mode == mode else image.convert(mode)


def _on_background(image: Image.Image, mode: str) -> Image.Image:
    for colour in ("white", "black"):
        flat = Image.new(mode, image.size, colour)
        flat.paste(image, mask=image)
        if any(flat.convert("L").histogram()[:_PALE]):
            break
    return flat


def load_in_depth(image: Image.Image, data: bytes) -> Image.Image:
    """Decode `image`, which was opened from `data`.

    Of 16-bit colour, Pillow keeps the high bytes, and a 12-bit scan has only 16 levels in those.
    Decoding it again in the other byte order gives the low bytes.
    """
    assert isinstance(image, ImageFile.ImageFile)
    tiles = [tile._replace(args=_other_byte(tile.args)) for tile in image.tile]
    is_deep = image.mode in ("RGB", "RGBA") and tiles != image.tile
    image.load()
    if not is_deep or (high := np.asarray(image))[..., :3].max() >= 64:
        return image
    low = open_bytes(data)
    assert isinstance(low, ImageFile.ImageFile)
    low.tile = tiles
    samples = high.astype(np.uint16) << 8 | np.asarray(low)
    deep = Image.fromarray(to_8_bits(samples[..., :3]))
    if image.mode == "RGBA":
        deep.putalpha(Image.fromarray(to_8_bits(samples[..., 3])))
    return deep


def _other_byte(arguments: Any) -> Any:
    if isinstance(arguments, tuple) and arguments:
        return (_other_byte(arguments[0]), *arguments[1:])
    if isinstance(arguments, str) and arguments.startswith("RGB") and arguments[-3:] in _OTHER_BYTE:
        return arguments[:-3] + _OTHER_BYTE[arguments[-3:]]
    return arguments
