"""A bookshop: scans of covers, two of which are volumes of one design, and photos of them."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from bestfirst_cli.samples.artwork import paint, palette, with_title
from bestfirst_cli.samples.dataset import DISTANCE, HUES
from bestfirst_cli.samples.scene import Camera, photograph, poster
from bestfirst_proto.arrays import Array

COVER_SIZE = (460, 640)
TITLES = {"atlas": "teal", "almanac": "ruby", "cookbook": "lemon", "novel": "violet"}
SHELVES = (
    ("atlas-1", "atlas-1", "atlas-2", "almanac"),
    ("cookbook", "cookbook", "cookbook", "novel"),
)
UNLISTED = "novel"
"""It stands on the shelf, but has no scan."""
GAP = 60  # pixels around each cover on the shelf


def write_shop(directory: Path, *, seed: int = 0) -> None:
    """Write scans/, a customer's photo of the second volume, and shelf.jpg."""
    rng = np.random.default_rng(seed)
    covers = {title: _cover(title, HUES[colour], rng) for title, colour in TITLES.items()}
    design = covers.pop("atlas")
    covers |= {f"atlas-{volume}": _numbered(design, volume) for volume in (1, 2)}
    (directory / "scans").mkdir(parents=True)
    for name in covers.keys() - {UNLISTED}:
        Image.fromarray(covers[name]).save(directory / "scans" / f"{name}.jpg", quality=90)
    photo = photograph([poster(covers["atlas-2"], 1.1)], Camera.orbiting(15, 10, DISTANCE, 4), rng)
    Image.fromarray(photo).save(directory / "customer.jpg", quality=90)
    _shelf(covers, rng).save(directory / "shelf.jpg", quality=90)


def _cover(title: str, hue: float, rng: np.random.Generator) -> Array:
    colours = palette(hue, rng)
    return with_title(paint(*COVER_SIZE, colours, rng), title.upper(), colours, rng)


def _numbered(design: Array, volume: int) -> Array:
    cover = Image.fromarray(design)
    pen, centre = ImageDraw.Draw(cover), (cover.width - 90, cover.height * 0.4)
    pen.circle(centre, 52, "white")
    pen.text(centre, str(volume), "black", ImageFont.load_default(84), "mm", stroke_width=2)
    return np.asarray(cover)


def _shelf(covers: dict[str, Array], rng: np.random.Generator) -> Image.Image:
    width, height = (side + GAP for side in COVER_SIZE)
    shelf = Image.new(
        "RGB", (width * len(SHELVES[0]) + GAP, height * len(SHELVES) + GAP), "#5a4632"
    )
    for row, names in enumerate(SHELVES):
        for column, name in enumerate(names):
            cover = Image.fromarray(covers[name]).convert("RGBA")
            leaning = cover.rotate(rng.uniform(-3, 3), Image.Resampling.BICUBIC, expand=True)
            shelf.paste(leaning, (GAP + column * width, GAP + row * height), leaning)
    return shelf
