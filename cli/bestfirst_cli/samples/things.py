"""The boxes and posters of a sample set."""

from dataclasses import dataclass

import numpy as np

from bestfirst_cli.samples.artwork import paint, palette, with_title
from bestfirst_cli.samples.scene import Face, box_corners, poster
from bestfirst_proto.arrays import Array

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
