"""Seeded poster art: a palette, a few motifs scattered at many sizes, and a title."""

import colorsys
from collections.abc import Callable

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from bestfirst_proto.arrays import Array, Floats

Colour = tuple[int, int, int]
Motif = Callable[[np.random.Generator], list[Floats]]
"""Gives polygons of about unit radius, which are painted over one another."""

SHAPES_PER_MEGAPIXEL = 650
LARGEST_RADIUS = 200
SUBPIXEL_BITS = 4


def _polar(angles: Floats, radii: Floats | float) -> Floats:
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])


def _turn(corners: int) -> Floats:
    return np.linspace(0, 2 * np.pi, corners, endpoint=False)


def _moon(rng: np.random.Generator) -> list[Floats]:
    return [_polar(_turn(32), 1), _polar(_turn(24), rng.uniform(0.3, 0.6)) + rng.uniform(0, 0.3, 2)]


def _fan(rng: np.random.Generator) -> list[Floats]:
    arc = np.linspace(0, rng.uniform(1.5, 3.5), 16)
    return [np.vstack([_polar(arc, radius), [0, 0]]) for radius in (1.4, rng.uniform(0.5, 1))]


def _shard(rng: np.random.Generator) -> list[Floats]:
    corners = _polar(_turn(4) + rng.uniform(0, 1, 4), rng.uniform(0.6, 1.5, 4))
    return [corners, corners[:3]]


def _star(rng: np.random.Generator) -> list[Floats]:
    rays = int(rng.integers(4, 8))
    return [_polar(_turn(2 * rays), np.tile([1.2, 0.5], rays) * rng.uniform(0.8, 1.2, 2 * rays))]


def _leaf(rng: np.random.Generator) -> list[Floats]:
    along = np.linspace(-1.3, 1.3, 12)
    half = np.column_stack([along, rng.uniform(0.2, 0.4) * (1.3**2 - along**2)])
    return [half, -half]


def _bars(rng: np.random.Generator) -> list[Floats]:
    square = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    return [square * (rng.uniform(0.5, 1.4), 0.2) + (0, row) for row in (-0.55, 0, 0.55)]


MOTIFS: tuple[Motif, ...] = (_moon, _fan, _shard, _star, _leaf, _bars)


def palette(hue: float, rng: np.random.Generator) -> list[Colour]:
    """Six colours around `hue`, from dark to light, so that they also differ in grey."""
    accent = rng.uniform(0.35, 0.6)
    recipe = [
        (0, 0.6, 0.13),
        (-0.04, 0.65, 0.3),
        (0, 0.7, 0.46),
        (accent, 0.8, 0.6),
        (0.05, 0.75, 0.74),
        (accent, 0.6, 0.94),
    ]
    colours = (
        colorsys.hls_to_rgb((hue + shift) % 1, lightness, saturation)
        for shift, saturation, lightness in recipe
    )
    return [(int(255 * red), int(255 * green), int(255 * blue)) for red, green, blue in colours]


def paint(width: int, height: int, colours: list[Colour], rng: np.random.Generator) -> Array:
    """An RGB pattern with detail at every scale."""
    canvas = np.full((height, width, 3), colours[rng.choice([0, 1, -1])], np.uint8)
    motifs = [MOTIFS[choice] for choice in rng.choice(len(MOTIFS), 3, replace=False)]
    count = SHAPES_PER_MEGAPIXEL * width * height // 10**6
    for radius in LARGEST_RADIUS / np.sqrt(np.arange(1, count + 1)):
        centre = rng.uniform(0, (width, height))
        axis = _polar(rng.uniform(0, 2 * np.pi, 1) + np.array([0, np.pi / 2]), radius)
        polygons = motifs[rng.integers(len(motifs))](rng)
        for polygon, choice in zip(polygons, rng.permutation(len(colours)), strict=False):
            corners = ((polygon @ axis + centre) * 2**SUBPIXEL_BITS).astype(np.int32)
            cv2.fillPoly(canvas, [corners], colours[choice], cv2.LINE_AA, SUBPIXEL_BITS)
    return canvas


def with_title(art: Array, title: str, colours: list[Colour], rng: np.random.Generator) -> Array:
    """`art` with a band that bears `title`, and a thin frame."""
    image = Image.fromarray(art)
    pen = ImageDraw.Draw(image)
    paper, ink = (colours[0], colours[-1]) if rng.random() < 0.5 else (colours[-1], colours[0])
    size = min(1.35 * image.width / len(title), image.height / 9)
    middle = image.height * float(rng.choice([0.14, 0.72, 0.86]))
    pen.rectangle((0, middle - 0.8 * size, image.width, middle + 0.8 * size), paper)
    font = ImageFont.load_default(size)
    pen.text((image.width / 2, middle), title, ink, font, "mm", stroke_width=1)
    pen.rectangle((0, 0, image.width - 1, image.height - 1), outline=paper, width=6)
    return np.asarray(image)
