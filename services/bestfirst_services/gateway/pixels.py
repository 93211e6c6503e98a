"""A budget of memory for decoding, since a small file can hold a huge photo."""

import asyncio
import io
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from PIL import Image, ImageFile

from bestfirst_common.imaging.decoding import open_image
from bestfirst_proto.errors import BusyError, LimitError
from bestfirst_proto.limits import DETAILED_PIXELS
from bestfirst_services.gateway import limits

# The most bytes that `read_photo` was seen to take for a pixel, at any size that we read photos at.
_PLAIN_BYTES = 10  # opaque 8-bit RGB or grey
_CONVERTED_BYTES = 18  # other modes, which are copied to RGB
_DEEP_COLOUR_BYTES = 32
_BUFFERED_BYTES = 20  # 32-bit grey, and formats whose decoders keep copies of their own
_HALVED_JPEG_BYTES = 6  # one so large that it is always decoded at half its size or less


class DecodingBudget:
    """A photo waits until there is room for it, and smaller ones pass it meanwhile."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._room = limits.MAX_DECODING_BYTES + limits.SPARE_DECODING_BYTES
        self._freed = asyncio.Event()
        # Each thread's heap would keep Pillow's usual blocks. glibc gives back those over 32 MB.
        Image.core.set_block_size(64 * limits.MB)  # type: ignore[attr-defined]

    @asynccontextmanager
    async def holding(
        self, files: Sequence[bytes], most: int = limits.MAX_DECODING_BYTES
    ) -> AsyncIterator[None]:
        """Room to decode these files. One that needs more than `most` bytes is refused."""
        costs = await asyncio.to_thread(lambda: [decoding_bytes(data) for data in files])
        if max(costs, default=0) > most:
            raise LimitError(
                f"A photo has too many pixels: decoding it may take {max(costs) // limits.MB} MB, "
                f"and the limit is {most // limits.MB} MB; shrink it first."
            )
        async with self.taking(min(sum(costs), limits.MAX_DECODING_BYTES)):
            yield

    @asynccontextmanager
    async def taking(self, cost: int) -> AsyncIterator[None]:
        """Room for so many bytes."""
        try:
            async with asyncio.timeout(self._timeout):
                while cost > self._room:
                    self._freed.clear()
                    await self._freed.wait()
        except TimeoutError:
            raise BusyError("The server is decoding other large photos; try again.") from None
        self._room -= cost
        try:
            yield
        finally:
            self._room += cost
            self._freed.set()


def decoding_bytes(data: bytes) -> int:
    """The memory that decoding a file may take, by its header."""
    try:
        image = open_image(io.BytesIO(data))
    except Exception:  # the decoder stops at the same place, and says why
        return 0
    assert isinstance(image, ImageFile.ImageFile)
    if image.mode in ("RGB", "RGBA") and any(";16" in str(tile.args) for tile in image.tile):
        each = _DEEP_COLOUR_BYTES
    elif image.mode in ("I", "F") or image.format in ("WEBP", "JPEG2000"):
        each = _BUFFERED_BYTES
    elif image.format in ("JPEG", "MPO") and max(image.size) >= 2 * DETAILED_PIXELS:
        each = _HALVED_JPEG_BYTES
    elif image.mode in ("RGB", "L") and not image.has_transparency_data:
        each = _PLAIN_BYTES
    else:
        each = _CONVERTED_BYTES
    return each * image.width * image.height
