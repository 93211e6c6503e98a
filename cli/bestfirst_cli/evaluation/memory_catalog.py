"""A catalog held in memory, and searched through the same stages as any other."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, Unpack

from bestfirst.query import Query
from bestfirst.query_features import QueryFeatures
from bestfirst_common.index.objects import IndexedObject
from bestfirst_common.index.tree_index import TreeIndex
from bestfirst_common.scoring.verdict import Ranking
from bestfirst_common.sfm.object_model import ObjectModel
from bestfirst_proto.options import SearchOptions


@dataclass(frozen=True)
class SearchResult:
    ranked: Ranking
    ranking: list[str]
    answer: str | None
    """The object of a `match`."""
    bytes_sent: int

    @property
    def first(self) -> str | None:
        return self.ranking[0] if self.ranking else None


@dataclass(frozen=True)
class Indexed:
    """An object's key is its place in `names`."""

    names: list[str]
    index: Any

    @classmethod
    def of(
        cls,
        models: Mapping[str, ObjectModel],
        build: Callable[[Sequence[IndexedObject]], Any] = TreeIndex.of,
    ) -> Self:
        entries = [(key, model, ()) for key, model in enumerate(models.values())]
        return cls(list(models), build(entries))

    def without(self, names: Collection[str]) -> Self:
        return replace(self, index=self.index.without([self.names.index(name) for name in names]))

    def search(self, features: QueryFeatures, **options: Unpack[SearchOptions]) -> SearchResult:
        """What `Catalog.search` would find, for the same bytes."""
        query = Query(features, **options)
        *_, scored = query.run_in_process(self.index)
        ranked = scored.ranking
        return SearchResult(
            ranked,
            [self.names[key] for key in ranked.objects],
            self.names[ranked.detections[0].object] if ranked.detections else None,
            query.progress()["bytes_sent"],
        )
