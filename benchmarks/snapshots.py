"""Rendered photos of flat pictures, with what a hand-held phone does to them."""

import cv2
import numpy as np
from numpy.random import Generator

from bestfirst_common.imaging.patches import corners_of
from bestfirst_common.imaging.stored_photo import encode_jpeg
from bestfirst_proto.arrays import Array, Floats


def photographed(
    flat: Array,
    scene: Array,
    random: Generator,
    *,
    share: float | None = None,
    offset: float = 0.06,
    is_harsh: bool = False,
) -> bytes:
    """A JPEG of `flat` in front of `scene`, as a hand-held phone takes it.

    It fills `share` of the photo, and lies up to `offset` of the photo's sides off its centre.
    """
    size = (640, 480) if (flat.shape[1] > flat.shape[0]) == (random.random() < 0.75) else (480, 640)
    photo = cv2.resize(scene, size, interpolation=cv2.INTER_AREA)
    share = share or random.uniform(0.2, 0.6)
    scale = np.sqrt(share * np.prod(size) / np.prod(flat.shape[:2]))
    flat = cv2.resize(flat, None, fx=1.5 * scale, fy=1.5 * scale, interpolation=cv2.INTER_AREA)
    corners = corners_of(*flat.shape[1::-1])
    degrees = random.normal(0, 7) if random.random() < 0.9 else random.uniform(0, 360)
    outline = (corners + random.normal(0, 0.04 * corners.max(), (4, 2))) / 1.5
    outline = (outline - outline.mean(axis=0)) @ cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2]
    outline += (0.5 + random.uniform(-offset, offset, 2)) * size
    warp = cv2.getPerspectiveTransform(corners.astype(np.float32), outline.astype(np.float32))
    cv2.warpPerspective(flat, warp, size, photo, borderMode=cv2.BORDER_TRANSPARENT)
    if random.random() < 0.2:  # a thumb at one edge
        x, y = np.average(
            outline[:2] if random.random() < 0.5 else outline[2:], 0, random.random(2)
        )
        axes = (random.uniform(0.05, 0.12, 2) * np.sqrt(share) * 640).astype(int).tolist()
        cv2.ellipse(
            photo, (int(x), int(y)), axes, random.uniform(0, 180), 0, 360, (205, 150, 125), -1
        )
    return encode_jpeg(developed(weathered(photo, scene, random) if is_harsh else photo, random))


def developed(photo: Array, random: Generator, blur: float = 1.0) -> Array:
    """With uneven and coloured light, glare, blur and noise."""
    size = photo.shape[1::-1]
    light = cv2.resize(random.uniform(0.6, 1.1, (3, 3)).astype(np.float32), size)[..., None]
    tones = (photo.astype(np.float32) / 255) ** np.float32(random.uniform(0.8, 1.3))
    grey = cv2.cvtColor(tones, cv2.COLOR_RGB2GRAY)[..., None]
    saturation = random.uniform(0.65, 1.1) if random.random() < 0.97 else 0
    tint = random.normal(1, 0.07, 3).astype(np.float32) if saturation else 1
    tones = (grey + saturation * (tones - grey)) * light * tint + random.uniform(0, 0.1)
    if random.random() < 0.3:
        spots = (random.random((7, 7)) < 0.08).astype(np.float32) * random.uniform(0.2, 0.7)
        tones += cv2.resize(spots, size, interpolation=cv2.INTER_CUBIC)[..., None]
    tones = cv2.GaussianBlur(tones, (0, 0), blur * random.uniform(0.5, 1.5))
    noise = random.standard_normal(light.shape, np.float32) * random.uniform(1, 5)
    return np.clip(255 * tones + noise, 0, 255).astype(np.uint8)


def weathered(photo: Array, reflected: Array, random: Generator) -> Array:
    """With some of what real light and cameras add: shadows, reflections, glare and false tones."""
    shape, tones = photo.shape[:2], photo * np.float32(1 / 255)
    if random.random() < 0.3:
        edges = smooth_noise(shape, 4, random) + 0.3 * smooth_noise(shape, 12, random)
        shadow = np.clip((edges - random.uniform(0, 1)) * random.uniform(1, 12), 0, 1)
        tones *= 1 - shadow[..., None] * np.float32(
            random.uniform(0.2, 0.6) * random.normal(1, 0.08, 3)
        )
    if random.random() < 0.35:  # a room in glass or a wrapper
        room = cv2.resize(cv2.resize(reflected, (24, 24)), shape[::-1]) * np.float32(1 / 255)
        tones += (1 - tones) * room**2 * np.float32(random.uniform(0.1, 0.55))
    for _ in range(random.choice([0, 0, 1, 1, 2])):  # a lamp, or its streak on a bottle
        is_streak = random.random() < 0.5
        radii = random.uniform(*([(0.01, 0.2), (0.05, 0.8)] if is_streak else [0.04, 0.18]), 2)
        across, down = (
            np.exp(-(((np.linspace(0, 1, side) - random.uniform(0.15, 0.85)) / radius) ** 2))
            for side, radius in zip(shape[::-1], radii, strict=True)
        )
        glare = np.minimum(np.outer(down, across) * random.uniform(0.3, 1.6), 1).astype(np.float32)
        tones += (np.float32(random.normal(1, 0.05, 3)) - tones) * glare[..., None]
    tones = cv2.transform(tones, np.eye(3) + random.normal(0, 0.05, (3, 3)))
    gain = np.exp(random.normal(0, 0.25))
    return cv2.convertScaleAbs(np.maximum(tones - random.uniform(0, 0.1), 0), alpha=255 * gain)


def on_a_bottle(flat: Array, random: Generator) -> Array:
    """The part of a label that faces the camera, once it is wrapped around a cylinder."""
    height, width = flat.shape[:2]
    half_angle, tilt = random.uniform(0.7, 1.5), random.normal(0, 0.15)
    radius, seen = width / 2 / half_angle, min(half_angle, 1.25)
    across = np.arange(-radius * np.sin(seen), radius * np.sin(seen))
    angles = np.arcsin(across / radius)
    x = np.broadcast_to(width / 2 + radius * angles, (height, len(across)))
    rows = np.arange(height)[:, None]
    y = rows + (tilt + 0.2 * (rows / height - 0.5)) * radius * (1 - np.cos(angles))
    wrapped = cv2.remap(flat, np.float32(x), np.float32(y), cv2.INTER_LINEAR)
    return (wrapped * (0.5 + 0.5 * np.cos(angles))[:, None]).astype(np.uint8)


def smooth_noise(shape: tuple[int, ...], cells: int, random: Generator) -> Floats:
    coarse = random.standard_normal((cells, cells), np.float32)
    return np.asarray(cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC), np.float32)
