"""Different pictures that share a logo, a banner, a watermark or a frame."""

import cv2
import numpy as np
from numpy.random import Generator

from bestfirst_proto.arrays import Array

MARKS = ("logo", "banner", "watermark", "frame")
_WIDTH, _HEIGHT = 480, 640


def branded(picture: Array, mark: str, seed: int) -> Array:
    """A grey `picture` as a cover with a mark. The same seed gives the same mark."""
    random = np.random.default_rng(seed)
    cover = cv2.resize(picture, (_WIDTH, _HEIGHT), interpolation=cv2.INTER_AREA)
    if mark == "frame":
        border = int(random.integers(40, 75))
        framed = _artwork(_WIDTH, _HEIGHT, random)
        inner = _WIDTH - 2 * border, _HEIGHT - 2 * border
        framed[border:-border, border:-border] = cv2.resize(cover, inner)
        return framed
    side = int(random.integers(120, 220))
    width, height = {"logo": (side, side), "banner": (_WIDTH, side * 3 // 4)}.get(mark, (400, 130))
    left, top = random.integers([_WIDTH - width + 1, _HEIGHT - height + 1])
    patch = cover[top : top + height, left : left + width]
    opacity = 0.5 if mark == "watermark" else 1.0
    patch[:] = cv2.addWeighted(_artwork(width, height, random), opacity, patch, 1 - opacity, 0)
    return cover


def photographed(cover: Array, seed: int) -> Array:
    """`cover` on a plain wall, a little askew, soft and noisy."""
    random = np.random.default_rng(seed)
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32) * [_WIDTH, _HEIGHT]
    middle = corners.mean(axis=0)
    seen = middle + (corners - middle) * random.uniform(0.7, 1.05) + random.normal(0, 22, (4, 2))
    warp = cv2.getPerspectiveTransform(corners.astype(np.float32), seen.astype(np.float32))
    photo = cv2.warpPerspective(cover, warp, (_WIDTH, _HEIGHT), borderValue=(150,))
    soft = cv2.GaussianBlur(photo, (0, 0), random.uniform(0.7, 2.0)) * random.uniform(0.6, 1.0)
    return np.clip(soft + random.normal(10, 4, soft.shape), 0, 255).astype(np.uint8)


def _artwork(width: int, height: int, random: Generator) -> Array:
    """Bold letters and discs, whose features come first in a query."""
    art = np.full((height, width), random.integers(256), np.uint8)
    for _ in range(width * height // 1500):
        place = int(random.integers(-10, width)), int(random.integers(10, height + 10))
        ink = (int(random.choice([0, 60, 200, 255])),)
        if random.random() < 0.2:
            cv2.circle(art, place, int(random.integers(5, 18)), ink, -1, cv2.LINE_AA)
        else:
            letter, scale = chr(random.integers(65, 91)), random.uniform(0.8, 2.0)
            cv2.putText(art, letter, place, cv2.FONT_HERSHEY_DUPLEX, scale, ink, 3, cv2.LINE_AA)
    return art
