"""Where every track of some objects was seen, in about nine bytes an observation."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from bestfirst_common.sfm.object_model import ObjectModel
from bestfirst_proto.arrays import Array, Floats, Ints, Mask, Records

IndexedObject = tuple[int, ObjectModel, Collection[str]]
"""An object's key, its model and its tags."""

# An object's first `shared` tracks have a SHARED row each. Every later track has one observation
# and no position, so it needs no row: its observation is `track + offset`.
_OBJECT_FIELDS = ("key", "tracks", "shared", "first_shared", "offset", "first_view")
OBJECT = np.dtype([(name, np.int64) for name in _OBJECT_FIELDS])
SHARED = np.dtype(
    [("first", "u4"), ("count", "u2"), ("component", "i1"), ("position", "f4", (3,))], align=True
)
OBSERVATION = np.dtype([("keypoint", np.uint16, (4,)), ("view", np.uint8)])
EXTENT = np.dtype([("extent", np.float32, (2,))])

STEPS = 65535
"""A keypoint is x, y, the root of its size, and its angle as a share of a turn, in these steps."""


@dataclass(frozen=True)
class ObjectTable:
    objects: Records
    """OBJECT (k,), removed ones included."""
    shared: Records
    observations: Records
    extents: Records
    slots: Ints
    """int32 (highest key + 1,): each key's row in `objects`, or -1 if it is absent or removed."""
    tags: dict[str, list[int]]
    """The keys that have each tag."""

    @classmethod
    def of(cls, entries: Iterable[IndexedObject]) -> Self:
        objects: list[tuple[int, ...]] = []
        shared, observations, extents = bytearray(), bytearray(), bytearray()
        tags = defaultdict(list)
        for key, model, its_tags in entries:
            _check(model)
            first = len(observations) // OBSERVATION.itemsize
            its_shared = _shared_tracks(model, first)
            objects.append(
                (
                    key,
                    len(model.vectors),
                    len(its_shared),
                    len(shared) // SHARED.itemsize,
                    first + len(model.tracks) - len(model.vectors),
                    len(extents) // EXTENT.itemsize,
                )
            )
            shared += its_shared.tobytes()
            observations += _observations(model.keypoints, model.views).tobytes()
            extents += model.extents.astype(np.float32).tobytes()
            for tag in set(its_tags):
                tags[tag].append(key)
        rows = np.array(objects, OBJECT)
        slots = np.full(rows["key"].max(initial=-1) + 1, -1, np.int32)
        slots[rows["key"]] = np.arange(len(rows))
        return cls(
            rows,
            np.frombuffer(shared, SHARED),
            np.frombuffer(observations, OBSERVATION),
            np.frombuffer(extents, EXTENT),
            slots,
            dict(tags),
        )

    def without(self, keys: Ints) -> Self:
        """The same table with those of `keys` that it has marked as removed."""
        keys = keys[keys < len(self.slots)]
        if (self.slots[keys] < 0).all():
            return self
        slots = self.slots.copy()
        slots[keys] = -1
        return replace(self, slots=slots)

    def tagged(self, tag: str | None) -> Mask:
        """For each key, whether it has the tag, removed or not. Every key has the tag None."""
        mask = np.full(len(self.slots), tag is None)
        if tag is not None:
            mask[self.tags.get(tag, [])] = True
        return mask

    def counts(self, tag: str | None) -> tuple[int, int]:
        """How many objects have the tag, and how many tracks they have."""
        if tag is not None and tag not in self.tags:
            return 0, 0
        if tag not in self._counts:
            tracks: Array = self.objects["tracks"][self.slots[self.tagged(tag) & (self.slots >= 0)]]
            self._counts[tag] = len(tracks), int(tracks.sum())
        return self._counts[tag]

    @cached_property
    def _counts(self) -> dict[str | None, tuple[int, int]]:
        return {}


def _check(model: ObjectModel) -> None:
    """Compiled code follows these numbers without looking."""
    if len(model.keypoints) != len(model.tracks):
        raise ValueError("The model's observations are not all there.")
    if len(model.tracks) and (
        model.tracks.max() >= len(model.vectors) or model.views.max() >= len(model.extents)
    ):
        raise ValueError("An observation names a track or a view that the model does not have.")


def _shared_tracks(model: ObjectModel, first_observation: int) -> Records:
    counts = np.bincount(model.tracks, minlength=len(model.vectors))
    needs_row = np.flatnonzero((counts != 1) | (model.components >= 0))
    count = needs_row[-1] + 1 if len(needs_row) else 0
    shared = np.zeros(count, SHARED)
    if count:
        shared["first"] = first_observation + np.cumsum(counts[:count]) - counts[:count]
        shared["count"] = counts[:count]
        shared["component"] = model.components[:count]
        shared["position"] = model.positions[:count]
    return shared


def _observations(keypoints: Floats, views: Ints) -> Records:
    shares = keypoints.astype(np.float64)
    shares[:, 2] = np.sqrt(shares[:, 2])
    shares[:, 3] /= 2 * np.pi
    shares[:, 3] -= np.floor(shares[:, 3])
    observations = np.empty(len(keypoints), OBSERVATION)
    observations["keypoint"] = np.rint(shares.clip(0, 1) * STEPS)
    observations["view"] = views
    return observations
