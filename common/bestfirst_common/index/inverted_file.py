"""The tracks of some objects, grouped by word. An index is a few of these."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numba import njit

from bestfirst_common.index.neighbours import DISTANCE, offer
from bestfirst_common.index.objects import IndexedObject, ObjectTable
from bestfirst_common.index.simd import FAR, KEPT, keep_smallest, prefetch, squared_distance
from bestfirst_common.index.tree import Tree
from bestfirst_common.index.vectors import as_rows
from bestfirst_proto.arrays import Ints, Mask, Records

_EVERY_ROW = np.empty(0, np.uint32)
_GROUPS = 2 * KEPT
_LOOK_AHEAD = 128
"""How many rows early a vector is asked for: about the time that memory takes to answer."""


@dataclass(frozen=True)
class InvertedFile:
    starts: Ints
    """uint32 (words + 1,): the row at which each word begins."""
    vectors: Records
    """Rows (t,)."""
    postings: Ints
    """int64 (t,): key and track. Within a word, an object's postings are adjacent."""
    table: ObjectTable
    change: int = 0
    """It holds no object that the catalog got after this change."""
    _tagged_rows: dict[str, Ints] = field(default_factory=dict, repr=False)

    @classmethod
    def of(
        cls, tree: Tree, entries: Callable[[], Iterable[IndexedObject]], change: int = 0
    ) -> Self:
        """Reads `entries()` twice, so as never to hold a second copy of the vectors.

        An object that is missing the second time counts as removed.
        """
        word_bytes = bytearray()

        def quantized() -> Iterator[IndexedObject]:
            for entry in entries():
                word_bytes.extend(tree.words(as_rows(entry[1].vectors)).data)
                yield entry

        table = ObjectTable.of(quantized())
        words = np.frombuffer(word_bytes, np.int32)
        starts = np.zeros(tree.word_count + 2, np.uint32)
        starts[2:] = np.bincount(words, minlength=tree.word_count).cumsum()
        vectors, postings = np.empty(len(words), tree.centres.dtype), np.empty(len(words), np.int64)
        again = iter(entries())
        entry = next(again, None)
        for key, tracks in table.objects[["key", "tracks"]].tolist():
            if entry and entry[0] == key:
                rows, entry = as_rows(entry[1].vectors), next(again, None)
            else:
                rows, table.slots[key] = np.zeros(tracks, vectors.dtype), -1
            # Filling a word moves its cursor from its start to the next word's.
            _file(key, rows, words[:tracks], starts[1:], vectors, postings)
            words = words[tracks:]
        return cls(starts[:-1], vectors, postings, table, change)

    def without(self, keys: Ints) -> Self:
        return replace(self, table=self.table.without(keys))

    def scan(
        self, queries: Records, cells: Ints, tag: str | None, count: int, neighbours: Ints
    ) -> None:
        """Offer each query the tracks in its cells, if their object is present and has the tag."""
        if self.table.counts(tag)[1]:
            arrays = self.starts, self.vectors, self.postings, self.table.slots, self._rows(tag)
            _scan(queries, cells.copy(), *arrays, count, neighbours)

    def _rows(self, tag: str | None) -> Ints:
        """The rows of the tagged objects, so that a rare tag costs no more than a common one."""
        if tag is None:
            return _EVERY_ROW
        rows = self._tagged_rows.get(tag)
        if rows is None:
            size = self.table.objects["tracks"][self.table.tagged(tag)[self.table.objects["key"]]]
            rows = np.empty(size.sum(), np.uint32)
            _select(self.postings, self.table.tagged(tag), rows)
            if sum(map(len, list(self._tagged_rows.values()))) + len(rows) > len(self.postings):
                self._tagged_rows.clear()
            self._tagged_rows[tag] = rows
        return rows


@njit(cache=True, nogil=True)
def _file(
    key: int, rows: Records, words: Ints, cursors: Ints, vectors: Records, postings: Ints
) -> None:
    for track in range(len(words)):
        place = cursors[words[track]]
        cursors[words[track]] += 1
        vectors[place] = rows[track]
        postings[place] = key << 32 | track


