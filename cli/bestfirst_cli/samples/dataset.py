"""A labelled set of rendered photos, laid out as `bestfirst evaluate` reads it."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from bestfirst_cli.samples.artwork import paint, palette, with_title
from bestfirst_cli.samples.scene import FOCAL, Camera, Face, box_corners, photograph, poster
from bestfirst_proto.arrays import Array, Floats

TEXTURE_PIXELS = 640
"""For each unit of length. An object is about one unit tall."""
HUES = {
    "amber": 0.10,
    "cobalt": 0.61,
    "coral": 0.02,
    "jade": 0.42,
    "violet": 0.76,
    "lemon": 0.15,
    "azure": 0.55,
    "ruby": 0.96,
    "olive": 0.22,
    "indigo": 0.68,
    "teal": 0.49,
}
NOUNS = (
    *("comet", "harbour", "garden", "tango", "meadow", "voyage", "lantern", "summit", "circus"),
    *("river", "echo", "orchard", "jazz", "island", "festival", "canyon", "waltz", "market"),
    "dune",
)


@dataclass(frozen=True)
class Thing:
    name: str
    faces: list[Face]
    """The front comes first. A poster has no other."""


def make_thing(number: int, seed: int = 0) -> Thing:
    """A box for an even `number` and a poster for an odd one, each with a name of its own."""
    rng = np.random.default_rng([seed, number])
    colour, noun = list(HUES)[number % len(HUES)], NOUNS[number % len(NOUNS)]
    edition = number // (len(HUES) * len(NOUNS))
    name = f"{colour}-{noun}" + (f"-{edition + 1}" if edition else "")
    colours = palette(HUES[colour], rng)

    def cover(width: float, height: float, titled: bool) -> Array:
        art = paint(int(width * TEXTURE_PIXELS), int(height * TEXTURE_PIXELS), colours, rng)
        return with_title(art, name.replace("-", " ").upper(), colours, rng) if titled else art

    if number % 2:
        return Thing(name, [poster(cover(rng.uniform(0.7, 0.9), 1, titled=True), 1.1)])
    faces: list[Face] = []
    for corners in box_corners(*rng.uniform((0.7, 0.75, 0.45), (0.95, 0.9, 0.6))):
        width, height = np.linalg.norm(corners[[1, 3]] - corners[0], axis=1)
        faces.append(Face(cover(width, height, titled=not faces), corners))
    return Thing(name, faces)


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
