"""Finding COLMAP's fastest retrieval settings within a point of its best recall.

They are chosen for each set on the very queries that are then scored, which favours COLMAP.
"""

import json
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import cached_property
from pathlib import Path

from benchmarks.colmap_features import OurSift, OwnSift, Sifted
from benchmarks.colmap_retrieval import Retrieval, Retrieved, retrieve, write_index
from benchmarks.set_photos import photos, right_names
from bestfirst_cli.evaluation.figures import Share

POINT = 0.01
FEATURE_COUNTS = (90, 180, 360, 720, 1440)
EFFORTS = ((1, 8, 5), (3, 16, 10), (5, 64, 20))
"""Neighbours, checks and verified images. COLMAP's defaults are 5 and 64."""
ALL_FEATURES = Retrieval(8192, *EFFORTS[1])

Tried = tuple[Sequence[int], float, float]
"""A Retrieval's fields, its recall, and its CPU time."""


@dataclass(frozen=True)
class Colmap:
    """COLMAP on one set, with one kind of features."""

    photo_set: str
    sift: OwnSift | OurSift

    @cached_property
    def queries(self) -> list[Sifted]:
        return self.sift.of(self.photo_set, "queries")

    @cached_property
    def index(self) -> Path:
        path = self.sift.index_path(self.photo_set)
        if not path.exists():
            write_index(path, self.sift.of(self.photo_set, "catalog"))
        return path

    def run(self, how: Retrieval, threads: int = 1) -> Retrieved:
        return retrieve(self.index, self.queries, how, threads)

    def recall(self, retrieved: Retrieved) -> Share:
        catalog, asked = photos(self.photo_set, "catalog"), photos(self.photo_set, "queries")
        return Share.of(
            first is not None and catalog[first].parent.name in right_names(query)
            for first, query in zip(retrieved.firsts, asked, strict=True)
        )

    @property
    def chosen(self) -> Retrieval:
        return fastest([self])[1]

    @cached_property
    def tried(self) -> list[Tried]:
        path = self.index.with_name(f"{self.photo_set}-{self.sift}-settings.json")
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(self._search()))
        return list(json.loads(path.read_text()))

    def _search(self) -> list[Tried]:
        usual = sorted(len(query.keypoints) for query in self.queries)[len(self.queries) // 2]
        counts = [count for count in FEATURE_COUNTS if count < 2 * usual]
        grid = [Retrieval(count, *effort) for count in counts for effort in EFFORTS]
        tried: list[Tried] = []
        for how in grid + [ALL_FEATURES] * (usual > counts[-1]):
            retrieved = self.run(how)
            tried.append((astuple(how), self.recall(retrieved).value, retrieved.cpu_seconds))
            if tried[-1][1] >= 1 - POINT and how.neighbours == 1:
                break  # whatever comes later is slower, and cannot be a point better
        return tried


def fastest(candidates: Sequence[Colmap]) -> tuple[Colmap, Retrieval]:
    """The least retrieval time among the settings within a point of the best recall."""
    tried = [(colmap, *figures) for colmap in candidates for figures in colmap.tried]
    least = max(recall for _, _, recall, _ in tried) - POINT - 1e-9
    colmap, how, _, _ = min((row for row in tried if row[2] >= least), key=lambda row: row[3])
    return colmap, Retrieval(*how)
