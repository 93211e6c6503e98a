"""Cutting a query's features into growing batches that fit its budget."""

from dataclasses import replace

import numpy as np

from bestfirst.query_features import QueryFeatures
from bestfirst_proto.errors import RequestError
from bestfirst_proto.features import Features
from bestfirst_proto.frames import Batch, Frame, encode_batch
from bestfirst_proto.limits import CHECKPOINTS, MAX_FEATURES
from bestfirst_proto.options import Encoding, Options
from bestfirst_proto.packing import POSITION_BYTES, RECORD_BYTES, pack, pack_positions

# With no verdict to wait for: a quick first ranking, then few batches, to save headers and refits.
_UNHURRIED_ENDS = (CHECKPOINTS[0], *CHECKPOINTS[4:-1:2], MAX_FEATURES)
# Room for the header of a later batch, with one position and one photo number.
_HEADER_BYTES = 32


class Batches:
    """Plans each batch when it is first needed, and keeps it, so a replay sends the same."""

    def __init__(
        self, features: QueryFeatures, options: Options, opening: Frame, budget: int
    ) -> None:
        if options.encoding not in RECORD_BYTES:
            raise RequestError(f"The encoding must be compact or sift, not {options.encoding!r}.")
        self.stops_early = options.stops_early
        self._source = features
        self._encoding: Encoding = options.encoding
        self._record = RECORD_BYTES[options.encoding]
        self._opening = opening
        self._ends = CHECKPOINTS if self.stops_early else _UNHURRIED_ENDS
        self._room = budget
        self._count = 0
        self._planned: list[Batch] = []

    def exists(self, number: int) -> bool:
        return number == 0 or not self._planned[number - 1].last

    def is_ready(self, number: int) -> bool:
        """Whether `get(number)` would return without extracting features."""
        return number < len(self._planned) or self._source.has_ready(self._next_end())

    def get(self, number: int) -> Batch:
        if number == len(self._planned):
            batch = self._plan()
            self._planned.append(batch)
            self._room -= self._size(batch)
            self._count += self.feature_count(batch)
        return self._planned[number]

    def feature_count(self, batch: Batch) -> int:
        return len(batch.features) // self._record

    def _next_end(self) -> int:
        affordable = self._count + max(self._room // self._record, 1)
        return min(self._ends[len(self._planned)], affordable)

    def _plan(self) -> Batch:
        number = len(self._planned)
        features = self._source.first(self._next_end())[self._count :]
        batch = self._packed(number, features)
        is_full = self._count + len(features) == self._ends[number] < MAX_FEATURES
        if is_full and self._room - self._size(batch) >= _HEADER_BYTES + self._record:
            return batch
        batch = replace(batch, last=True)
        while self._size(batch) > self._room:
            if self.feature_count(batch) <= 1:
                raise RequestError(f"A budget of {self._room} bytes holds no feature; raise it.")
            batch = self._shortened(batch)
        return batch

    def _packed(self, number: int, features: Features) -> Batch:
        placed = np.logical_and.accumulate(np.isfinite(features.positions[:, 0]))
        return Batch(
            number,
            pack(features, self._encoding),
            pack_positions(features.positions[placed]) if placed.any() else b"",
            features.photos.tobytes() if features.photos.any() else b"",
        )

    def _shortened(self, batch: Batch) -> Batch:
        count = self.feature_count(batch) - 1
        return replace(
            batch,
            features=batch.features[: count * self._record],
            positions=batch.positions[: count * POSITION_BYTES],
            photos=batch.photos[:count],
        )

    def _size(self, batch: Batch) -> int:
        return len(encode_batch(batch, self._opening))
