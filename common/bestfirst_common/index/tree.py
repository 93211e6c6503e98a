"""The vocabulary tree (Nistér and Stewénius 2006): its leaves are the words."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit

from bestfirst_common.index.simd import KEPT, keep_smallest, prefetch, squared_distance
from bestfirst_common.index.vectors import row_type
from bestfirst_proto.arrays import Ints, Records

BRANCHES = 8
WORD_BEAM = 3
"""Nodes kept at each level on the way to a vector's word. With 1, a track near a boundary is filed
where searches do not look; more than 3 only slows indexing. After Schindler et al. (2007)."""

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

    def words(self, rows: Records) -> Ints:
        """int32 (n,): each row's one word."""
        return self.cells(rows, beam=WORD_BEAM, cell_words=1, total_words=1)[:, 0, 0].copy()

    def cells(self, rows: Records, *, beam: int, cell_words: int, total_words: int) -> Ints:
        """int32 (n, beam, 2): the ranges of words nearest each row, nearest first.

        A cell is the highest node with at most `cell_words` words. Once the ranges hold
        `total_words`, the rest are empty.
        """
        cells = np.zeros((len(rows), min(beam, KEPT), 2), np.int32)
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
def _descend(
    centres: Records, nodes: Records, rows: Records, cell_words: int, total_words: int, cells: Ints
) -> None:
    # A key is a squared distance, and in its low byte a place among the candidates.
    candidates, keys = np.empty(KEPT * BRANCHES, np.int32), np.empty(KEPT * BRANCHES, np.int32)
    beam, beam_keys = np.empty(KEPT, np.int32), np.empty(KEPT, np.int32)
    for row in range(len(rows)):
        beam[0], beam_keys[0], width, descending = 0, 0, 1, True
        while descending:
            count = 0
            for place in range(width):
                node = nodes[beam[place]]
                if node["words"] <= cell_words:
                    candidates[count], keys[count] = beam[place], beam_keys[place] & ~0xFF | count
                    count += 1
                    continue
                for child in range(node["first_child"], node["first_child"] + node["children"]):
                    distance = squared_distance(rows, row, centres, child)
                    candidates[count], keys[count] = child, distance << 8 | count
                    prefetch(nodes, child)
                    count += 1
            keep_smallest(keys, count, beam_keys)
            width, descending = min(count, cells.shape[1]), False
            for place in range(width):
                beam[place] = candidates[beam_keys[place] & 0xFF]
                node = nodes[beam[place]]
                if node["words"] > cell_words:
                    descending = True
                    for child in range(node["first_child"], node["first_child"] + BRANCHES):
                        prefetch(centres, child)
        words = 0
        for place in range(width):
            if words < total_words:
                node = nodes[beam[place]]
                cells[row, place, 0] = node["first_word"]
                cells[row, place, 1] = node["first_word"] + node["words"]
                words += node["words"]
