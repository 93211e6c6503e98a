"""Pairs of photos whose geometry we set ourselves: of a poster, and from a camera that turns."""

import io
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from bestfirst_cli.samples.scene import FOCAL, PHOTO_SIZE, Camera, photograph, poster
from bestfirst_common.imaging.photo import Photo, read_photo
from bestfirst_proto.arrays import Array

SENSOR_NOISE = 3
BARREL_DISTORTION = -0.05


def poster_photos(
    picture: Path, seed: int, *, step: tuple[float, float] = (5, 25), wall: Path | None = None
) -> list[Photo]:
    """Two photos of a print of `picture`, `step` degrees apart, perhaps well before a `wall`."""
    rng = np.random.default_rng(seed)
    faces = [poster(texture_of(picture), 1.3)]
    if wall:
        behind = poster(texture_of(wall), 3.5)
        faces.insert(0, replace(behind, corners=behind.corners + np.array([0, 0, 1])))
    start = rng.uniform(-15, 15)
    cameras = [
        Camera.orbiting(yaw, pitch + rng.uniform(-1, 1), rng.uniform(1.7, 1.9), rng.uniform(-4, 4))
        for pitch in [rng.uniform(-10, 10)]
        for yaw in (start, start - np.sign(start) * rng.uniform(*step))
    ]
    return [developed(photograph(faces, camera, rng), FOCAL, seed, rng) for camera in cameras]


def turned_photos(scene: Path, seed: int) -> list[Photo]:
    """Two photos of `scene` from one spot, 3 to 12 degrees apart, through a barrelled lens."""
    rng = np.random.default_rng(seed)
    pixels = np.asarray(Image.open(scene))
    height, width = pixels.shape[:2]
    focal, turn = 1.25, np.radians(rng.uniform(3, 12)) / 2
    rays = (np.indices(PHOTO_SIZE).T - np.divide(PHOTO_SIZE, 2)) / (focal * max(PHOTO_SIZE))
    rays /= 1 + BARREL_DISTORTION * (rays**2).sum(axis=2, keepdims=True)
    source = np.array([[width, 0, width / 2], [0, width, height / 2], [0, 0, 1]])
    photos = []
    for yaw in (-turn, turn):
        rotation = cv2.Rodrigues(np.array([0, yaw, 0]) + rng.normal(0, 0.015, 3))[0]
        where = cv2.perspectiveTransform(rays, source @ rotation).astype(np.float32)
        seen = cv2.remap(pixels, where[..., 0], where[..., 1], cv2.INTER_LINEAR)
        photos.append(developed(seen, focal, seed, rng))
    return photos


def texture_of(path: Path) -> Array:
    image = Image.open(path).convert("RGB")
    image.thumbnail((900, 900))
    return np.asarray(image)


def developed(pixels: Array, focal: float, seed: int, rng: np.random.Generator) -> Photo:
    """With noise and JPEG's losses. Every second pair does not state its focal length."""
    noisy = np.clip(pixels + rng.normal(0, SENSOR_NOISE, (*pixels.shape[:2], 1)), 0, 255)
    file = io.BytesIO()
    Image.fromarray(noisy.astype(np.uint8)).save(file, "JPEG", quality=80)
    return replace(read_photo(file.getvalue(), colour=True), focal=focal if seed % 2 else None)
