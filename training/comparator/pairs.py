"""Rendered pairs of a stored view and a patch of a photo, with the places where they truly differ.

The photographed object is the view's own, or a look-alike made from it. Either way it then suffers
what real photos suffer, so that the network learns to tell the two kinds of change apart.
"""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from numpy.random import Generator

from benchmarks.drawn_sets import random_colour, random_word
from benchmarks.snapshots import developed, smooth_noise, weathered
from bestfirst_common.geometry.pixels import Patch, Picture, align, comparator_inputs
from bestfirst_common.imaging.patches import as_ycbcr, cut_patch
from bestfirst_common.imaging.photo import Photo
from bestfirst_proto.arrays import Array, Floats, Mask
from bestfirst_proto.patches import CELL, PatchRequest, unpack_patch

PATCH = 28
INNER, MARGIN = 2 * PATCH, 8
SIDE = INNER + 2 * MARGIN
"""Pictures are drawn at this size. The patch shows their INNER part."""
VISIBLE = 14
"""The mean change of a cell, in levels, at which it counts as different."""

Crops = Callable[[], Array]
"""Gives a random RGB picture of SIDE."""

_GRID = np.ascontiguousarray(np.indices((SIDE, SIDE), np.float32)[::-1].transpose(1, 2, 0))
_CORNERS = tuple(
    (MARGIN + INNER * x, MARGIN + INNER * y) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))
)
_REQUEST = PatchRequest(0, _CORNERS, PATCH, PATCH)


