"""A catalog held in memory, and searched through the same stages as any other."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self, Unpack

from bestfirst.query import Query
from bestfirst.query_features import QueryFeatures
from bestfirst_common.catalog.directory import CACHED_PICTURES
from bestfirst_common.catalog.editor import model_of
from bestfirst_common.geometry.pixels import Picture
from bestfirst_common.imaging.stored_photo import Detail, StoredPhoto
from bestfirst_common.index.encoding import IndexedObject
from bestfirst_common.index.tree_index import TreeIndex
from bestfirst_common.scoring.model import Model
from bestfirst_common.scoring.verdict import Ranking
from bestfirst_common.sfm.object_model import ObjectModel
from bestfirst_proto.options import SearchOptions

_decode = lru_cache(CACHED_PICTURES)(Picture.decode)


@dataclass(frozen=True)
class StoredObject(ObjectModel):
    """A model with its views' photos, as a catalog keeps them. The verdict needs both."""

    jpegs: tuple[bytes, ...]

    @classmethod
    def of(cls, photos: Sequence[StoredPhoto], detail: Detail = "normal") -> Self:
        return cls(**vars(model_of(photos, detail)), jpegs=tuple(photo.jpeg for photo in photos))


@dataclass(frozen=True)
class SearchResult:
    ranked: Ranking
    ranking: list[str]
    answer: str | None
    """The object of a `match`."""
    ties: list[str]
    bytes_sent: int

    @property
    def first(self) -> str | None:
        return self.ranking[0] if self.ranking else None


@dataclass(frozen=True)
class Indexed:
    """An object's key is its place in `names`."""

    names: list[str]
    index: Any
    jpegs: list[tuple[bytes, ...]]

    @classmethod
    def of(
        cls,
        models: Mapping[str, ObjectModel],
        build: Callable[[Sequence[IndexedObject]], Any] = TreeIndex.of,
    ) -> Self:
        entries = [(key, model, ()) for key, model in enumerate(models.values())]
        jpegs = [one.jpegs if isinstance(one, StoredObject) else () for one in models.values()]
        return cls(list(models), build(entries), jpegs)

    def without(self, names: Collection[str]) -> Self:
        return replace(self, index=self.index.without([self.names.index(name) for name in names]))

    def picture(self, key: int, view: int, longest: int, _change: int = 0) -> Picture | None:
        return _decode(self.jpegs[key][view], longest) if self.jpegs[key] else None

    def search(
        self, features: QueryFeatures, model: Model | None = None, **options: Unpack[SearchOptions]
    ) -> SearchResult:
        """What `Catalog.search` would find, for the same bytes."""
        query = Query(features, **options)
        *_, scored = query.run_in_process(self.index, self.picture, model)
        ranked = scored.ranking
        return SearchResult(
            ranked,
            [self.names[key] for key in ranked.objects],
            self.names[ranked.detections[0].object] if ranked.verdict == "match" else None,
            [self.names[one.object] for one in ranked.ties],
            query.progress()["bytes_sent"],
        )
