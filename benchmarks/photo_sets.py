"""The evaluation photos as models and query features, extracted once and kept on disk."""

import hashlib
import os
import pickle
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import cv2

from benchmarks.branding import MARKS, branded, photographed
from bestfirst_common.features.query import QUERY_PIXELS, query_features
from bestfirst_common.imaging.photo import PhotoSource, read_photo
from bestfirst_common.sfm.object_model import ObjectModel, build_model
from bestfirst_proto.arrays import Array
from bestfirst_proto.features import Features
from bestfirst_proto.limits import DEFAULT_BUDGET
from bestfirst_proto.options import Size
from bestfirst_proto.packing import RECORD_BYTES

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("BESTFIRST_DATA", ROOT.parent / "shared" / "data"))
SETS = ("stockholm", "covers", "vyronas", "ukbench")
TWINS = frozenset({"stockholm/building07", "stockholm/building09"})
"""One building under two names."""

BRANDED_COVERS = 192

T = TypeVar("T")


@dataclass(frozen=True)
class Query:
    name: str
    answers: frozenset[str]
    """The right objects, as `set/object`. A stranger has none."""
    tuning: bool
    """Whether it is in the half that constants may be fitted on."""
    size: Size
    features: Features
    """All that the default budget holds."""


def make_query(name: str, source: PhotoSource, answers: Iterable[str], tuning: bool) -> Query:
    photo = read_photo(source, longest=QUERY_PIXELS)
    features = Features.join(list(query_features(photo)))
    affordable = features[: DEFAULT_BUDGET // RECORD_BYTES["compact"]]
    return Query(name, frozenset(answers), tuning, photo.size, affordable)


def make_model(sources: Iterable[PhotoSource]) -> ObjectModel:
    return build_model([read_photo(source) for source in sources], "normal")


def photos_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.jpg"))


@cache
def models(name: str) -> dict[str, ObjectModel]:
    """The catalog of one of SETS, of `distractors` or of `branded`."""
    views: Mapping[str, Sequence[PhotoSource]]
    if name == "branded":
        views = {f"{name}/{number}": [cover] for number, cover in enumerate(_branded_covers())}
    elif name == "distractors":
        views = {f"{name}/{path.stem}": [path] for path in photos_in(DATA / name)}
    else:
        folders = sorted((DATA / name / "catalog").iterdir())
        views = {f"{name}/{folder.name}": photos_in(folder) for folder in folders}
    built = cached(f"{name}-models", make_model, [(paths,) for paths in views.values()])
    return dict(zip(views, built, strict=True))


@cache
def queries(name: str) -> list[Query]:
    """The queries of one of SETS, `strangers` or `branded`. Every second object is for tuning."""
    jobs: list[tuple[str, PhotoSource, Iterable[str], bool]] = []
    if name == "branded":
        for number, cover in list(enumerate(_branded_covers()))[::2]:
            own, mark = f"{name}/{number}", MARKS[number // 4 % len(MARKS)]
            jobs.append((f"{own}/{mark}", photographed(cover, number), [own], number % 4 == 0))
    elif name == "strangers":
        for number, path in enumerate(photos_in(DATA / name)):
            jobs.append((f"{name}/{path.name}", path, (), number % 2 == 0))
    else:
        for number, folder in enumerate(sorted((DATA / name / "queries").iterdir())):
            own = f"{name}/{folder.name}"
            answers = TWINS if own in TWINS else {own}
            jobs += [(f"{own}/{p.name}", p, answers, number % 2 == 0) for p in photos_in(folder)]
    return cached(f"{name}-queries", make_query, jobs)


@cache
def _branded_covers() -> list[Array]:
    """Distractors in twos, each two with one mark."""
    paths = sorted((DATA / "distractors").glob("bsds*.jpg"))[:BRANDED_COVERS]
    return [
        branded(read_photo(path).pixels, MARKS[number // 4 % len(MARKS)], seed=number // 2)
        for number, path in enumerate(paths)
    ]


def cached(name: str, function: Callable[..., T], jobs: Sequence[tuple[Any, ...]]) -> list[T]:
    """`function` of each job's arguments, computed on all cores unless it is on disk."""
    path = cache_folder() / f"{name}.pickle"
    if not path.exists():
        cv2.setNumThreads(1)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            results = list(pool.map(lambda job: function(*job), jobs))
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}")
        draft.write_bytes(pickle.dumps(results))
        draft.replace(path)
    return list(pickle.loads(path.read_bytes()))


@cache
def cache_folder() -> Path:
    """BENCHMARK_CACHE if set, or else a folder that changes with the code that extracts."""
    if "BENCHMARK_CACHE" in os.environ:
        return Path(os.environ["BENCHMARK_CACHE"])
    sources = [
        *(
            path
            for folder in ("imaging", "features", "sfm")
            for path in sorted((ROOT / "common/bestfirst_common" / folder).glob("*.*"))
        ),
        *sorted((ROOT / "proto/bestfirst_proto").glob("codec.*")),
    ]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    return ROOT / "benchmarks" / "out" / "features" / digest[:12]
