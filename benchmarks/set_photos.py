"""The sets photo by photo, for peers and papers that know images and not objects."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks import photo_sets
from bestfirst_common.features.view import view_features
from bestfirst_common.imaging.photo import read_photo
from bestfirst_common.sfm.matching import DescribedPhoto

PEERS_FOLDER = Path(os.environ.get("PEERS_CACHE", photo_sets.ROOT / "benchmarks/out/peers"))
PEER_SETS = (*photo_sets.SETS, "beers", "cartons")


def cached_for_peer[T](name: str, function: Callable[..., T], items: Sequence[Any]) -> list[T]:
    """As `photo_sets.cached`, but kept when our own extraction changes."""
    return photo_sets.cached(str(PEERS_FOLDER / name), function, [(item,) for item in items])


def photos(photo_set: str, part: str) -> list[Path]:
    """The `catalog` or the `queries` of a set, in the order of `photo_sets`."""
    return sorted((photo_sets.DATA / photo_set / part).glob("*/*.jpg"))


def unseen_photos(photo_set: str) -> list[Path]:
    """The query photos of the objects that no training saw."""
    folders = sorted((photo_sets.DATA / photo_set / "queries").iterdir())
    return [path for folder in folders[1::2] for path in photo_sets.photos_in(folder)]


def right_names(query: Path) -> set[str]:
    twins = {name.partition("/")[2] for name in photo_sets.TWINS}
    is_twin = f"{query.parts[-4]}/{query.parent.name}" in photo_sets.TWINS
    return twins if is_twin else {query.parent.name}


def catalog_views(photo_set: str) -> list[DescribedPhoto]:
    """Our features of each catalog photo, with whole descriptors. The pixels are left out."""
    jobs = [(path,) for path in photos(photo_set, "catalog")]
    return photo_sets.cached(f"{photo_set}-views", _view, jobs)


def evenly[T](items: Sequence[T], count: int) -> list[T]:
    return [items[number * len(items) // count] for number in range(count)]


def _view(path: Path) -> DescribedPhoto:
    photo = read_photo(path)
    return DescribedPhoto(
        replace(photo, pixels=photo.pixels[:0].copy()), view_features(photo, "normal")
    )
