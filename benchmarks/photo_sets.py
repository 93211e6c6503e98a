"""The evaluation photos as models and query features, extracted once and kept on disk.

Every set has two halves. Training sees only the objects and queries of the tuning half.
"""

import hashlib
import os
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks.drawn_sets import KINDS
from benchmarks.snapshots import on_a_bottle, photographed
from bestfirst import QueryFeatures
from bestfirst_cli.evaluation.memory_catalog import Indexed, StoredObject
from bestfirst_common.geometry.evidence import gather_evidence
from bestfirst_common.imaging.photo import PhotoSource, read_photo
from bestfirst_common.imaging.stored_photo import encode_jpeg, shrink_for_storing
from bestfirst_common.methods.auto import CALIBRATION, match
from bestfirst_proto.arrays import Array
from bestfirst_proto.features import Features
from bestfirst_proto.limits import DEFAULT_BUDGET
from bestfirst_proto.options import Options, Size
from bestfirst_proto.packing import RECORD_BYTES, pack, unpack

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("BESTFIRST_DATA", ROOT.parent / "shared" / "data"))
LARGE_DATA = Path(os.environ.get("BESTFIRST_LARGE_DATA", ROOT.parent / "large"))
LARGE_SETS = ("posters", "caltech")
"""Folders of LARGE_DATA, with 16,000 unlabelled images in all."""
SAME_ARTWORK = 10
"""A poster with this many inliers on a cover's scan shows that cover."""
SETS = ("stockholm", "covers", "vyronas", "ukbench")
REAL_SETS = (*SETS, "cartons", "beers", "toys", "cards")
TWINS = frozenset({"stockholm/building07", "stockholm/building09"})
"""One building under two names."""
DRAWN_OBJECTS = 96
"""Of each drawn kind, in each half."""


@dataclass(frozen=True)
class Query:
    name: str
    answers: frozenset[str]
    """The right objects, as `set/object`. A stranger has none."""
    tuning: bool
    size: Size
    features: Features
    """All that the default budget holds."""
    photo: PhotoSource

    def ready(self) -> QueryFeatures:
        return QueryFeatures([self.size], [self.features], [self.photo])


