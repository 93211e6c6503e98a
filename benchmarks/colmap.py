"""COLMAP as a peer: its SIFT, and its vocabulary tree with spatial verification.

Its settings are chosen for each set on the very queries that are then scored, which favours it.
"""

import signal
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pycolmap

from benchmarks.set_photos import PEERS_FOLDER, cached_for_peer, photos, right_names, unseen_photos
from benchmarks.stopwatch import Spent
from bestfirst_common.imaging.photo import read_photo
from bestfirst_proto.arrays import Floats, Ints

POINT = 0.01
"""Settings whose recall is this near the best count as equally good."""
CATALOG_PIXELS = 640
DESCRIPTORS_PER_WORD = (64, 16, 8, 4)
"""The vocabularies that are tried while recall still rises, each trained on the set's catalog."""
MOST_WORDS, KMEANS_ITERATIONS, KMEANS_SAMPLE = 16_384, 6, 150_000
FEATURE_COUNTS = (90, 180, 360, 720, 1440)
EFFORTS = ((1, 8, 5), (3, 16, 10), (5, 64, 20))
"""Neighbours, checks and verified images. COLMAP's defaults are 5 and 64."""

pycolmap.logging.minloglevel = 2
# Importing pycolmap makes this signal print a stack trace, and a process pool ends with it.
signal.signal(signal.SIGTERM, signal.SIG_DFL)


@dataclass(frozen=True)
class Sifted:
    keypoints: Floats
    """(n, 4): x, y and scale in pixels, and the orientation. The largest come first."""
    descriptors: Ints
    """uint8 (n, 128)."""


@dataclass(frozen=True)
class Sift:
    """COLMAP's extractor. Its default first octave, −1, doubles the photo's size."""

    pixels: int = CATALOG_PIXELS
    first_octave: int = -1

    def __str__(self) -> str:
        return f"{self.pixels} px from octave {self.first_octave}"

    def extract(self, path: Path) -> Sifted:
        extractor = _extractor(self.first_octave, threading.get_ident())
        grey = read_photo(path, longest=self.pixels).pixels
        found, described = extractor.extract_from_uint8_array(grey)
        keypoints = pycolmap.keypoints_to_matrix(found)
        order = np.argsort(-keypoints[:, 2], kind="stable")  # as its `max_num_features` chooses
        return Sifted(keypoints[order], described.data[order])


SIFTS = (Sift(), *(Sift(pixels, first_octave=0) for pixels in (640, 480, 320)))
"""Its default, and quicker ones."""


@dataclass(frozen=True)
class Retrieval:
    words: int
    features: int
    """The query's first features that are used."""
    neighbours: int
    checks: int
    verified: int
    """The images that are verified and re-ranked."""

    def __str__(self) -> str:
        return ", ".join(f"{value:,} {name}" for name, value in vars(self).items())


@dataclass(frozen=True)
class Retrieved:
    how: Retrieval
    recall: float
    seconds: float
    """For one query, as is the next."""
    cpu_seconds: float

    @property
    def spent(self) -> Spent:
        return Spent(self.seconds, self.cpu_seconds)


