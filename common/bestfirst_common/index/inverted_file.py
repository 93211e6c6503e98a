"""The tracks of some objects, grouped by word. An index is a few of these."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import batched
from typing import Self

import numpy as np
from numba import njit

from bestfirst_common.index.encoding import EncodedObject, decode, keypoint_width, vector_type
from bestfirst_common.index.neighbours import DISTANCE, offer
from bestfirst_common.index.objects import ObjectTable, posting_of
from bestfirst_common.index.selection import least_bound
from bestfirst_common.index.simd import BLOCK, FAR, measure_block, prefetch
from bestfirst_common.index.tree import Tree
from bestfirst_proto.arrays import Array, Ints, Mask, Records
from bestfirst_proto.errors import LimitError

MAX_TRACKS = 2**32 - 1
"""Rows have 32 bits, which is enough for about seven million photos."""
_OBJECTS_AT_ONCE = 16
_LOOK_AHEAD = 24
"""How many steps early memory is asked for: about the time that it takes to answer."""

# Up to BLOCK adjacent rows, and the node of their word if they are codes.
_RUN = np.dtype([("first", np.uint32), ("count", np.uint32), ("leaf", np.int32)], align=True)
_UNFILLED = 2**32 - 1
_EVERY_ROW = np.empty(0, np.uint32)


@dataclass(frozen=True)
class InvertedFile:
    tree: Tree
    starts: Ints
    """uint32 (words + 1,): the row at which each word begins."""
    vectors: Records
    """`vector_type` (t,)."""
    numbers: Ints
    """uint32 (t,): each track's number in the table, ascending within a word."""
    table: ObjectTable
    change: int = 0
    """It holds no object that the catalog got after this change."""
    _tagged_rows: dict[str, Ints] = field(default_factory=dict, repr=False)

    @classmethod
    def of(
        cls, tree: Tree, entries: Callable[[], Iterable[EncodedObject]], change: int = 0
    ) -> Self:
        """Reads `entries()` twice, so as never to hold a second copy of them.

        The second time may give fewer objects, but no others.
        """
        starts = np.zeros(tree.word_count + 2, np.uint32)
        for some in batched(entries(), _OBJECTS_AT_ONCE, strict=False):
            _count_words(_joined((one.words for one in some), np.int32), starts[2:])
        if (room := _accumulate(starts)) > MAX_TRACKS:
            raise LimitError(
                f"An index holds {MAX_TRACKS:,} tracks, and this catalog has {room:,}: split it."
            )
        vectors, numbers = np.empty(room, vector_type(tree)), np.full(room, _UNFILLED, np.uint32)

        def filed() -> Iterator[EncodedObject]:
            first = 0
            for some in batched(entries(), _OBJECTS_AT_ONCE, strict=False):
                words = _joined((one.words for one in some), np.int32)
                rows = _joined((one.vectors for one in some), vectors.dtype)
                # Filling a word moves its cursor from its start to the next word's.
                _file(first, rows, words, starts[1:], vectors, numbers)
                first += len(words)
                yield from some

        table = ObjectTable.of(filed(), keypoint_width(tree))
        if (tracks := table.present[1]) < room:
            _close_gaps(starts[1:-1], vectors, numbers)
        return cls(tree, starts[:-1], vectors[:tracks], numbers[:tracks], table, change)

    def without(self, keys: Ints) -> Self:
        return replace(self, table=self.table.without(keys))

    def postings(self) -> Ints:
        """int64 (t,): each row's key and track."""
        return _postings(self.numbers, self.table.owners, self.table.objects)

    def decoded(self, rows: Ints) -> Ints:
        """(n, axes): the vectors of some rows."""
        words = np.searchsorted(self.starts, rows.astype(np.uint32), "right") - 1
        return decode(self.tree, self.vectors.take(rows), words)

    def scan(
        self, queries: Records, cells: Ints, tag: str | None, count: int, neighbours: Ints
    ) -> None:
        """Offer each query the tracks in its cells, if their object is present and has the tag."""
        tree, table = self.tree, self.table
        if table.counts(tag)[1]:
            leaves = tree.leaves if tree.is_coded else np.empty(0, np.int32)
            places = tree.centres, self.starts, self._rows(tag), leaves, self.vectors, self.numbers
            _scan(
                queries, cells, *places, table.owners, table.objects, table.slots, count, neighbours
            )

    def _rows(self, tag: str | None) -> Ints:
        """The rows of the tagged objects, so that a rare tag costs no more than a common one."""
        if tag is None:
            return _EVERY_ROW
        rows = self._tagged_rows.get(tag)
        if rows is None:
            objects = self.table.objects
            is_tagged = self.table.tagged(tag)[objects["key"]]
            rows = np.empty(objects["tracks"][is_tagged].sum(), np.uint32)
            _select(self.numbers, np.repeat(is_tagged, objects["tracks"]), rows)
            if sum(map(len, list(self._tagged_rows.values()))) + len(rows) > len(self.numbers):
                self._tagged_rows.clear()
            self._tagged_rows[tag] = rows
        return rows