def make_pair(images: Sequence[Array], random: Generator) -> tuple[Floats, Floats, Floats]:
    """The comparator's two inputs, and for each cell how surely it differs, from 0 to 1."""

    def crop() -> Array:
        return _crop(images[random.integers(len(images))], random)

    own = crop()
    if random.random() < 0.3:
        own = _lettered(own, random, random)
    shown = own
    if random.random() < 0.55:
        own, shown = _LOOK_ALIKES[random.integers(len(_LOOK_ALIKES))](own, crop, random)
    change = np.abs(as_ycbcr(shown).astype(np.float32) - as_ycbcr(own)) @ np.float32([0.6, 1, 1])

    on_object, places = _silhouette(random), _surface(random)
    is_shown = (_silhouette(random, on_object) > 0) & _facing(random)
    scene = np.where(is_shown[..., None], shown, _surroundings(shown, crop, random))
    photo = cv2.remap(scene, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    change = cv2.remap(change * is_shown, places, None, cv2.INTER_LINEAR)
    if random.random() < 0.2:
        hand, skin = _hand(random)
        photo, change = _mixed(photo, skin, hand[..., None]), change * (1 - hand)
    if random.random() < 0.2:
        photo = _sunlit(photo, random)
    if random.random() < 0.1:
        photo = _mixed(photo, *_glare(random))
    if random.random() < 0.6:
        photo = weathered(photo, crop(), random)
    if random.random() < 0.5:
        photo = _lamplit(photo, random)
    photo = developed(photo, random, blur=random.uniform(0.4, 1.2))
    luma, *chroma = unpack_patch(cut_patch(Photo(photo, (SIDE, SIDE)), _REQUEST), _REQUEST)
    within = np.ones((PATCH, PATCH), np.float32)
    if random.random() < 0.1:
        within[: random.integers(PATCH // 2)] = 0
    patch = Patch(luma, np.dstack(chroma) - 128, within)

    backdrop = np.uint8(random_colour(random) if random.random() < 0.3 else (255, 255, 255))
    stored = np.where(on_object[..., None] > 0, own, backdrop)
    if random.random() < 0.35:  # a small catalog photo, or one that is itself a snapshot
        stored = cv2.GaussianBlur(stored, (0, 0), random.uniform(0.4, 1.6))
    if random.random() < 0.15:
        stored = (_sunlit if random.random() < 0.5 else _lamplit)(stored, random)
    picture = Picture(cv2.merge([as_ycbcr(stored), on_object]), (0j, 1 + 1j))
    view_from_patch = np.array([[2, 0, MARGIN], [0, 2, MARGIN], [0, 0, SIDE]]) / SIDE
    error = np.append(random.normal(0, random.uniform(0, 0.06), 8), 0).reshape(3, 3)
    error = np.diag([PATCH, PATCH, 1]) @ (np.eye(3) + error) @ np.diag([1 / PATCH, 1 / PATCH, 1])
    view = align(picture, view_from_patch @ error, patch)

    change = _shrunk(change[MARGIN:-MARGIN, MARGIN:-MARGIN], PATCH) * within
    differences = np.clip(_shrunk(change, PATCH // CELL) / VISIBLE - 0.3, 0, 1)
    return *comparator_inputs(patch, view), differences


def _crop(image: Array, random: Generator) -> Array:
    """Most of the image, as for a whole object; or a part, as for a close-up."""
    share = random.uniform(0.75, 1) if random.random() < 0.5 else random.uniform(0.25, 0.6)
    sides = np.maximum(np.multiply(image.shape[:2], share * random.uniform(0.8, 1, 2)), 1)
    (top, left), (height, width) = random.integers(image.shape[:2] - sides + 1), sides.astype(int)
    part = _shrunk(image[top : top + height, left : left + width], SIDE)
    return np.ascontiguousarray(part[..., random.permutation(3)]) if random.random() < 0.4 else part


def _shrunk(image: Array, side: int) -> Array:
    return cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)


def _region(random: Generator, least: float, most: float) -> Floats:
    """(SIDE, SIDE, 1): 1 in a box or an ellipse with between those shares of the patch's area."""
    area = np.exp(random.uniform(np.log(least), np.log(most)))
    aspect = np.exp(random.normal(0, 0.6))
    halves = INNER / 2 * np.sqrt(area * np.array([aspect, 1 / aspect]))
    room = np.maximum(INNER / 2 - 0.6 * halves, 0)
    offsets = np.abs(_GRID - SIDE / 2 - random.uniform(-room, room)) / halves
    x, y = offsets[..., 0], offsets[..., 1]
    distances = np.maximum(x, y) if random.random() < 0.6 else np.sqrt(x * x + y * y)
    return (distances < 1).astype(np.float32)[..., None]


def _mixed(picture: Array, other: Array, share: Floats) -> Array:
    return np.clip(picture + share * (other.astype(np.float32) - picture), 0, 255).astype(np.uint8)


def _in_colours_of(picture: Array, other: Array, random: Generator) -> Array:
    """`other`, mostly with the coarse colours of `picture`, which makes it harder to tell."""
    if random.random() < 0.4:
        return other
    coarse, other_coarse = (
        cv2.GaussianBlur(one, (0, 0), sigma).astype(np.float32)
        for sigma in [random.uniform(2, 7)]
        for one in (picture, other)
    )
    return np.asarray(coarse + (other - other_coarse) * np.float32(random.uniform(0.5, 1.1)))


def _other_part(own: Array, crop: Crops, random: Generator) -> tuple[Array, Array]:
    other = _mixed(own, _in_colours_of(own, crop(), random), _region(random, 0.03, 0.7))
    return (own, other) if random.random() < 0.5 else (other, own)


def _other_whole(own: Array, crop: Crops, random: Generator) -> tuple[Array, Array]:
    """Only a mark is shared."""
    other = _in_colours_of(own, crop(), random)
    return own, _mixed(own, other, 1 - _region(random, 0.02, 0.5))


def _other_colours(own: Array, _: Crops, random: Generator) -> tuple[Array, Array]:
    """All over, in a panel, or wherever one colour is."""
    region = _region(random, 0.06, 1.5)
    if random.random() < 0.5:
        colour = own[tuple(random.integers(MARGIN, SIDE - MARGIN, 2))].astype(np.float32)
        is_near = np.abs(own - colour) @ np.ones(3, np.float32) < random.uniform(50, 130)
        region = is_near[..., None] * (region if random.random() < 0.5 else np.float32(1))
        return own, _mixed(own, own - colour + np.float32(random_colour(random)), region)
    hsv = cv2.cvtColor(own, cv2.COLOR_RGB2HSV_FULL)
    hsv[..., 0] += np.uint8(random.integers(25, 232))
    return own, _mixed(own, cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB_FULL), region)


def _other_words(own: Array, _: Crops, random: Generator) -> tuple[Array, Array]:
    seed = random.integers(1 << 30)
    first, second = (_lettered(own, np.random.default_rng(seed), random) for _ in range(2))
    return first, second


def _lettered(picture: Array, layout: Generator, words: Generator) -> Array:
    """With a number, a word or lines of text. `layout` decides all but what they say."""
    large = cv2.resize(picture, None, fx=3, fy=3)
    height = int(np.exp(layout.uniform(np.log(9), np.log(80))))
    letters = 1 if layout.random() < 0.3 else int(layout.integers(3, 25))
    lines = 1 if layout.random() < 0.6 else int(layout.integers(2, 14))
    size = np.array([0.7 * letters, 1.4 * lines]) * height
    room = np.maximum(3 * INNER - size, 20) / 2
    left, top = (1.5 * SIDE - size / 2 + layout.uniform(-room, room)).astype(int).tolist()
    is_light = layout.random() < 0.6
    paper, ink = random_colour(layout, 170, 256), random_colour(layout, 0, 110)
    paper, ink = (paper, ink) if is_light else (ink, paper)
    if layout.random() < 0.75:
        end = np.add(size, (left + 6, top + 4)).astype(int).tolist()
        cv2.rectangle(large, (left - 6, top - 2), end, paper, -1)
    font, thickness = int(layout.choice([0, 2, 3, 4])), max(round(height / layout.uniform(4, 9)), 1)
    for line in range(lines):
        text = " ".join(random_word(words) for _ in range(6))[:letters]
        text = text.upper() if layout.random() < 0.5 else text
        place = left, int(top + (1.1 + 1.4 * line) * height)
        cv2.putText(large, text, place, font, height / 24, ink, thickness)
    return _shrunk(large, SIDE)


_LOOK_ALIKES = (_other_part, _other_part, _other_whole, _other_colours, _other_words, _other_words)


def _silhouette(random: Generator, stored: Array | None = None) -> Array:
    """uint8: 255 on the object. In a photo, its edges lie a little off those that are `stored`."""
    if stored is not None:
        reach = np.exp(random.uniform(0, np.log(13), 2)).astype(int).tolist()
        return cv2.erode(stored, np.ones(reach, np.uint8))
    mask = np.zeros((SIDE, SIDE), np.uint8)
    kind = random.random()
    if kind < 0.15:
        mask[:] = 255 * (np.hypot(*(_GRID - SIDE / 2).T) < INNER * random.uniform(0.5, 0.62))
    else:
        top, bottom, left, right = np.where(random.random(4) < (kind < 0.6) + 0.15, MARGIN, 1)
        mask[top:-bottom, left:-right] = 255
    return mask


def _surface(random: Generator) -> Floats:
    """For each pixel of the photo, the place that it shows on a flat, round or solid object."""
    places, kind = _GRID.copy(), random.random()
    if kind < 0.3:
        across = (places[..., 0] - SIDE * random.uniform(0.3, 0.7)) / SIDE
        places[..., 0] += SIDE * random.uniform(-0.3, 1.6) * across * (across**2 - 0.08)
        places[..., 1] += SIDE * random.normal(0, 0.2) * (across**2 - 0.05)
    elif kind < 0.6:
        depth = np.tanh(2 * smooth_noise((SIDE, SIDE), int(random.integers(3, 7)), random))
        places += depth[..., None] * random.normal(0, random.uniform(1, 3), 2).astype(np.float32)
    return places


def _facing(random: Generator) -> Mask:
    """What a photo shows of a view that has a box's other faces, or a label that wraps around."""
    is_facing = np.ones((SIDE, SIDE), np.bool_)
    if random.random() < 0.4:
        first = random.integers(4)
        for side in {first, random.choice([first, first, first + 2, first + 1]) % 4}:
            angle = side * np.pi / 2 + random.normal(0, 0.15)
            outwards = (_GRID - SIDE / 2) @ np.float32([np.cos(angle), np.sin(angle)])
            is_facing &= outwards < INNER * random.uniform(0.2, 0.48)
    return is_facing


def _surroundings(shown: Array, crop: Crops, random: Generator) -> Array:
    """Clutter, a plain backdrop, or the object's other face, which has moved."""
    kind = random.random()
    if kind < 0.5:
        return crop()
    if kind < 0.75:
        return np.full_like(shown, random.choice([255, random.integers(256)]))
    moved = np.eye(2, 3) + random.normal(0, 1, (2, 3)) * (0.12, 0.12, 5)
    face = cv2.warpAffine(shown, moved, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT)
    return cv2.convertScaleAbs(face, alpha=random.uniform(0.5, 1.1))


def _hand(random: Generator) -> tuple[Floats, Array]:
    """Where it lies, and its colours: a palm at one edge, and fingers that reach in."""
    mask = np.zeros((SIDE, SIDE), np.uint8)
    inwards = np.exp(1j * random.uniform(0, 2 * np.pi))
    palm = SIDE / 2 * (1 + 1j) - inwards * INNER * random.uniform(0.5, 0.8)
    cv2.circle(mask, (int(palm.real), int(palm.imag)), int(random.integers(6, 22)), (255,), -1)
    for _ in range(random.integers(1, 4)):
        tip = palm + inwards * np.exp(1j * random.normal(0, 0.6)) * random.uniform(12, 42)
        ends = [(int(one.real), int(one.imag)) for one in (palm, tip)]
        cv2.line(mask, *ends, (255,), int(random.integers(7, 15)))
    hand = mask * np.float32(1 / 255)
    shading = 0.45 + 0.55 * cv2.GaussianBlur(hand, (0, 0), 3)
    shading += 0.07 * smooth_noise(mask.shape, 10, random)
    skin = np.array([215, 160, 130]) * random.uniform(0.35, 1.15) + random.normal(0, 7, 3)
    return hand, shading[..., None] * np.float32(skin)


def _sunlit(photo: Array, random: Generator) -> Array:
    """Warm light, and cold shadows that follow the picture's own shapes as a façade's do."""
    grey = cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY).astype(np.float32)
    relief = cv2.GaussianBlur(np.roll(grey, random.integers(-4, 5, 2), (0, 1)), (0, 0), 1.5)
    relief = (relief - relief.mean()) / (relief.std() + 5) * random.normal(0, 0.8)
    shade = relief + smooth_noise(grey.shape, int(random.integers(2, 6)), random)
    shadow = np.clip(3 * (shade - random.uniform(-0.3, 1)), 0, 1)[..., None]
    sun = _light(random.uniform(0, 0.25)) * np.float32(random.uniform(1, 1.4))
    sky = _light(random.uniform(-0.15, 0.05)) * np.float32(random.uniform(0.3, 0.7))
    return cv2.convertScaleAbs(photo * (sun + shadow * (sky - sun)))


def _lamplit(photo: Array, random: Generator) -> Array:
    """With a light that the camera did not balance, and often too little of it."""
    light = _light(random.normal(0.07, 0.15)) * np.float32(random.uniform(0.45, 1.2))
    return cv2.convertScaleAbs(photo * light)


def _light(warmth: float) -> Floats:
    return np.exp(np.float32([0.8, 0, -1.3]) * np.float32(warmth))


def _glare(random: Generator) -> tuple[Array, Floats]:
    """A window in a crumpled wrapper: its colour, and how much of each pixel it hides."""
    folds = smooth_noise((SIDE, SIDE), int(random.integers(6, 20)), random)
    where = smooth_noise((SIDE, SIDE), 4, random) + 0.4 * folds - random.uniform(0, 0.8)
    share = np.clip(where * random.uniform(0.4, 1.5) + random.uniform(0, 0.4), 0, 1)
    return 245 * _light(random.normal(-0.06, 0.06)), share[..., None]
