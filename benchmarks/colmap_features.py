"""The features that COLMAP's retrieval is given: from its own SIFT, or from ours."""

import signal
import threading
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
import pycolmap

from benchmarks import photo_sets
from benchmarks.set_photos import PEERS_FOLDER, cached_for_peer, catalog_views, photos
from bestfirst import QueryFeatures
from bestfirst_common.imaging.photo import read_photo
from bestfirst_proto.arrays import Floats, Ints
from bestfirst_proto.codec import root_sift
from bestfirst_proto.features import Features

_PIXELS = 640

pycolmap.logging.minloglevel = 2
# Importing pycolmap makes this signal print a stack trace, and a process pool ends with it.
signal.signal(signal.SIGTERM, signal.SIG_DFL)


@dataclass(frozen=True)
class Sifted:
    keypoints: Floats
    """(n, 4): x, y and scale in pixels, and the orientation."""
    descriptors: Ints
    """uint8 (n, 128): RootSIFT of length 512."""

    @classmethod
    def of_ours(cls, features: Features) -> Self:
        keypoints = features.keypoints * np.float32([_PIXELS, _PIXELS, _PIXELS / 2, 1])
        return cls(keypoints, (2 * root_sift(features.descriptors)).clip(0, 255).astype(np.uint8))

    def first(self, count: int) -> Self:
        return type(self)(self.keypoints[:count], self.descriptors[:count])


@dataclass(frozen=True)
class OwnSift:
    """COLMAP's extractor. Its default first octave, −1, doubles the photo's size."""

    pixels: int = _PIXELS
    first_octave: int = -1

    def __str__(self) -> str:
        return f"{self.pixels}px-octave{self.first_octave}"

    def index_path(self, photo_set: str) -> Path:
        return PEERS_FOLDER / f"{photo_set}-octave{self.first_octave}.index"

    def extract(self, path: Path, count: int | None = None) -> Sifted:
        extractor = _extractor(self.first_octave, threading.get_ident())
        found, described = extractor.extract_from_uint8_array(
            read_photo(path, longest=self.pixels).pixels
        )
        keypoints = pycolmap.keypoints_to_matrix(found)
        # The largest first, as its `max_num_features` chooses.
        order = np.argsort(-keypoints[:, 2], kind="stable")[:count]
        return Sifted(keypoints[order], described.data[order])

    def of(self, photo_set: str, part: str) -> list[Sifted]:
        """A catalog is always extracted at the full size."""
        sift = replace(self, pixels=_PIXELS) if part == "catalog" else self
        name = f"{photo_set}-{part}-{sift.pixels}px{sift.first_octave:+}"
        return cached_for_peer(name, sift.extract, photos(photo_set, part))


class OurSift:
    """Our features, in our order, with all 128 bytes."""

    def __str__(self) -> str:
        return "ours"

    def index_path(self, photo_set: str) -> Path:
        return photo_sets.cache_folder() / f"{photo_set}-colmap.index"

    def extract(self, path: Path, count: int) -> Sifted:
        return Sifted.of_ours(QueryFeatures.of(path).first(count))

    def of(self, photo_set: str, part: str) -> list[Sifted]:
        if part == "queries":
            return [Sifted.of_ours(query.features) for query in photo_sets.queries(photo_set)]
        return [Sifted.of_ours(view.features) for view in catalog_views(photo_set)]


OWN_SIFTS = {
    "default SIFT": OwnSift(),
    "SIFT from octave 0": OwnSift(first_octave=0),
    "the same at 320 px": OwnSift(320, first_octave=0),
}


@cache
def _extractor(first_octave: int, _thread: int) -> pycolmap.FeatureExtractor:
    options = pycolmap.FeatureExtractionOptions(num_threads=1)
    options.sift.first_octave = first_octave
    return pycolmap.FeatureExtractor.create(options, pycolmap.Device.cpu)