@njit(cache=True, nogil=True)
def _select(postings: Ints, tagged: Mask, rows: Ints) -> None:
    count = 0
    for row in range(len(postings)):
        if tagged[postings[row] >> 32]:
            rows[count] = row
            count += 1


@njit(cache=True, nogil=True)
def _locate(cells: Ints, starts: Ints, rows: Ints) -> int:
    """Turn ranges of words into ranges of rows, or of `rows` if any. Gives a query's most."""
    most = 0
    for query in range(len(cells)):
        size = 0
        for cell in range(cells.shape[1]):
            for side in range(2):
                row = starts[cells[query, cell, side]]
                cells[query, cell, side] = _rows_before(rows, row) if len(rows) else row
            size += cells[query, cell, 1] - cells[query, cell, 0]
        most = max(most, size)
    return most


@njit(cache=True, nogil=True, inline="always")
def _rows_before(rows: Ints, row: int) -> int:
    low, high = 0, len(rows)
    while low < high:
        middle = (low + high) >> 1
        if rows[middle] < row:
            low = middle + 1
        else:
            high = middle
    return low


@njit(cache=True, nogil=True)
def _scan(
    queries: Records,
    cells: Ints,
    starts: Ints,
    vectors: Records,
    postings: Ints,
    slots: Ints,
    rows: Ints,
    count: int,
    neighbours: Ints,
) -> None:
    most = _locate(cells, starts, rows)
    seen, distances = np.zeros(most + _LOOK_AHEAD, np.uint32), np.empty(most, np.int32)
    least, smallest = np.empty(_GROUPS, np.int32), np.empty(KEPT, np.int32)
    for query in range(len(queries)):
        size = _list_rows(cells, query, rows, seen)
        _measure(queries, query, vectors, seen, size, distances, least)
        # Each group's least is some track's distance, so `count` tracks are within this bound.
        keep_smallest(least, _GROUPS, smallest)
        bound = smallest[count - 1] if count <= KEPT else FAR
        bound = min(bound, neighbours[query, count - 1, DISTANCE])
        near = 0
        for place in range(size):
            if distances[place] <= bound:
                prefetch(postings, seen[place])
                distances[near], distances[place] = distances[place], distances[near]
                seen[near], seen[place] = seen[place], seen[near]
                near += 1
        for place in range(size):
            limit = neighbours[query, count - 1, DISTANCE]
            if place == near and limit <= bound:
                break  # the rest matter only if some of the near tracks' objects were removed
            if distances[place] <= limit and slots[postings[seen[place]] >> 32] >= 0:
                offer(neighbours, query, count, distances[place], postings[seen[place]])


@njit(cache=True, nogil=True, inline="always")
def _list_rows(cells: Ints, query: int, rows: Ints, seen: Ints) -> int:
    """Write the rows of a query's cells into `seen`. Gives their number."""
    size = 0
    for cell in range(cells.shape[1]):
        start, end = cells[query, cell, 0], cells[query, cell, 1]
        for step in range(end - start):
            seen[np.uint64(size + step)] = start + step  # unsigned, it needs no test for wrapping
        size += end - start
    if len(rows):
        for place in range(size):
            seen[place] = rows[seen[place]]
    return size


@njit(cache=True, nogil=True, inline="always")
def _measure(
    queries: Records,
    query: int,
    vectors: Records,
    seen: Ints,
    size: int,
    distances: Ints,
    least: Ints,
) -> None:
    """The distance to each row in `seen`, and the least in each of some interleaved groups."""
    for group in range(_GROUPS):
        least[group] = FAR
    for place in range(_LOOK_AHEAD):
        prefetch(vectors, seen[place])
    for place in range(size):
        prefetch(vectors, seen[place + _LOOK_AHEAD])
        distances[place] = distance = squared_distance(queries, query, vectors, seen[place])
        least[place & (_GROUPS - 1)] = min(least[place & (_GROUPS - 1)], distance)
