"""The vocabulary tree (Nistér and Stewénius 2006): its leaves are the words."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numba import njit

from bestfirst_common.index.selection import least_bound
from bestfirst_common.index.simd import (
    BLOCK,
    CODED_AXES,
    NO_DISTANCE,
    PLACE_BITS,
    WORD_BEAM,
    least_key,
    measure_block,
    prefetch,
)
from bestfirst_common.index.vectors import row_type
from bestfirst_proto.arrays import Ints, Records

BRANCHES = BLOCK
CODED_WORDS = 2**18
"""From this many words on, a track's word says so much of its vector that a short code tells the
rest. A smaller catalog has the memory for whole vectors."""
_ROWS_AT_ONCE = 32
"""Rows that descend side by side, so that one's nodes load while another's are measured."""

# Words are numbered depth first, so those under any node are one range.
NODE = np.dtype(
    [(name, np.int32) for name in ("first_child", "children", "first_word", "words")], align=True
)


@dataclass(frozen=True)
class Tree:
    centres: Records
    """Rows (nodes,), breadth first."""
    nodes: Records
    """NODE (nodes,)."""
    planned_words: int
    """The words it was meant to have. Copies of one vector cannot be parted, and give fewer."""

    @classmethod
    def of(cls, centres: Records, children: Ints, planned_words: int) -> Self:
        """The tree whose nodes, breadth first, have these centres and numbers of children."""
        nodes = np.zeros(len(centres), NODE)
        nodes["children"] = children
        nodes["first_child"] = 1 + np.cumsum(children, dtype=np.int64) - children
        descends = nodes["first_child"] > np.arange(len(nodes))
        if children.sum() != len(nodes) - 1 or children.max() > BRANCHES or not descends.all():
            raise ValueError("These nodes are not a tree.")
        _number_words(nodes)
        return cls(centres, nodes, planned_words)

    @classmethod
    def one_word(cls, axes: int) -> Self:
        """The tree that needs no training. Searching with it is exhaustive, and so exact."""
        return cls.of(np.zeros(1, row_type(axes)), np.zeros(1, np.uint8), 1)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Raises ValueError unless `data` is a whole tree."""
        count, axes, planned_words = np.frombuffer(data, "<u4", 3).tolist()
        children = np.frombuffer(data, np.uint8, count, offset=12)
        centres = np.frombuffer(data, row_type(axes), count, offset=12 + count)
        return cls.of(centres.copy(), children, planned_words)

    def to_bytes(self) -> bytes:
        header = np.array([len(self.nodes), self.centres.itemsize, self.planned_words], "<u4")
        children = self.nodes["children"].astype(np.uint8)
        return b"".join(part.tobytes() for part in (header, children, self.centres))

    @property
    def word_count(self) -> int:
        return int(self.nodes["words"][0])

    @property
    def is_coded(self) -> bool:
        """Whether the tracks under it are kept as codes."""
        return self.planned_words >= CODED_WORDS and self.centres.itemsize == CODED_AXES

    @cached_property
    def leaves(self) -> Ints:
        """int32 (words,): each word's node."""
        nodes, leaves = np.flatnonzero(self.nodes["children"] == 0), np.empty(self.word_count, "i4")
        leaves[self.nodes["first_word"][nodes]] = nodes
        return leaves

    def words(self, rows: Records) -> Ints:
        """int32 (n,): each row's one word."""
        words = np.empty(len(rows), np.int32)
        _find_words(self.centres, self.nodes, rows, words)
        return words

    def cells(self, rows: Records, *, beam: int, cell_words: int, total_words: int) -> Ints:
        """int32 (n, beam, 2): the ranges of words nearest each row.

        A cell is the highest node with at most `cell_words` words. The nearest are taken until
        they hold `total_words`, and the other ranges are empty.
        """
        cells = np.zeros((len(rows), beam, 2), np.int32)
        _descend(self.centres, self.nodes, rows, cell_words, total_words, cells)
        return cells


@njit(cache=True, nogil=True)
def _number_words(nodes: Records) -> None:
    for row in range(len(nodes) - 1, -1, -1):
        node = nodes[row]
        node["words"] = node["children"] == 0
        for child in range(node["first_child"], node["first_child"] + node["children"]):
            node["words"] += nodes[child]["words"]
    for row in range(len(nodes)):
        node = nodes[row]
        word = node["first_word"]
        for child in range(node["first_child"], node["first_child"] + node["children"]):
            nodes[child]["first_word"] = word
            word += nodes[child]["words"]


