"""Decoding a photo's file to opaque 8-bit pixels, or saying what is wrong with it."""

import io
import os
import stat
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import Image, ImageFile, UnidentifiedImageError

from bestfirst_proto.arrays import Array
from bestfirst_proto.errors import BestfirstError, PhotoError

MAX_PIXELS = 160_000_000  # above medium-format cameras, and an A3 scan at 800 dpi
MAX_FILE_BYTES = 1024**3  # a 16-bit colour TIFF of that many pixels

# Pillow knows more, among them some that it hands to other programs.
_FORMATS = ("JPEG", "PNG", "TIFF", "GIF", "WEBP", "AVIF", "BMP", "JPEG2000", "PPM")
_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx")
_HEAD_BYTES = 48
_DEEP_GREY_MODES = ("I", "I;16", "I;16B", "I;16L", "I;16N", "F")
_OTHER_BYTE = {"16B": "16L", "16L": "16B", "16N": "16B"}
_PALE = 240  # a drawing with nothing darker than this vanishes on white

# We apply our own limit on pixels, and an untidy EXIF block harms nothing.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning, append=True)
warnings.filterwarnings("ignore", module=r"PIL\.(Tiff|Jpeg)ImagePlugin", append=True)


@contextmanager
def reading_photo(name: str) -> Iterator[None]:
    """Turn whatever goes wrong in the block into a `PhotoError` about `name`."""
    try:
        yield
    except BestfirstError:
        raise
    except Exception as error:  # decoders raise many kinds on damaged input
        shown = name if name.isprintable() else repr(name)
        raise PhotoError(f"Cannot read {shown}: {_cause(error)}.") from error


class UnusableError(Exception):
    """Within `reading_photo`: the cause, and what to do."""


def read_file(path: str | os.PathLike[str]) -> bytes:
    status = Path(path).stat()
    if not stat.S_ISREG(status.st_mode):
        raise UnusableError("it is not a file, so name the photos themselves")
    if status.st_size > MAX_FILE_BYTES:
        raise UnusableError(f"it is larger than {MAX_FILE_BYTES >> 30} GB, so shrink it first")
    return Path(path).read_bytes()


def open_image(file: IO[bytes]) -> Image.Image:
    """The image in `file`, whatever its name says. No pixels are decoded yet."""
    head = file.read(_HEAD_BYTES)
    if not head:
        raise UnusableError("the file is empty")
    is_heic = head[4:8] == b"ftyp" and any(brand in head for brand in _HEIC_BRANDS)
    image = Image.open(file, formats=_heic_formats() if is_heic else _FORMATS)
    if image.width * image.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    return image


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
        return _on_background(image if image.mode == "RGBA" else image.convert("RGBA"), mode)
    return image if image.mode == mode else image.convert(mode)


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
    low = open_image(io.BytesIO(data))
    assert isinstance(low, ImageFile.ImageFile)
    low.tile = tiles
    samples = high.astype(np.uint16) << 8 | np.asarray(low)
    deep = Image.fromarray(to_8_bits(samples[..., :3]))
    if image.mode == "RGBA":
        deep.putalpha(Image.fromarray(to_8_bits(samples[..., 3])))
    return deep


def _cause(error: Exception) -> str:
    match error:
        case UnusableError():
            return str(error)
        case FileNotFoundError():
            return "there is no such file"
        case UnidentifiedImageError():
            return "it is damaged, or not a JPEG, PNG, TIFF, HEIC, WebP, AVIF, GIF or BMP photo"
        case Image.DecompressionBombError():
            return f"it has more than {MAX_PIXELS // 10**6} megapixels, so shrink it first"
        case MemoryError():
            return "there is not enough memory to decode it, so shrink it first"
        case OSError(errno=int(), strerror=str() as text):
            return text.lower()
    return "it is truncated or damaged, so copy or save it again"


@cache
def _heic_formats() -> tuple[str, ...]:
    try:
        import pillow_heif  # only now, as it is optional and slow to load
    except ImportError:
        raise UnusableError("HEIC photos need an extra, so pip install 'bestfirst[heic]'") from None
    pillow_heif.register_heif_opener()
    return ("HEIF",)


def _on_background(image: Image.Image, mode: str) -> Image.Image:
    for colour in ("white", "black"):
        flat = Image.new(mode, image.size, colour)
        flat.paste(image, mask=image)
        if any(flat.convert("L").histogram()[:_PALE]):
            break
    return flat


def _other_byte(arguments: Any) -> Any:
    if isinstance(arguments, tuple) and arguments:
        return (_other_byte(arguments[0]), *arguments[1:])
    if isinstance(arguments, str) and arguments.startswith("RGB") and arguments[-3:] in _OTHER_BYTE:
        return arguments[:-3] + _OTHER_BYTE[arguments[-3:]]
    return arguments