def _joined(parts: Iterable[bytes], kind: np.typing.DTypeLike) -> Array:
    return np.frombuffer(b"".join(parts), kind)


@njit(cache=True, nogil=True)
def _count_words(words: Ints, sizes: Ints) -> None:
    for word in words:
        sizes[word] += 1


@njit(cache=True, nogil=True)
def _accumulate(sizes: Ints) -> int:
    total = 0
    for word in range(len(sizes)):
        total += sizes[word]
        sizes[word] = total
    return total


@njit(cache=True, nogil=True)
def _file(
    first: int, rows: Records, words: Ints, cursors: Ints, vectors: Records, numbers: Ints
) -> None:
    last = len(words) - 1
    for track in range(len(words)):
        prefetch(cursors, words[min(track + 2 * _LOOK_AHEAD, last)])
        soon = cursors[words[min(track + _LOOK_AHEAD, last)]]
        prefetch(vectors, soon)
        prefetch(numbers, soon)
        place = cursors[words[track]]
        cursors[words[track]] += 1
        vectors[place], numbers[place] = rows[track], first + track


@njit(cache=True, nogil=True)
def _close_gaps(ends: Ints, vectors: Records, numbers: Ints) -> None:
    """Move the words together, where rows were kept for tracks that did not come."""
    place = start = 0
    for word in range(len(ends)):
        for row in range(start, ends[word]):
            vectors[place], numbers[place] = vectors[row], numbers[row]
            place += numbers[row] != _UNFILLED
        start, ends[word] = ends[word], place


@njit(cache=True, nogil=True)
def _postings(numbers: Ints, owners: Ints, objects: Records) -> Ints:
    postings = np.empty(len(numbers), np.int64)
    for row in range(len(numbers)):
        postings[row] = posting_of(numbers[row], owners, objects)
    return postings


@njit(cache=True, nogil=True)
def _select(numbers: Ints, is_tagged: Mask, rows: Ints) -> None:
    count = 0
    for row in range(len(numbers)):
        if is_tagged[numbers[row]]:
            rows[count] = row
            count += 1