@njit(cache=True, nogil=True)
def _find_words(centres: Records, nodes: Records, rows: Records, words: Ints) -> None:
    # Each row has WORD_BEAM slots. A slot holds a node, and then the block of its children.
    slots = _ROWS_AT_ONCE * WORD_BEAM
    beam, beam_distances = np.empty(slots, np.uint32), np.empty(slots, np.int32)
    firsts, sizes = np.empty(slots, np.uint32), np.empty(slots, np.uint32)
    distances, descending = np.empty(slots * BLOCK, np.int32), np.empty(_ROWS_AT_ONCE + 1, np.int64)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        count = total = min(_ROWS_AT_ONCE, len(rows) - start)
        for slot in range(slots):
            beam[slot], beam_distances[slot] = 0, NO_DISTANCE if slot % WORD_BEAM else 0
            descending[slot // WORD_BEAM] = slot // WORD_BEAM
        while count:
            before, count = count, 0
            for turn in range(before):
                descending[count], children = descending[turn], 0
                for slot in range(descending[turn] * WORD_BEAM, (descending[turn] + 1) * WORD_BEAM):
                    node = nodes[beam[slot]]
                    sizes[slot] = size = node["children"] * (beam_distances[slot] < NO_DISTANCE)
                    firsts[slot] = node["first_child"] if size else np.int32(beam[slot])
                    children += size
                count += children > 0
            for turn in range(count):
                row, soon = descending[turn], descending[min(turn + 3, count - 1)]
                for place in range(WORD_BEAM):
                    slot, later = row * WORD_BEAM + place, soon * WORD_BEAM + place
                    for step in range(0, BLOCK + 1, 2):
                        prefetch(centres, firsts[later] + min(step, sizes[later]))
                    first, size, spot = firsts[slot], sizes[slot], slot * BLOCK
                    measure_block(
                        rows, start + row, centres, 0, centres, first, size, distances, spot
                    )
                    if not size:  # a word stays among the candidates
                        distances[spot] = beam_distances[slot]
            for turn in range(count):
                own, key = descending[turn] * WORD_BEAM, -1
                for slot in range(own, own + WORD_BEAM):
                    key = least_key(distances, own * BLOCK, key)
                    place, beam_distances[slot] = key % (1 << PLACE_BITS), key >> PLACE_BITS
                    is_node = key >> PLACE_BITS < NO_DISTANCE
                    beam[slot] = (firsts[own + place // BLOCK] + place % BLOCK) if is_node else 0
                    prefetch(nodes, beam[slot])
        for row in range(total):
            words[start + row] = nodes[beam[row * WORD_BEAM]]["first_word"]


@njit(cache=True, nogil=True)
def _descend(
    centres: Records, nodes: Records, rows: Records, cell_words: int, total_words: int, cells: Ints
) -> None:
    room = cells.shape[1]
    candidates, distances = np.empty(room * BLOCK, np.int32), np.empty(room * BLOCK, np.int32)
    beam, beam_distances = np.empty(room + 1, np.int32), np.empty(room + 1, np.int32)
    ones, sizes = np.ones(room * BLOCK, np.int32), np.empty(room, np.int32)
    for row in range(len(rows)):
        beam[0], beam_distances[0], width = 0, 0, 1
        while True:
            count, descending = 0, False
            for place in range(width):
                sizes[place] = nodes[beam[place]]["words"]
                if sizes[place] > cell_words:
                    descending = True
                    for step in range(0, BLOCK + 1, 2):
                        prefetch(centres, nodes[beam[place]]["first_child"] + step)
            if not descending:
                break
            for place in range(width):
                first, size = nodes[beam[place]]["first_child"], nodes[beam[place]]["children"]
                if sizes[place] > cell_words:
                    measure_block(rows, row, centres, 0, centres, first, size, distances, count)
                else:
                    first, size, distances[count] = beam[place], 1, beam_distances[place]
                for step in range(BLOCK):
                    candidates[np.uint64(count + step)] = first + step
                count += size
            bound, width = least_bound(distances, ones, count, room), 0
            # Of those at the bound, the first are kept.
            ties = room
            for place in range(count):
                ties -= distances[place] < bound
            for place in range(count):
                beam[np.uint64(width)] = candidates[place]
                beam_distances[np.uint64(width)] = distances[place]
                ties -= distances[place] == bound
                width += distances[place] < bound + (ties >= 0)
        bound = least_bound(beam_distances, sizes, width, total_words)
        for place in range(width):
            cells[row, place, 0] = first_word = nodes[beam[place]]["first_word"]
            cells[row, place, 1] = first_word + sizes[place] * (beam_distances[place] <= bound)
