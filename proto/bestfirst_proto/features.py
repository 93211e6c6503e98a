"""Local features, as a client extracts them and as the server receives them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from bestfirst_proto.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class Located:
    """Where n features lie. Every field has one row for each feature, best first."""

    keypoints: Floats
    """float32 (n, 4): x, y and size in units of the photo's longer side, from its top left
    corner; then the angle in radians, from the x axis towards the y axis."""
    positions: Floats
    """float32 (n, 3): the 3D point, or NaN where the feature has none."""
    photos: Ints
    """uint8 (n,): which photo of the query holds the keypoint."""

    def __len__(self) -> int:
        return len(self.keypoints)

    def __getitem__(self, rows: slice | Ints | Mask) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))


@dataclass(frozen=True)
class Features(Located):
    """Features as extracted."""

    descriptors: Ints
    """uint8 (n, 128): SIFT, as OpenCV gives it."""

    @classmethod
    def of_one_photo(cls, keypoints: Floats, descriptors: Ints) -> Self:
        count = len(keypoints)
        no_positions = np.full((count, 3), np.nan, np.float32)
        return cls(keypoints, no_positions, np.zeros(count, np.uint8), descriptors)


@dataclass(frozen=True)
class Received(Located):
    """Features as unpacked from the wire."""

    vectors: Ints
    """int8 (n, codec.AXES): the descriptors in the space that the index searches."""
    descriptors: Ints
    """uint8 (n, 128) under the `sift` encoding, and (n, 0) under `compact`."""
