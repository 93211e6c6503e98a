"""Two-photo queries of real buildings, and the catalogs that they are put to."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from benchmarks import photo_sets
from benchmarks.photo_sets import DATA, TWINS, cached, make_model, photos_in
from bestfirst import QueryFeatures
from bestfirst_common.imaging.photo import PhotoSource
from bestfirst_common.sfm.object_model import ObjectModel
from bestfirst_proto.features import Features
from bestfirst_proto.limits import MAX_FEATURES
from bestfirst_proto.options import Size

PAIR_SETS = ("stockholm", "vyronas")


@dataclass(frozen=True)
class Pair:
    own: str
    """The object, as `set/object`."""
    sizes: tuple[Size, ...]
    features: Features
    photos: Sequence[PhotoSource]

    def is_right(self, name: str | None) -> bool:
        return name == self.own or {name, self.own} <= TWINS

    def ready(self) -> QueryFeatures:
        return QueryFeatures(self.sizes, [self.features], self.photos)


def make_pair(own: str, photos: Sequence[PhotoSource]) -> Pair:
    extracted = QueryFeatures.of(list(photos))
    return Pair(own, extracted.sizes, extracted.first(MAX_FEATURES), photos)


def pair_paths(name: str) -> list[tuple[str, list[Path]]]:
    """Each Stockholm building has one query photo, so it borrows its last catalog photo."""
    if name == "stockholm":
        return [
            (own, [DATA / name / "queries" / paths[0].parent.name / "t1.jpg", paths[-1]])
            for own, paths in _stockholm_photos().items()
        ]
    if not (DATA / name / "pairs.csv").exists():  # each object has two query photos
        folders = sorted((DATA / name / "queries").iterdir())
        return [(f"{name}/{folder.name}", photos_in(folder)) for folder in folders]
    with (DATA / name / "pairs.csv").open() as file:
        rows = list(csv.reader(file))[1:]
    return [(f"{name}/{o}", [DATA / name / "queries" / o / f for f in two]) for o, *two in rows]


@cache
def pairs(name: str) -> list[Pair]:
    return cached(f"{name}-pairs", make_pair, pair_paths(name))


def first_photos(name: str) -> list[Pair]:
    """The same queries without their second photo."""
    alone = {query.name: query for query in photo_sets.queries(name)}
    firsts = [(own, alone[f"{own}/{paths[0].name}"]) for own, paths in pair_paths(name)]
    return [Pair(own, (query.size,), query.features, [query.photo]) for own, query in firsts]


@cache
def pair_models(name: str) -> dict[str, ObjectModel]:
    """The catalog, without the photos that the pairs borrow."""
    if name != "stockholm":
        return photo_sets.models(name)
    photos = _stockholm_photos()
    built = cached(f"{name}-pair-models", make_model, [(paths[:-1],) for paths in photos.values()])
    return dict(zip(photos, built, strict=True))


def _stockholm_photos() -> dict[str, list[Path]]:
    folders = sorted((DATA / "stockholm" / "catalog").iterdir())
    return {f"stockholm/{folder.name}": photos_in(folder) for folder in folders}
