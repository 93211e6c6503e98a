"""Patches: the few pixels that a server may ask to see. proto/README.md gives their layout."""

import math
from dataclasses import dataclass

import numpy as np

from bestfirst_proto.arrays import Floats
from bestfirst_proto.errors import RequestError

CELL = 4
"""A square of this many pixels a side has one colour."""
FRAME_BYTES = 16
"""The most that a frame adds to the patch in it."""
_STEPS = 15
_STEPS_IN_BYTE = np.array([(byte & 15, byte >> 4) for byte in range(256)], np.float32)


@dataclass(frozen=True)
class PatchRequest:
    photo: int
    corners: tuple[tuple[float, float], ...]
    """The patch's top left, top right, bottom right and bottom left, in the photo's pixels."""
    width: int
    height: int

    @property
    def shapes(self) -> list[tuple[int, int]]:
        """Those of the planes Y, Cb and Cr."""
        return [(self.height, self.width), *[(self.height // CELL, self.width // CELL)] * 2]

    @property
    def cost(self) -> int:
        """The bytes that the answer takes from the client's allowance."""
        return FRAME_BYTES + sum(_plane_bytes(shape) for shape in self.shapes)


def pack_patch(planes: list[Floats]) -> bytes:
    """Each plane's range, and then four bits a value."""
    packed = b""
    for plane in planes:
        ends = math.floor(plane.min()), math.ceil(plane.max())
        low, high = (min(max(end, 0), 255) for end in ends)
        steps = np.zeros(plane.size + plane.size % 2, np.uint8)
        scaled = (plane.astype(np.float64).ravel() - low) * (_STEPS / max(high - low, 1))
        steps[: plane.size] = np.minimum(np.maximum(scaled + 0.5, 0), _STEPS)
        packed += bytes([low, high]) + (steps[::2] | steps[1::2] << 4).tobytes()
    return packed


def unpack_patch(data: bytes, request: PatchRequest) -> list[Floats]:
    """The float32 planes. Any bytes of the right length give some."""
    if len(data) != (wanted := request.cost - FRAME_BYTES):
        raise RequestError(
            f"The patch that the server asked for has {wanted} bytes, not {len(data)}."
        )
    planes = []
    for height, width in request.shapes:
        size = _plane_bytes((height, width))
        (low, high), pairs, data = data[:2], np.frombuffer(data[2:size], np.uint8), data[size:]
        steps = _STEPS_IN_BYTE.take(pairs, axis=0).ravel()[: height * width]
        plane = steps * ((high - low) / _STEPS) + low
        planes.append(plane.reshape(height, width))
    return planes


def _plane_bytes(shape: tuple[int, int]) -> int:
    return 2 + (shape[0] * shape[1] + 1) // 2
