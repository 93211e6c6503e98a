"""Each feature's nearest tracks while an index looks for them, and the matches they become."""

from collections.abc import Sequence

import numpy as np
from numba import njit

from bestfirst_common.index.encoding import read_keypoint
from bestfirst_common.index.matches import MATCH
from bestfirst_common.index.objects import ObjectTable
from bestfirst_common.index.simd import FAR, prefetch
from bestfirst_proto.arrays import Ints, Records

TIE_ROOM = 4
"""Tracks as near as the last are kept too, up to this many times the count asked for."""

DISTANCE, POSTING = 0, 1
"""The two columns. A posting is an object's key in its high half and a track in its low half."""


def no_neighbours(features: int, room: int) -> Ints:
    """int64 (features, room, 2): squared distances and postings, in order of both.

    That order is total, so the result does not depend on the order of the offers.
    """
    return np.full((features, room, 2), FAR, np.int64)


@njit(cache=True, nogil=True, inline="always")
def found(neighbours: Ints, feature: int, count: int) -> int:
    """How many of a feature's rows count: `count` and any ties, or as many as there are."""
    limit = min(neighbours[feature, count - 1, DISTANCE], FAR - 1)
    end = count
    while end < neighbours.shape[1] and neighbours[feature, end, DISTANCE] <= limit:
        end += 1
    while end and neighbours[feature, end - 1, DISTANCE] > limit:
        end -= 1
    return end


@njit(cache=True, nogil=True, inline="always")
def offer(neighbours: Ints, feature: int, count: int, distance: int, posting: int) -> None:
    """Put a track that is no farther than the feature's `count`-th in its place."""
    room = neighbours.shape[1]
    place = found(neighbours, feature, count)
    while place:
        before = neighbours[feature, place - 1, DISTANCE]
        if before < distance or (
            before == distance and neighbours[feature, place - 1, POSTING] < posting
        ):
            break
        if place < room:
            neighbours[feature, place, DISTANCE] = before
            neighbours[feature, place, POSTING] = neighbours[feature, place - 1, POSTING]
        place -= 1
    if place < room:
        neighbours[feature, place, DISTANCE] = distance
        neighbours[feature, place, POSTING] = posting


def pairs_of(neighbours: Ints, count: int, tables: Sequence[ObjectTable]) -> Records:
    """MATCH (m,). Each neighbour's object is present in exactly one of the tables."""
    features, room, _ = neighbours.shape
    # For each neighbour: its number of observations at first, and then the row where they end.
    ends = np.zeros(features * room, np.int32)
    for t in tables:
        _count_observations(neighbours, count, t.slots, t.objects, t.shared, t.keypoints, ends)
    np.cumsum(ends, out=ends)
    pairs = np.zeros(ends[-1] if features else 0, MATCH)
    for t in tables:
        arrays = t.slots, t.objects, t.shared, t.keypoints, t.views, t.extents
        _write_pairs(neighbours, count, *arrays, ends, pairs)
    return pairs


@njit(cache=True, nogil=True, inline="always")
def _locate(posting: int, slots: Ints, objects: Records, shared: Records) -> tuple[int, int, int]:
    """A track's first observation, how many it has in this table, and its SHARED row or -1."""
    key, track = posting >> 32, posting & 0xFFFFFFFF
    first, size, row = 0, 0, -1
    if key < len(slots) and slots[key] >= 0:
        owner = objects[slots[key]]
        first, size = owner["first_observation"] + owner["surplus"] + track, 1
        if track < owner["shared"]:
            row = owner["first_shared"] + track
            first, size = owner["first_observation"] + shared[row]["first"], shared[row]["count"]
    return first, size, row


@njit(cache=True, nogil=True)
def _count_observations(
    neighbours: Ints,
    count: int,
    slots: Ints,
    objects: Records,
    shared: Records,
    keypoints: Ints,
    sizes: Ints,
) -> None:
    for feature in range(len(neighbours)):
        for rank in range(found(neighbours, feature, count)):
            first, size, _ = _locate(neighbours[feature, rank, POSTING], slots, objects, shared)
            if size:
                prefetch(keypoints, first * keypoints.shape[1])
                sizes[feature * neighbours.shape[1] + rank] = size


@njit(cache=True, nogil=True)
def _write_pairs(
    neighbours: Ints,
    count: int,
    slots: Ints,
    objects: Records,
    shared: Records,
    keypoints: Ints,
    views: Ints,
    extents: Records,
    ends: Ints,
    pairs: Records,
) -> None:
    for feature in range(len(neighbours)):
        for rank in range(found(neighbours, feature, count)):
            posting = neighbours[feature, rank, POSTING]
            first, size, shared_row = _locate(posting, slots, objects, shared)
            if not size:
                continue
            key, track = posting >> 32, posting & 0xFFFFFFFF
            owner, component = objects[slots[key]], -1
            x = y = z = np.float32(np.nan)
            if shared_row >= 0:
                component = shared[shared_row]["component"]
                position = shared[shared_row]["position"]
                x, y, z = position[0], position[1], position[2]
            start = ends[feature * neighbours.shape[1] + rank] - size
            for step in range(size):
                pair, view = pairs[start + step], 0
                if owner["first_seen"] >= 0:
                    view = views[owner["first_seen"] + first + step - owner["first_observation"]]
                pair["feature"], pair["object"], pair["track"] = feature, key, track
                pair["view"], pair["component"], pair["rank"] = view, component, rank
                pair["object_tracks"] = min(owner["tracks"], 0xFFFF)
                pair["distance"] = np.sqrt(neighbours[feature, rank, DISTANCE])
                pair["position"][0], pair["position"][1], pair["position"][2] = x, y, z
                for axis in range(2):
                    pair["extent"][axis] = extents[owner["first_view"] + view]["extent"][axis]
                there = pair["keypoint"]
                there[0], there[1], there[2], there[3] = read_keypoint(keypoints, first + step)