@dataclass(frozen=True)
class Colmap:
    """COLMAP on one set, with one extraction. Whatever is not timed is kept on disk."""

    photo_set: str
    sift: Sift

    @cached_property
    def queries(self) -> list[Sifted]:
        name = f"{self.photo_set} queries, {self.sift}"
        return cached_for_peer(name, self.sift.extract, unseen_photos(self.photo_set))

    def retrieve(self, how: Retrieval, threads: int = 1) -> Retrieved:
        """Only the retrieval is timed, with the index loaded and the features in the database."""
        options = pycolmap.VocabTreePairingOptions(
            vocab_tree_path=self._index(how.words),
            num_images=how.verified,
            num_images_after_verification=1,
            num_nearest_neighbors=how.neighbours,
            num_checks=how.checks,
            num_threads=threads,
        )
        ids = range(1_000_000, 1_000_000 + len(self.queries))
        with TemporaryDirectory() as folder, pycolmap.Database.open(f"{folder}/db") as database:
            database.write_camera(pycolmap.Camera.create_from_model_name(1, "PINHOLE", 1, 1, 1))
            # The generator indexes whatever the database holds when it is made, so the queries come
            # later. It needs one image to load the index at all, and skips this one as indexed.
            _write(database, 1, self.queries[0], 1)
            generator = pycolmap.VocabTreePairGenerator(options, database, ids)
            for id, query in zip(ids, self.queries, strict=True):
                _write(database, id, query, how.features)
            started, cpu_started = time.perf_counter(), time.process_time()
            pairs = generator.all_pairs()
            spent = time.perf_counter() - started, time.process_time() - cpu_started
        catalog, asked = photos(self.photo_set, "catalog"), unseen_photos(self.photo_set)
        right = sum(
            catalog[image - 1].parent.name in right_names(asked[ids.index(query)])
            for query, image in dict(pairs).items()
        )
        return Retrieved(how, *(total / len(ids) for total in (right, *spent)))

    def tried(self, how: Retrieval) -> Retrieved:
        """As `retrieve`, but run only once."""
        return cached_for_peer(f"{self.photo_set}, {self.sift}, {how}", self.retrieve, [how])[0]

    @cached_property
    def words(self) -> int:
        """The vocabulary that suits it, at a middling effort."""
        if self != self._at_catalog_size:
            return self._at_catalog_size.words
        descriptors = sum(len(photo.keypoints) for photo in self._catalog)
        tried: list[Retrieved] = []
        for words in (descriptors // share for share in DESCRIPTORS_PER_WORD):
            if tried and words > MOST_WORDS:
                break
            tried.append(self.tried(Retrieval(words, 720, *EFFORTS[1])))
            if len(tried) > 1 and tried[-1].recall <= tried[-2].recall + POINT + 1e-9:
                break
        return _fastest(tried, max(one.recall for one in tried))[0].how.words

    @cached_property
    def grid(self) -> list[Retrieved]:
        usual, grid = median(len(query.keypoints) for query in self.queries), []
        for count in FEATURE_COUNTS:
            for effort in EFFORTS:
                grid.append(self.tried(Retrieval(self.words, count, *effort)))
                if grid[-1].recall == 1 and effort == EFFORTS[0]:
                    return grid  # whatever comes later is slower, and no better
            if count >= usual:
                break
        return grid

    @property
    def _at_catalog_size(self) -> Colmap:
        return replace(self, sift=replace(self.sift, pixels=CATALOG_PIXELS))

    @property
    def _catalog(self) -> list[Sifted]:
        sift, paths = self._at_catalog_size.sift, photos(self.photo_set, "catalog")
        return cached_for_peer(f"{self.photo_set} catalog, {sift}", sift.extract, paths)

    def _index(self, words: int) -> Path:
        path = PEERS_FOLDER / f"{self.photo_set}, {self._at_catalog_size.sift}, {words} words.index"
        if not path.exists():
            _indexed(self._catalog, words).write(path.with_suffix(".draft"))
            path.with_suffix(".draft").replace(path)
        return path


def contenders(candidates: Sequence[Colmap]) -> list[tuple[Colmap, Retrieved]]:
    """Each one's fastest retrieval within a point of the best recall of all, if it has any."""
    best = max(one.recall for colmap in candidates for one in colmap.grid)
    return [(colmap, one) for colmap in candidates for one in _fastest(colmap.grid, best)]


def _fastest(tried: Sequence[Retrieved], best_recall: float) -> list[Retrieved]:
    good = [one for one in tried if one.recall >= best_recall - POINT - 1e-9]
    return sorted(good, key=lambda one: one.cpu_seconds)[:1]


def _indexed(catalog: Sequence[Sifted], words: int) -> pycolmap.VisualIndex:
    descriptors = np.vstack([photo.descriptors for photo in catalog])
    sample = np.random.default_rng(0).permutation(descriptors)[:KMEANS_SAMPLE]
    index = pycolmap.VisualIndex.create(128, 64)
    training = pycolmap.VisualIndex.BuildOptions(
        num_visual_words=words, num_iterations=KMEANS_ITERATIONS, num_rounds=1, num_checks=16
    )
    index.build(training, _described(sample).to_float())
    adding = pycolmap.VisualIndex.IndexOptions(num_checks=16)
    for row, photo in enumerate(catalog):
        keypoints = pycolmap.keypoints_from_matrix(photo.keypoints)
        index.add(adding, row + 1, keypoints, _described(photo.descriptors).to_float())
    index.prepare()
    return index


def _write(database: pycolmap.Database, id: int, photo: Sifted, count: int) -> None:
    database.write_image(pycolmap.Image(str(id), camera_id=1, image_id=id), use_image_id=True)
    database.write_keypoints(id, photo.keypoints[:count])
    database.write_descriptors(id, _described(photo.descriptors[:count]))


def _described(descriptors: Ints) -> pycolmap.FeatureDescriptors:
    return pycolmap.FeatureDescriptors(pycolmap.FeatureExtractorType.SIFT, descriptors)


@cache
def _extractor(first_octave: int, _thread: int) -> pycolmap.FeatureExtractor:
    options = pycolmap.FeatureExtractionOptions(num_threads=1)
    options.sift.first_octave = first_octave
    return pycolmap.FeatureExtractor.create(options, pycolmap.Device.cpu)
