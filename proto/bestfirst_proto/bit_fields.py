"""Fixed-size records of unsigned fields that need not end on byte boundaries."""

from collections.abc import Sequence

import numpy as np

from bestfirst_proto.arrays import Ints
from bestfirst_proto.products import product


class BitFields:
    """A record is one little-endian integer, with the first field in its lowest bits."""

    def __init__(self, widths: Sequence[int]) -> None:
        self.record_bytes = sum(widths) // 8
        self._field_of_bit = np.repeat(np.arange(len(widths)), widths)
        self._shift_of_bit = np.concatenate([np.arange(width) for width in widths])
        self._worth = np.zeros((sum(widths), len(widths)), np.float32)
        self._worth[np.arange(sum(widths)), self._field_of_bit] = 2**self._shift_of_bit

    def pack(self, fields: Ints) -> bytes:
        bits = (fields[:, self._field_of_bit] >> self._shift_of_bit) & 1
        return np.packbits(bits.astype(np.uint8), bitorder="little").tobytes()

    def unpack(self, data: bytes) -> Ints:
        bits = np.unpackbits(np.frombuffer(data, np.uint8), bitorder="little")
        return product(bits.reshape(-1, len(self._worth)), self._worth).astype(np.intp)