@njit(cache=True, nogil=True)
def _scan(
    queries: Records,
    cells: Ints,
    centres: Records,
    starts: Ints,
    rows: Ints,
    leaves: Ints,
    vectors: Records,
    numbers: Ints,
    owners: Ints,
    objects: Records,
    slots: Ints,
    count: int,
    neighbours: Ints,
) -> None:
    """`rows` are the only ones to read, if there are any. `leaves` are given for codes."""
    spans, most = _locate(cells, starts, rows)
    runs, least = np.zeros(most + _LOOK_AHEAD, _RUN), np.empty(most, np.int32)
    distances, ones = np.empty(most * BLOCK, np.int32), np.ones(most, np.int32)
    near, postings = np.empty(most * BLOCK + 1, np.int64), np.empty(most * BLOCK, np.int64)
    for query in range(len(queries)):
        size = _list_runs(cells, spans, query, starts, rows, leaves, runs)
        _measure(queries, query, centres, vectors, runs, size, distances, least)
        # Each run's least is some track's distance, so `count` tracks are within the first bound.
        # The rest matter only if there are too few runs, or their objects were removed.
        low, high = -1, least_bound(least, ones, size, count)
        for _ in range(2):
            high = min(high, neighbours[query, count - 1, DISTANCE], FAR - 1)
            if high <= low:
                break
            between = 0
            for place in range(size):
                if least[place] <= high:
                    prefetch(numbers, runs[place]["first"])
                    for spot in range(place * BLOCK, (place + 1) * BLOCK):
                        near[between] = spot
                        between += (low < distances[spot]) & (distances[spot] <= high)
            # In separate loops, the loads of one track do not wait for those of another.
            for one in range(between):
                postings[one] = numbers[runs[near[one] // BLOCK]["first"] + near[one] % BLOCK]
            for one in range(between):
                postings[one] = posting_of(postings[one], owners, objects)
            for one in range(between):
                distance = distances[near[one]]
                is_near = distance <= neighbours[query, count - 1, DISTANCE]
                if is_near and slots[postings[one] >> 32] >= 0:
                    offer(neighbours, query, count, distance, postings[one])
            low, high = high, FAR


@njit(cache=True, nogil=True)
def _measure(
    queries: Records,
    query: int,
    centres: Records,
    vectors: Records,
    runs: Records,
    size: int,
    distances: Ints,
    least: Ints,
) -> None:
    """The distance to each row of the runs, and the least in each run."""
    for place in range(-_LOOK_AHEAD, size):
        soon = runs[np.uint64(place + _LOOK_AHEAD)]
        prefetch(centres, soon["leaf"])
        for step in range(0, BLOCK + 1, 2):
            prefetch(vectors, soon["first"] + min(step, soon["count"]))
        if place >= 0:
            run = runs[place]
            leaf, first, count = run["leaf"], run["first"], run["count"]
            least[place] = measure_block(
                queries, query, centres, leaf, vectors, first, count, distances, place * BLOCK
            )


@njit(cache=True, nogil=True)
def _locate(cells: Ints, starts: Ints, rows: Ints) -> tuple[Ints, int]:
    """Ranges of words as ranges of rows, or of `rows` if any. Gives a query's most runs too."""
    spans, most = np.empty(cells.shape, np.int64), 0
    for query in range(len(cells)):
        size = 0
        for cell in range(cells.shape[1]):
            for side in range(2):
                row = starts[cells[query, cell, side]]
                spans[query, cell, side] = (
                    _count_below(rows, 0, len(rows), row) if len(rows) else row
                )
            length = spans[query, cell, 1] - spans[query, cell, 0]
            words = cells[query, cell, 1] - cells[query, cell, 0]
            size += length if len(rows) else min(length, length // BLOCK + words)
        most = max(most, size)
    return spans, most


@njit(cache=True, nogil=True)
def _count_below(ascending: Ints, low: int, high: int, value: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        if ascending[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


@njit(cache=True, nogil=True)
def _list_runs(
    cells: Ints, spans: Ints, query: int, starts: Ints, rows: Ints, leaves: Ints, runs: Records
) -> int:
    """Write the rows of a query's cells into `runs`. Gives the number of runs."""
    size = 0
    for cell in range(cells.shape[1]):
        place, end, word = spans[query, cell, 0], spans[query, cell, 1], cells[query, cell, 0]
        while place < end:
            first, length = (rows[place], 1) if len(rows) else (place, end - place)
            leaf = 0
            if len(leaves):
                word = _count_below(starts, word + 1, cells[query, cell, 1], first + 1) - 1
                leaf, length = leaves[word], min(length, starts[word + 1] - first)
            for step in range(0, length, BLOCK):
                run = runs[size]
                run["first"], run["count"], run["leaf"] = (
                    first + step,
                    min(length - step, BLOCK),
                    leaf,
                )
                size += 1
            place += length
    return size
