"""A labelled set of rendered photos, laid out as `bestfirst evaluate` reads it."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from bestfirst_cli.samples.scene import FOCAL, Camera, photograph
from bestfirst_cli.samples.things import Thing, make_thing
from bestfirst_proto.arrays import Floats

# A yaw and a pitch in degrees: first for a box, whose depth should show, then for a poster.
CATALOG_VIEWS = {
    "front": ((0, 20), (0, 12)),
    "left": ((-34, 27), (-28, 16)),
    "right": ((34, 27), (28, 16)),
}
QUERY_VIEWS = {"1": ((-30, 30), (-19, 20)), "2": ((-44, 26), (-38, 12))}
DISTANCE = 1.85
FULL_FRAME_MM = 36


@dataclass(frozen=True)
class Shot:
    """The ground truth of one photo."""

    path: Path
    thing: Thing
    camera: Camera

    @property
    def corners(self) -> Floats:
        """(4, 2): the corners of the thing's front in pixels, clockwise from its top left."""
        return self.camera.project(self.thing.faces[0].corners)


@dataclass(frozen=True)
class Sample:
    """The photos of a set, by object. Even objects are boxes and odd ones posters."""

    catalog: dict[str, list[Shot]]
    queries: dict[str, list[Shot]]
    strangers: list[Shot]


def write_sample(directory: Path, *, objects: int = 12, seed: int = 0) -> Sample:
    """Write catalog/, queries/, strangers/ and pairs.csv. The same seed gives the same files."""
    sample = Sample({}, {}, [])
    rng = np.random.default_rng(seed)
    for number in range(objects):
        thing, kind = make_thing(number, seed), number % 2
        sample.catalog[thing.name] = [
            _shoot(directory / "catalog" / thing.name / view, thing, _tripod(*angles[kind]), rng)
            for view, angles in CATALOG_VIEWS.items()
        ]
        sample.queries[thing.name] = [
            _shoot(
                directory / "queries" / thing.name / view, thing, _by_hand(*angles[kind], rng), rng
            )
            for view, angles in QUERY_VIEWS.items()
        ]
    for number in range(objects, objects + max(2, objects // 3)):
        thing, camera = make_thing(number, seed), _by_hand(*QUERY_VIEWS["1"][number % 2], rng)
        sample.strangers.append(_shoot(directory / "strangers" / thing.name, thing, camera, rng))
    with (directory / "pairs.csv").open("w", newline="") as file:
        pairs = [[name, *(s.path.name for s in shots)] for name, shots in sample.queries.items()]
        csv.writer(file, lineterminator="\n").writerows([["object", "first", "second"], *pairs])
    return sample


def _tripod(yaw: float, pitch: float) -> Camera:
    return Camera.orbiting(yaw, pitch, DISTANCE)


def _by_hand(yaw: float, pitch: float, rng: np.random.Generator) -> Camera:
    sway, nod, roll = rng.uniform(-1, 1, 3) * (3, 3, 8)
    return Camera.orbiting(yaw + sway, pitch + nod, DISTANCE * rng.uniform(1, 1.15), roll)


def _shoot(stem: Path, thing: Thing, camera: Camera, rng: np.random.Generator) -> Shot:
    path = stem.with_suffix(".jpg")
    path.parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm] = round(
        FOCAL * FULL_FRAME_MM
    )
    Image.fromarray(photograph(thing.faces, camera, rng)).save(path, quality=90, exif=exif)
    return Shot(path, thing, camera)
