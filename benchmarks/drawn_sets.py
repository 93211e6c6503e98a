"""Drawn objects of the kinds that fool a search.

A family's members share a design. Each kind is a function from a random generator and a supply of
pictures to one family, as RGB arrays.
"""

import string
from collections.abc import Callable, Iterator

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from bestfirst_proto.arrays import Array

Art = Iterator[Array]
"""Gives each picture once."""


def pictures(random: Generator, art: Art) -> list[Array]:
    """Nothing in common."""
    return [_cover(random, art), _cover(random, art)]


def colourways(random: Generator, art: Art) -> list[Array]:
    """One design in three colours, all over or in one panel."""
    cover = _cover(random, art)
    hsv = cv2.cvtColor(cover, cv2.COLOR_RGB2HSV_FULL)
    if random.random() < 0.6:
        panel = np.s_[:, :]
        hsv[..., 1] = np.clip(hsv[..., 1] * (110 / (hsv[..., 1].mean() + 1)), hsv[..., 1], 255)
    else:
        panel = _box(random, cover, random.uniform(0.15, 0.5))
        hsv[panel][..., 0], hsv[panel][..., 1] = random.integers(256), random.integers(130, 256)
        hsv[panel][..., 2] = hsv[panel][..., 2] // 2 + 110
    members = []
    for turn in (0, *random.integers(-20, 21, 2) + np.array([85, 170])):
        turned = hsv.copy()
        turned[panel][..., 0] += np.uint8(turn)
        members.append(cv2.cvtColor(turned, cv2.COLOR_HSV2RGB_FULL))
    return members


def volumes(random: Generator, art: Art) -> list[Array]:
    """One cover with four numbers."""
    cover = _cover(random, art)
    radius = int(random.uniform(0.06, 0.14) * max(cover.shape))
    x, y = random.integers(radius, np.array(cover.shape[1::-1]) - radius).tolist()
    paper, ink = _inks(random)
    members = []
    for number in random.permutation(np.arange(1, 13))[:4]:
        image = Image.fromarray(cover)
        pen = ImageDraw.Draw(image)
        pen.ellipse((x - radius, y - radius, x + radius, y + radius), paper)
        pen.text(
            (x, y), str(number), ink, ImageFont.load_default(1.3 * radius), "mm", stroke_width=1
        )
        members.append(np.asarray(image))
    return members


def frames(random: Generator, art: Art) -> list[Array]:
    """One layout around different pictures, as in a series of books or cards."""
    frame = _cover(random, art) if random.random() < 0.6 else _lettering(random, 480, 640)
    window = _box(random, frame, random.uniform(0.2, 0.65))
    members = [frame.copy() for _ in range(3)]
    for member in members:
        member[window] = cv2.resize(
            next(art), member[window].shape[1::-1], interpolation=cv2.INTER_AREA
        )
    return members


def marks(random: Generator, art: Art) -> list[Array]:
    """Different pictures under one logo, banner or watermark."""
    members = [cv2.resize(next(art), (480, 640), interpolation=cv2.INTER_AREA) for _ in range(2)]
    side = int(random.integers(120, 220))
    (width, height), opacity = [((side, side), 1), ((480, side), 1), ((400, 130), 0.5)][
        random.integers(3)
    ]
    left, top = random.integers([481 - width, 641 - height])
    mark = _lettering(random, width, height)
    for member in members:
        patch = member[top : top + height, left : left + width]
        patch[:] = cv2.addWeighted(mark, opacity, patch, 1 - opacity, 0)
    return members


def pages(random: Generator, _: Art) -> list[Array]:
    """Text in one layout, from a small vocabulary."""
    words = [random_word(random) for _ in range(random.integers(30, 300))]
    size, margin = int(random.integers(14, 28)), int(random.integers(25, 70))
    font, heading = ImageFont.load_default(size), " ".join(words[:3]) * (random.random() < 0.5)
    members = []
    for _number in range(4):
        image = Image.new("RGB", (600, 800), "white")
        pen = ImageDraw.Draw(image)
        pen.text((margin, 12), heading, "black", ImageFont.load_default(30), stroke_width=1)
        for top in range(60, int(random.integers(400, 760)), int(1.5 * size)):
            line = ""
            while (
                pen.textlength(longer := f"{line}{random.choice(words)} ", font) < 600 - 2 * margin
            ):
                line = longer
            pen.text((margin, top), line, "black", font)
        members.append(np.asarray(image))
    return members


