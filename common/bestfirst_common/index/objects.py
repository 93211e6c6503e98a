"""Whose each track of some objects is, and where it was seen."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numba import njit

from bestfirst_common.index.encoding import EXTENT, SHARED, EncodedObject
from bestfirst_proto.arrays import Ints, Mask, Records

# The tracks of a table are numbered through, object by object. An object's first `shared` tracks
# have a SHARED row each. A later one's only observation is `surplus` further on than its track.
_OBJECT_FIELDS = (
    *("key", "first_track", "tracks", "first_shared", "shared", "first_observation", "surplus"),
    "first_view",
    "first_seen",  # in `views`, or -1 if it has one view
)
OBJECT = np.dtype([(name, np.int64) for name in _OBJECT_FIELDS])

_OWNER_BITS = 8


@dataclass(frozen=True)
class ObjectTable:
    objects: Records
    """OBJECT (k,), removed ones included."""
    owners: Ints
    """int32: the row in `objects` of every 256th track."""
    shared: Records
    keypoints: Ints
    views: Ints
    extents: Records
    slots: Ints
    """int32 (highest key + 1,): each key's row in `objects`, or -1 if it is absent or removed."""
    tags: dict[str, Ints]
    """The keys that have each tag."""
    present: tuple[int, int]
    """How many objects are not removed, and how many tracks they have."""

    @classmethod
    def of(cls, entries: Iterable[EncodedObject], keypoint_width: int) -> Self:
        objects, shared, keypoints, views, extents = (bytearray() for _ in range(5))
        tags, tracks, keypoint_bytes = defaultdict(list), 0, 4 * keypoint_width
        for one in entries:
            row = (
                *(one.key, tracks, one.track_count),
                *(len(shared) // SHARED.itemsize, len(one.shared) // SHARED.itemsize),
                len(keypoints) // keypoint_bytes,
                len(one.keypoints) // keypoint_bytes - one.track_count,
                len(extents) // EXTENT.itemsize,
                len(views) if one.views else -1,
            )
            objects += np.array(row, np.int64).data
            tracks += one.track_count
            shared += one.shared
            keypoints += one.keypoints
            views += one.views
            extents += one.extents
            for tag in one.tags:
                tags[tag].append(one.key)
        rows = np.frombuffer(objects, OBJECT)
        slots = np.full(rows["key"].max(initial=-1) + 1, -1, np.int32)
        slots[rows["key"]] = np.arange(len(rows))
        owners = np.searchsorted(
            rows["first_track"], np.arange(0, tracks, 1 << _OWNER_BITS), "right"
        )
        return cls(
            rows,
            (owners - 1).astype(np.int32),
            np.frombuffer(shared, SHARED),
            np.frombuffer(keypoints, np.uint32).reshape(-1, keypoint_width),
            np.frombuffer(views, np.uint8),
            np.frombuffer(extents, EXTENT),
            slots,
            {tag: np.array(keys, np.int32) for tag, keys in tags.items()},
            (len(rows), tracks),
        )

    def without(self, keys: Ints) -> Self:
        """The same table with those of `keys` that it has marked as removed."""
        keys = np.unique(keys[keys < len(self.slots)])
        objects, tracks = self._count(keys)
        if not objects:
            return self
        slots = self.slots.copy()
        slots[keys] = -1
        present = self.present[0] - objects, self.present[1] - tracks
        return replace(self, slots=slots, present=present)

    def tagged(self, tag: str | None) -> Mask:
        """For each key, whether it has the tag, removed or not. Every key has the tag None."""
        mask = np.full(len(self.slots), tag is None)
        if tag in self.tags:
            mask[self.tags[tag]] = True
        return mask

    def counts(self, tag: str | None) -> tuple[int, int]:
        """How many objects have the tag, and how many tracks they have."""
        if tag is None:
            return self.present
        if tag not in self._counts and tag in self.tags:
            self._counts[tag] = self._count(self.tags[tag])
        return self._counts.get(tag, (0, 0))

    def _count(self, keys: Ints) -> tuple[int, int]:
        slots = self.slots[keys]
        tracks = self.objects["tracks"][slots[slots >= 0]]
        return len(tracks), int(tracks.sum())

    @cached_property
    def _counts(self) -> dict[str, tuple[int, int]]:
        return {}


@njit(cache=True, nogil=True)
def posting_of(number: int, owners: Ints, objects: Records) -> int:
    """For a track's number in its table: its object's key, and in the low half its row there."""
    slot = owners[number >> _OWNER_BITS]
    while number - objects[slot]["first_track"] >= objects[slot]["tracks"]:
        slot += 1
    return int(objects[slot]["key"] << 32 | number - objects[slot]["first_track"])
