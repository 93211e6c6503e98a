"""Wide scenes with small targets: `python -m benchmarks.mosaics DIR` writes them as a set.

Each mosaic is an object. Some hold one Stockholm catalog photo among their tiles, and the rest
of the tiles are distractors.
"""

import csv
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from benchmarks.photo_sets import DATA, photos_in
from bestfirst_proto.arrays import Array

MOSAICS = 300
COLUMNS, ROWS = 6, 4
TILE = (320, 240)


@dataclass(frozen=True)
class Mosaic:
    name: str
    tiles: tuple[Path, ...]
    """Row by row."""
    target: str | None
    """The Stockholm object that it holds, as `stockholm/building01`."""

    def pixels(self) -> Array:
        """Grey, uint8 (960, 1920)."""
        tiles = [_tile(path) for path in self.tiles]
        return np.block([tiles[row * COLUMNS : (row + 1) * COLUMNS] for row in range(ROWS)])


@cache
def mosaics() -> list[Mosaic]:
    """Always the same ones. No tile is twice in one mosaic."""
    rng = np.random.default_rng(0)
    fillers = photos_in(DATA / "distractors")
    targets = sorted((DATA / "stockholm" / "catalog").glob("*/*.jpg"))
    made = []
    for number, pick in enumerate(rng.permutation(MOSAICS)):
        tiles = [fillers[row] for row in rng.choice(len(fillers), COLUMNS * ROWS, replace=False)]
        target = None
        if pick < len(targets):
            tiles[rng.integers(len(tiles))] = targets[pick]
            target = f"stockholm/{targets[pick].parent.name}"
        made.append(Mosaic(f"mosaic{number:03}", tuple(tiles), target))
    return made


def write_mosaics(folder: Path) -> None:
    """catalog/<mosaic>/1.jpg, and targets.csv. The queries are those of `stockholm`."""
    for mosaic in mosaics():
        (folder / "catalog" / mosaic.name).mkdir(parents=True, exist_ok=True)
        Image.fromarray(mosaic.pixels()).save(
            folder / "catalog" / mosaic.name / "1.jpg", quality=92
        )
    with (folder / "targets.csv").open("w", newline="") as file:
        rows = [(mosaic.name, mosaic.target) for mosaic in mosaics() if mosaic.target]
        csv.writer(file).writerows([("mosaic", "target"), *rows])


@cache
def _tile(path: Path) -> Array:
    with Image.open(path) as image:
        image.draft("L", TILE)
        return np.asarray(ImageOps.fit(ImageOps.exif_transpose(image).convert("L"), TILE))


if __name__ == "__main__":
    write_mosaics(Path(sys.argv[1]))
