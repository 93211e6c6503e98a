"""COLMAP's vocabulary-tree retrieval with spatial verification, as pycolmap offers it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pycolmap

from benchmarks.colmap_features import Sifted

KMEANS_ITERATIONS = 8
DESCRIPTORS_PER_WORD = 64
"""On `vyronas`, a quarter as many found less, and four times as many took longer."""
MOST_WORDS = 2048
_SIFT = pycolmap.FeatureExtractorType.SIFT


@dataclass(frozen=True)
class Retrieval:
    features: int
    """The query's first features that are used."""
    neighbours: int
    checks: int
    verified: int
    """The images that are verified and re-ranked."""

    def __str__(self) -> str:
        return (
            f"{self.features} features, {self.neighbours} neighbours, {self.checks} checks, "
            f"{self.verified} verified"
        )


@dataclass(frozen=True)
class Retrieved:
    firsts: list[int | None]
    """For each query, the row of the catalog photo that ranks first."""
    seconds: float
    cpu_seconds: float


def write_index(path: Path, catalog: Sequence[Sifted]) -> None:
    """Train a vocabulary on the catalog, as ours is, and index the catalog with it."""
    descriptors = np.vstack([photo.descriptors for photo in catalog])
    words = min(len(descriptors) // DESCRIPTORS_PER_WORD, MOST_WORDS)
    sample = np.random.default_rng(0).permutation(descriptors)[: words * DESCRIPTORS_PER_WORD]
    index = pycolmap.VisualIndex.create(128, 64)
    training = pycolmap.VisualIndex.BuildOptions(
        num_visual_words=words, num_iterations=KMEANS_ITERATIONS, num_rounds=1
    )
    index.build(training, _described(sample).to_float())
    for row, photo in enumerate(catalog):
        keypoints = pycolmap.keypoints_from_matrix(photo.keypoints)
        described = _described(photo.descriptors).to_float()
        index.add(pycolmap.VisualIndex.IndexOptions(), row + 1, keypoints, described)
    index.prepare()
    path.parent.mkdir(parents=True, exist_ok=True)
    index.write(path.with_suffix(".draft"))
    path.with_suffix(".draft").replace(path)


def retrieve(index: Path, queries: Sequence[Sifted], how: Retrieval, threads: int = 1) -> Retrieved:
    """Only the retrieval is timed, with the index loaded and the features in COLMAP's database."""
    options = pycolmap.VocabTreePairingOptions(
        vocab_tree_path=index,
        num_images=how.verified,
        num_images_after_verification=1,
        num_nearest_neighbors=how.neighbours,
        num_checks=how.checks,
        num_threads=threads,
    )
    ids = range(1_000_000, 1_000_000 + len(queries))
    with TemporaryDirectory() as folder, pycolmap.Database.open(Path(folder) / "db") as database:
        camera = database.write_camera(
            pycolmap.Camera.create_from_model_name(1, "PINHOLE", 1, 1, 1)
        )
        # The generator indexes whatever the database holds when it is made, so the queries come
        # later. It needs one image to load the index at all, and skips this one as indexed.
        _write(database, camera, 1, queries[0])
        generator = pycolmap.VocabTreePairGenerator(options, database, ids)
        for id, query in zip(ids, queries, strict=True):
            _write(database, camera, id, query.first(how.features))
        started, cpu_started = time.perf_counter(), time.process_time()
        pairs = generator.all_pairs()
        spent = time.perf_counter() - started, time.process_time() - cpu_started
    firsts = {query: image - 1 for query, image in pairs}
    return Retrieved([firsts.get(id) for id in ids], *spent)


def _write(database: pycolmap.Database, camera: int, id: int, photo: Sifted) -> None:
    database.write_image(pycolmap.Image(str(id), camera_id=camera, image_id=id), use_image_id=True)
    database.write_keypoints(id, photo.keypoints)
    database.write_descriptors(id, _described(photo.descriptors))


def _described(descriptors: np.ndarray) -> pycolmap.FeatureDescriptors:
    return pycolmap.FeatureDescriptors(_SIFT, descriptors)
