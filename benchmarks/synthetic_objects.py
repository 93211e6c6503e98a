"""As many catalog objects as one likes, whose descriptors are real SIFT of made-up pictures.

A picture is a collage of randomly warped parts of distractor photos. Its mirror image, its
negative and the mirrored negative are three more objects, whose SIFT follows from the first's by
moving bytes. No descriptor is used twice.
"""

import hashlib
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from benchmarks import photo_sets
from bestfirst_common.features.sift import CONTRAST_THRESHOLD
from bestfirst_common.features.view import TILT_FEATURES, TILTS, VIEW_FEATURES
from bestfirst_common.imaging.photo import read_photo
from bestfirst_common.index.vectors import whole_sift_model
from bestfirst_common.sfm.object_model import ObjectModel
from bestfirst_proto.arrays import Array
from bestfirst_proto.codec import AXES, project
from bestfirst_proto.features import Features

WIDTH, HEIGHT = 320, 240
PICTURE_FEATURES = 500
"""At most. Nearly every picture of this size has as many."""
OBJECT_FEATURES = VIEW_FEATURES + len(TILTS) * TILT_FEATURES
"""As many as a real view has, so an object runs on into the next picture's features."""
PARTS = 4
PICTURES_PER_FILE = 250
OBJECTS_PER_FILE = 4 * (PICTURES_PER_FILE * PICTURE_FEATURES * 97 // 100 // OBJECT_FEATURES)
RECORD = np.dtype([("picture", "<u4"), ("keypoint", "<f4", (4,)), ("descriptor", "u1", (128,))])
OBJECT = np.dtype(
    [("keypoints", "<f4", (OBJECT_FEATURES, 4)), ("vectors", "i1", (OBJECT_FEATURES, AXES))]
)


def synthetic_models(count: int) -> Iterator[ObjectModel]:
    """Always the same ones in the same order. Extracted on all cores, and kept on disk."""
    files = range(-(-count // OBJECTS_PER_FILE))
    cv2.setNumThreads(1)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(_prepare, files))
    return islice((model for number in files for model in _models_in(number)), count)


def collage(seed: int) -> Array:
    """uint8 (HEIGHT, WIDTH). Parts fade into each other, so the seams make no features."""
    rng = np.random.default_rng(seed)
    fields = rng.normal(size=(PARTS, 3, 4)).astype(np.float32)
    weights = np.exp(8 * np.array([_smooth(field) for field in fields]))
    parts = np.array([_warped_part(rng) for _ in range(PARTS)])
    return ((weights * parts).sum(axis=0) / weights.sum(axis=0)).astype(np.uint8)


def mirrored(features: Features) -> Features:
    """The features of the picture flipped left to right."""
    x, y, size, angle = features.keypoints.T
    cells = features.descriptors.reshape(-1, 4, 4, 8)[:, ::-1, :, -np.arange(8)]
    keypoints = np.column_stack([1 - x, y, size, (np.pi - angle) % (2 * np.pi)])
    return replace(features, keypoints=keypoints, descriptors=cells.reshape(-1, 128))


def negative(features: Features) -> Features:
    """The features of the picture with dark and light exchanged."""
    x, y, size, angle = features.keypoints.T
    cells = features.descriptors.reshape(-1, 4, 4, 8)[:, ::-1, ::-1]
    keypoints = np.column_stack([x, y, size, (angle + np.pi) % (2 * np.pi)])
    return replace(features, keypoints=keypoints, descriptors=cells.reshape(-1, 128))


def _warped_part(rng: np.random.Generator) -> Array:
    """Some photo turned, stretched, bent and toned at random."""
    source = _sources()[rng.integers(len(_sources()))][rng.integers(2)]
    turn, stretch = rng.normal(0, 0.2), np.exp(rng.uniform(-0.4, 0.4, 2))
    rotation = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    centre = rng.uniform(0.3, 0.7, 2) * source.shape[::-1]
    grid = np.stack(np.meshgrid(np.linspace(-0.5, 0.5, 6), np.linspace(-0.5, 0.5, 5)), axis=-1)
    knots = (grid + rng.normal(0, 0.02, grid.shape)) * (WIDTH, HEIGHT) * stretch @ rotation
    places = _smooth((knots + centre).astype(np.float32))
    part = cv2.remap(source, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    tones = 255 * np.linspace(0, 1, 256) ** np.exp(rng.uniform(-0.5, 0.5))
    return cv2.LUT(part, tones.astype(np.uint8))


def _smooth(knots: Array) -> Array:
    """A value for each pixel, from a small grid whose corners are the picture's."""
    down, across = (
        -(-side // (n - 1)) for side, n in zip((HEIGHT, WIDTH), knots.shape, strict=False)
    )
    spread = cv2.resize(knots, None, fx=across, fy=down)  # flat for half a cell at each edge
    return spread[down // 2 :, across // 2 :][:HEIGHT, :WIDTH]


@cache
def _sources() -> list[list[Array]]:
    """Each distractor at two sizes."""
    paths = photo_sets.photos_in(photo_sets.DATA / "distractors")
    return [[read_photo(path, longest=side).pixels for side in (400, 640)] for path in paths]


def _prepare(number: int) -> None:
    """SIFT is kept apart from its projection, which a new codec makes void."""
    if not _sift_path(number).exists():
        seeds = range(number * PICTURES_PER_FILE, (number + 1) * PICTURES_PER_FILE)
        _save(_sift_path(number), np.concatenate([_records(seed) for seed in seeds]))
    if not _objects_path(number).exists():
        records = np.load(_sift_path(number))[: OBJECTS_PER_FILE // 4 * OBJECT_FEATURES]
        objects = []
        for some in records.reshape(-1, OBJECT_FEATURES):
            own = Features.of_one_photo(some["keypoint"], some["descriptor"])
            for one in (own, mirrored(own), negative(own), mirrored(negative(own))):
                objects.append((one.keypoints, project(one.descriptors)))
        _save(_objects_path(number), np.array(objects, OBJECT))


def _records(seed: int) -> Array:
    sift = cv2.SIFT.create(PICTURE_FEATURES, contrastThreshold=CONTRAST_THRESHOLD)
    found, descriptors = sift.detectAndCompute(collage(seed), None)
    records = np.empty(len(found), RECORD)
    records["picture"], records["descriptor"] = seed, descriptors
    units = WIDTH, WIDTH, WIDTH, 180 / np.pi
    records["keypoint"] = np.array([(*k.pt, k.size, k.angle) for k in found]) / units
    return records[:PICTURE_FEATURES]


def _models_in(number: int) -> Iterator[ObjectModel]:
    no_descriptors = np.empty((OBJECT_FEATURES, 0), np.uint8)
    for keypoints, vectors in np.load(_objects_path(number)):
        model = whole_sift_model(Features.of_one_photo(keypoints, no_descriptors), (WIDTH, HEIGHT))
        yield replace(model, vectors=vectors)


def _save(path: Path, array: Array) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    np.save(path.with_suffix(".draft.npy"), array)
    path.with_suffix(".draft.npy").replace(path)


def _sift_path(number: int) -> Path:
    return _folder() / f"{number:03}.npy"


def _objects_path(number: int) -> Path:
    codec = hashlib.sha256(project(np.eye(128, dtype=np.uint8)).tobytes()).hexdigest()
    return _folder() / f"{codec[:12]}-{OBJECT_FEATURES}" / f"{number:03}.npy"


@cache
def _folder() -> Path:
    """Named after what the first picture gives, so that any change to the recipe shows."""
    digest = hashlib.sha256(_records(0).tobytes()).hexdigest()
    return photo_sets.ROOT / "benchmarks" / "out" / "synthetic" / digest[:12]
