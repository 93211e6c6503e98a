"""Regions: parts of a photo whose features a server asks for, to find small objects in them."""

from dataclasses import dataclass

from bestfirst_proto.limits import DEFAULT_BUDGET, DETAILED_PIXELS, PIXEL_BYTES
from bestfirst_proto.options import Encoding, Size
from bestfirst_proto.packing import RECORD_BYTES

Box = tuple[int, int, int, int]
"""Left, top, right and bottom, in the photo's pixels."""

FRAME_BYTES = 48
"""The most that a frame adds to the features in it."""
FEATURES_A_MEGAPIXEL = 5000
"""What the default budget allows for. A search ends well below it, once nothing is left to see."""


@dataclass(frozen=True)
class RegionRequest:
    box: Box
    features: int
    """The most to send."""

    def cost(self, encoding: Encoding) -> int:
        """The bytes that the answer takes from the client's allowance."""
        return FRAME_BYTES + self.features * RECORD_BYTES[encoding]


def shelf_budget(size: Size, encoding: Encoding) -> int:
    """The default budget of a search for every object in a photo."""
    megapixels = size[0] * size[1] * min(DETAILED_PIXELS / max(size), 1) ** 2 / 1e6
    return 4 * DEFAULT_BUDGET + int(megapixels * FEATURES_A_MEGAPIXEL) * RECORD_BYTES[encoding]


def shelf_allowances(budget: int, pixels: bool) -> tuple[int, int]:
    """What such a search sets aside for patches, and for regions."""
    patches = budget // 4 if pixels and budget >= PIXEL_BYTES else 0
    return patches, max(budget - patches - DEFAULT_BUDGET, 0)