def codes(random: Generator, _: Art) -> list[Array]:
    """QR codes of addresses on one site."""
    site, length = f"https://{random_word(random)}.example/", int(random.integers(6, 40))
    members = []
    for _number in range(4):
        address = site + "".join(random.choice([*string.ascii_letters], length))
        modules = cv2.QRCodeEncoder.create().encode(address)
        grey = cv2.resize(modules, (560, 560), interpolation=cv2.INTER_NEAREST_EXACT)
        members.append(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB))
    return members


def logos(random: Generator, _: Art) -> list[Array]:
    """A few flat shapes on one plain ground."""
    ground = (255, 255, 255) if random.random() < 0.7 else random_colour(random)
    members = []
    for _number in range(4):
        image = Image.new("RGB", (1200, 1200), ground)
        for radius in sorted(random.integers(100, 330, random.integers(2, 6)), reverse=True):
            circle = (*random.integers(400, 800, 2).tolist(), int(radius))
            sides, angle = int(random.choice([3, 4, 5, 6, 60])), random.uniform(0, 120)
            ImageDraw.Draw(image).regular_polygon(circle, sides, angle, random_colour(random))
        members.append(np.asarray(image.reduce(2)))
    return members


def labels(random: Generator, art: Art) -> list[Array]:
    """One brand's products. Each has its own name, and its own colour, picture or both."""
    design = _cover(random, art)
    height, width = design.shape[:2]
    logo = design[_box(random, design, random.uniform(0.1, 0.25))]
    logo[:] = _lettering(random, *logo.shape[1::-1])
    panel, window = (_box(random, design, random.uniform(0.1, 0.4)) for _ in range(2))
    place, size = (width / 2, height * random.uniform(0.15, 0.85)), random.uniform(50, 90)
    changes, members = random.integers(3), []
    for _number in range(3):
        member = design.copy()
        if changes != 0:
            member[window] = cv2.resize(next(art), member[window].shape[1::-1])
        if changes != 1:
            member[panel] = member[panel] // 3 + np.uint8(random_colour(random, 0, 170))
        image, (paper, ink) = Image.fromarray(member), _inks(random)
        name, font = random_word(random).upper(), ImageFont.load_default(size)
        ImageDraw.Draw(image).text(place, name, ink, font, "mm", stroke_width=6, stroke_fill=paper)
        members.append(np.asarray(image))
    return members


def packs(random: Generator, art: Art) -> list[Array]:
    """The same, as tall boxes."""
    return [cv2.resize(label, (340, 640)) for label in labels(random, art)]


KINDS: dict[str, Callable[[Generator, Art], list[Array]]] = {
    kind.__name__: kind
    for kind in (pictures, colourways, volumes, frames, marks, pages, codes, logos, labels, packs)
}


def _cover(random: Generator, art: Art) -> Array:
    size = [(480, 640), (640, 480), (560, 560)][random.integers(3)]
    return cv2.resize(next(art), size, interpolation=cv2.INTER_AREA)


def _box(random: Generator, picture: Array, share: float) -> tuple[slice, slice]:
    width = random.uniform(max(share, 0.6), 1)
    sides = (np.array([share / width, width]) * picture.shape[:2]).astype(int)
    top, left = random.integers(picture.shape[:2] - sides + 1)
    return slice(top, top + sides[0]), slice(left, left + sides[1])


def _lettering(random: Generator, width: int, height: int) -> Array:
    """Bold letters and discs, whose features come first in a query."""
    paper, ink = _inks(random)
    art = np.full((height, width, 3), paper, np.uint8)
    for _ in range(width * height // 1500):
        place = int(random.integers(-10, width)), int(random.integers(10, height + 10))
        colour = ink if random.random() < 0.6 else random_colour(random)
        if random.random() < 0.2:
            cv2.circle(art, place, int(random.integers(5, 18)), colour, -1, cv2.LINE_AA)
        else:
            letter, scale = chr(random.integers(65, 91)), random.uniform(0.8, 2.0)
            cv2.putText(art, letter, place, cv2.FONT_HERSHEY_DUPLEX, scale, colour, 3, cv2.LINE_AA)
    return art


def _inks(random: Generator) -> tuple[tuple[int, ...], tuple[int, ...]]:
    light, dark = random_colour(random, 180, 256), random_colour(random, 0, 80)
    return (light, dark) if random.random() < 0.7 else (dark, light)


def random_colour(random: Generator, low: int = 0, high: int = 230) -> tuple[int, ...]:
    return tuple(random.integers(low, high, 3).tolist())


def random_word(random: Generator) -> str:
    letters = [*"eeeeeetttaaaooiinnsshrrdllcumwfgypbvk"]
    return "".join(random.choice(letters, random.integers(2, 11)))
