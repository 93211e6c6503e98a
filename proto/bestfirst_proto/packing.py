"""Features as the fixed-size records that frames carry. proto/FEATURES.md gives the layouts."""

from collections.abc import Sequence

import numpy as np

from bestfirst_proto import codec
from bestfirst_proto.arrays import Floats, Ints
from bestfirst_proto.errors import RequestError
from bestfirst_proto.features import Features, Received
from bestfirst_proto.options import Encoding


class BitFields:
    """A record is one little-endian integer, with the first field in its lowest bits."""

    def __init__(self, widths: Sequence[int]) -> None:
        self.record_bytes = sum(widths) // 8
        self._field_of_bit = np.repeat(np.arange(len(widths)), widths)
        self._shift_of_bit = np.concatenate([np.arange(width) for width in widths])
        self._weights = np.zeros((sum(widths), len(widths)), np.float32)
        self._weights[np.arange(sum(widths)), self._field_of_bit] = 2**self._shift_of_bit

    def pack(self, fields: Ints) -> bytes:
        bits = (fields[:, self._field_of_bit] >> self._shift_of_bit) & 1
        return np.packbits(bits.astype(np.uint8), bitorder="little").tobytes()

    def unpack(self, data: bytes) -> Ints:
        bits = np.unpackbits(np.frombuffer(data, np.uint8), bitorder="little")
        return np.asarray(np.vecmat(bits.reshape(-1, len(self._weights)), self._weights), np.intp)


# x, y, log2 of the size, and the angle: where each range starts, and how long it is.
_KEYPOINT_START = np.array([0, 0, -10, 0])
_KEYPOINT_SPAN = np.array([1, 1, 10, 2 * np.pi])
_COMPACT_KEYPOINT_BITS = [8, 8, 5, 5]
_COMPACT_STEPS = 2 ** np.array(_COMPACT_KEYPOINT_BITS)
_COMPACT = BitFields(_COMPACT_KEYPOINT_BITS + codec.BITS)
_SIFT_STEPS = np.full(4, 2**16)
_SIFT = np.dtype([("keypoint", "<u2", 4), ("descriptor", "u1", 128)])

POSITION_RANGE = 8.0
"""Coordinates reach this many median radii from the centre. Farther ones are clamped."""
_POSITION_BITS = [11, 10, 11]
_POSITION_STEPS = 2 ** np.array(_POSITION_BITS)
_POSITION = BitFields(_POSITION_BITS)

RECORD_BYTES: dict[Encoding, int] = {"compact": _COMPACT.record_bytes, "sift": _SIFT.itemsize}
POSITION_BYTES = _POSITION.record_bytes


def pack(features: Features, encoding: Encoding) -> bytes:
    """One record of keypoint and descriptor for each feature."""
    if encoding == "compact":
        keypoints = _quantize_keypoints(features.keypoints, _COMPACT_STEPS)
        codes = codec.quantize(codec.project(features.descriptors))
        return _COMPACT.pack(np.concatenate([keypoints, codes], axis=1))
    records = np.empty(len(features), _SIFT)
    records["keypoint"] = _quantize_keypoints(features.keypoints, _SIFT_STEPS)
    records["descriptor"] = features.descriptors
    return records.tobytes()


def pack_positions(positions: Floats) -> bytes:
    """One record for each of the (k, 3) finite, normalised positions."""
    fractions = (positions.astype(np.float64) / POSITION_RANGE + 1) / 2
    return _POSITION.pack(_step_of(fractions, _POSITION_STEPS))


def unpack(
    data: bytes, encoding: Encoding, positions: bytes = b"", photos: bytes = b""
) -> Received:
    """Read a batch. Any bytes of the right lengths give finite keypoints that are in range."""
    count = _count_records(data, RECORD_BYTES[encoding], f"{encoding} features")
    if encoding == "compact":
        fields = _COMPACT.unpack(data)
        keypoints = _restore_keypoints(fields[:, :4], _COMPACT_STEPS)
        vectors = codec.restore(fields[:, 4:])
        descriptors: Ints = np.empty((count, 0), np.uint8)
    else:
        records = np.frombuffer(data, _SIFT)
        keypoints = _restore_keypoints(records["keypoint"], _SIFT_STEPS)
        descriptors = records["descriptor"].copy()
        vectors = codec.project(descriptors)
    points = _unpack_positions(positions, count)
    return Received(keypoints, points, _unpack_photos(photos, count), vectors, descriptors)


def _step_of(fractions: Floats, steps: Ints) -> Ints:
    return np.asarray(np.minimum(np.maximum(fractions * steps, 0), steps - 1), np.intp)


def _quantize_keypoints(keypoints: Floats, steps: Ints) -> Ints:
    values = keypoints.astype(np.float64)
    values[:, 2] = np.log2(values[:, 2])
    values[:, 3] %= 2 * np.pi
    return _step_of((values - _KEYPOINT_START) / _KEYPOINT_SPAN, steps)


def _restore_keypoints(fields: Ints, steps: Ints) -> Floats:
    values: Floats = (fields + 0.5) * (_KEYPOINT_SPAN / steps) + _KEYPOINT_START
    values[:, 2] = np.exp2(values[:, 2])
    return values.astype(np.float32)


def _unpack_positions(data: bytes, count: int) -> Floats:
    positions = np.full((count, 3), np.nan, np.float32)
    placed = _count_records(data, POSITION_BYTES, "positions")
    if placed > count:
        raise RequestError(f"A batch has {placed} positions for {count} features; send no more.")
    if placed:
        fractions = (_POSITION.unpack(data) + 0.5) / _POSITION_STEPS
        positions[:placed] = (2 * fractions - 1) * POSITION_RANGE
    return positions


def _unpack_photos(data: bytes, count: int) -> Ints:
    if not data:
        return np.zeros(count, np.uint8)
    if len(data) != count:
        raise RequestError(
            f"A batch has {len(data)} photo numbers for {count} features; send one each, or none."
        )
    return np.frombuffer(data, np.uint8).copy()


def _count_records(data: bytes, record_bytes: int, what: str) -> int:
    count, rest = divmod(len(data), record_bytes)
    if rest:
        raise RequestError(
            f"A batch has {len(data)} bytes of {what}; send whole records of {record_bytes} bytes."
        )
    return count
