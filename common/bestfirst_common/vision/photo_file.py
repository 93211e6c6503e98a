"""Opening a photo's file, and saying in one sentence what is wrong with one."""

import io
import os
import stat
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import IO

from PIL import Image, UnidentifiedImageError

from bestfirst_proto.errors import BestfirstError, PhotoError

MAX_PIXELS = 160_000_000  # above medium-format cameras, and an A3 scan at 800 dpi
MAX_FILE_BYTES = 1024**3  # a 16-bit colour TIFF of that many pixels

# Pillow knows more, among them some that it hands to other programs.
_FORMATS = ("JPEG", "PNG", "TIFF", "GIF", "WEBP", "AVIF", "BMP", "JPEG2000", "PPM")
_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx")
_HEAD_BYTES = 48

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


def open_bytes(data: bytes) -> Image.Image:
    return open_image(io.BytesIO(data))


@cache
def _heic_formats() -> tuple[str, ...]:
    try:
        import pillow_heif  # only now, as it is optional and slow to load
    except ImportError:
        raise UnusableError("HEIC photos need an extra, so pip install 'bestfirst[heic]'") from None
    pillow_heif.register_heif_opener()
    return ("HEIF",)