def make_query(name: str, source: PhotoSource, answers: Iterable[str], tuning: bool) -> Query:
    extracted = QueryFeatures.of(source)
    affordable = extracted.first(DEFAULT_BUDGET // RECORD_BYTES["compact"])
    return Query(name, frozenset(answers), tuning, extracted.sizes[0], affordable, source)


def make_model(sources: Iterable[PhotoSource]) -> StoredObject:
    return StoredObject.of([shrink_for_storing(source, "normal") for source in sources])


def photos_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.jpg"))


@cache
def models(name: str, most_views: int | None = None) -> dict[str, StoredObject]:
    """The catalog of one of REAL_SETS or KINDS, or of `distractors`.

    Those of LARGE_SETS show none of the labelled objects, so they too serve as distractors.
    """
    if name in LARGE_SETS:
        paths = large_paths(name)
        made = cached(f"{name}-models", make_model, [([path],) for path in paths])
        every = {f"{name}/{number}": model for number, model in enumerate(made)}
        [covers] = cached(f"{name}-covers", _showing_covers, [(every,)])
        return {own: model for own, model in every.items() if own not in covers}
    if name in KINDS:
        views = {own: [jpeg] for own, jpeg, _ in _drawn(name)}
    elif name == "distractors":
        views = {f"{name}/{path.stem}": [path] for path in photos_in(DATA / name)}
    else:
        folders = sorted((DATA / name / "catalog").iterdir())
        views = {f"{name}/{folder.name}": photos_in(folder)[:most_views] for folder in folders}
    jobs = [(sources,) for sources in views.values()]
    return dict(zip(views, cached(f"{name}-models-{most_views}", make_model, jobs), strict=True))


def large_paths(name: str) -> list[Path]:
    paths = sorted(path for path in (LARGE_DATA / name).rglob("*.jpg") if path.stat().st_size)
    if not paths:
        raise SystemExit(
            f"{LARGE_DATA / name} has no photos. docs/benchmarks.md says what it needs."
        )
    return paths


def _showing_covers(every: dict[str, StoredObject]) -> set[str]:
    catalog, names = Indexed.of(every), set()
    for path in sorted(DATA.glob("covers/catalog/*/*.jpg")):
        scan = QueryFeatures.of(path)
        options, features = Options(scan.sizes), unpack(pack(scan.first(248), "sift"), "sift")
        found = gather_evidence(match(catalog.index, features, options), options, CALIBRATION)
        keys = found.candidates["object"][found.candidates["inliers"] >= SAME_ARTWORK]
        names.update(catalog.names[key] for key in keys)
    return names


@cache
def tuning_objects(name: str) -> frozenset[str]:
    """Every second object that has queries, and every second one that has none."""
    if name in KINDS:
        return frozenset(own for own in models(name) if "/tuning/" in own)
    asked = [f"{name}/{folder.name}" for folder in sorted(DATA.glob(f"{name}/queries/*"))]
    return frozenset(asked[::2] + [own for own in models(name) if own not in asked][::2])


@cache
def queries(name: str) -> list[Query]:
    """The queries of one of REAL_SETS or KINDS, or `strangers`, or `SET/strangers`."""
    jobs: list[tuple[str, PhotoSource, Iterable[str], bool]] = []
    if name in KINDS:
        jobs = [(f"{own}/photo", jpeg, [own], "/tuning/" in own) for own, _, jpeg in _drawn(name)]
    elif name.endswith("strangers"):
        for number, path in enumerate(photos_in(DATA / name)):
            jobs.append((f"{name}/{path.name}", path, (), number % 2 == 0))
    else:
        for number, folder in enumerate(sorted((DATA / name / "queries").iterdir())):
            own = f"{name}/{folder.name}"
            answers = TWINS if own in TWINS else {own}
            jobs += [(f"{own}/{p.name}", p, answers, number % 2 == 0) for p in photos_in(folder)]
    return cached(f"{name.replace('/', '-')}-queries", make_query, jobs)


@cache
def mirrored_queries(name: str) -> list[Query]:
    """One flipped photo of each object."""

    def flipped(query: Query) -> Query:
        jpeg = encode_jpeg(read_photo(query.photo, colour=True).pixels[:, ::-1])
        return replace(make_query(query.name, jpeg, (), query.tuning), answers=query.answers)

    one_each = {query.answers: query for query in queries(name)}
    return cached(f"{name}-mirrored", flipped, [(query,) for query in one_each.values()])


def scenery(tuning: bool, random: np.random.Generator) -> Array:
    """A background for a rendered photo."""
    paths = photos_in(DATA / "strangers")[not tuning :: 2]
    return read_photo(paths[random.integers(len(paths))], colour=True).pixels


@cache
def _drawn(kind: str) -> list[tuple[str, bytes, bytes]]:
    """Each object's name, as `kind/half/family/member`, its scan and a photo of it."""

    def half(tuning: bool) -> list[tuple[str, bytes, bytes]]:
        random = np.random.default_rng([list(KINDS).index(kind), tuning])
        art, drawn = _art(tuning, random), []
        while len(drawn) < DRAWN_OBJECTS:
            family = f"{kind}/{'tuning' if tuning else 'other'}/{len(drawn)}"
            for member, flat in enumerate(KINDS[kind](random, art)):
                # Some plain pictures are seen from so close that the photo shows only a part.
                is_close = kind == "pictures" and member == 1
                framing = {"share": random.uniform(1, 3), "offset": 0.25} if is_close else {}
                shown = on_a_bottle(flat, random) if kind == "labels" else flat
                is_harsh = kind in ("labels", "packs") or (tuning and random.random() < 0.6)
                scene = scenery(tuning, random)
                photo = photographed(shown, scene, random, is_harsh=is_harsh, **framing)
                scan = read_photo(flat, longest=240 if kind == "packs" else 800, colour=True)
                drawn.append((f"{family}/{member}", encode_jpeg(scan.pixels), photo))
        return drawn

    return [one for some in cached(f"{kind}-drawn", half, [(True,), (False,)]) for one in some]


def _art(tuning: bool, random: np.random.Generator) -> Iterator[Array]:
    """Covers, labels and photos of one half, shuffled."""
    scans = [sorted(DATA.glob(f"{name}/catalog/*/*.jpg")) for name in ("covers", "beers")]
    photos = sorted(DATA.glob("distractors/bsds*.jpg"))[:300]
    paths = [path for some in (*scans, photos) for path in some[not tuning :: 2]]
    return (read_photo(paths[n], colour=True).pixels for n in random.permutation(len(paths)))


def cached[T](name: str, function: Callable[..., T], jobs: Sequence[tuple[Any, ...]]) -> list[T]:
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
        ROOT / "benchmarks/drawn_sets.py",
        ROOT / "benchmarks/snapshots.py",
        *sorted((ROOT / "proto/bestfirst_proto").glob("codec.*")),
    ]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    return ROOT / "benchmarks" / "out" / "features" / digest[:12]
