"""A video from a hand-held camera that rests on one photo after another."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from bestfirst_common.imaging.photo import read_photo
from bestfirst_proto.arrays import Array

FPS, WIDTH, HEIGHT = 30, 640, 480
REST_FRAMES, PAN_FRAMES = 36, 12
SHOT_FRAMES = REST_FRAMES + PAN_FRAMES
SHAKE_PIXELS, SHAKE_DEGREES = 8.0, 1.5  # standard deviations
STEADINESS = 0.9  # how much of one frame's shake carries into the next
SHUTTER = 0.5  # the part of a frame's motion that smears it
FOCUSING_FRAMES = 9  # every third photo starts out of focus
NOISE_LEVELS = 3.0
_WALL = 150


def write_video(photos: Sequence[Path], file: Path) -> None:
    writer = cv2.VideoWriter(str(file), cv2.VideoWriter.fourcc(*"mp4v"), FPS, (WIDTH, HEIGHT))
    for frame in frames(photos):
        writer.write(frame)
    writer.release()


def photos_in_view(frame: int) -> list[int]:
    """Their numbers, with the one that fills more of the frame first."""
    number, step = divmod(frame, SHOT_FRAMES)
    if step < REST_FRAMES:
        return [number]
    return [number, number + 1][:: 1 if _panned(step) < 0.5 else -1]


def frames(photos: Sequence[Path]) -> Iterator[Array]:
    """BGR, as OpenCV writes them."""
    random = np.random.default_rng(0)
    noise = random.normal(0, NOISE_LEVELS, (7, HEIGHT, WIDTH, 3)).round().astype(np.int8)
    shake, before = np.zeros(3), np.zeros(2)
    for number, photo in enumerate(photos):
        wall = np.hstack([_hung(photo), _hung(photos[min(number + 1, len(photos) - 1)])])
        for step in range(SHOT_FRAMES if number + 1 < len(photos) else REST_FRAMES):
            shake = STEADINESS * shake + np.sqrt(1 - STEADINESS**2) * random.normal(size=3)
            place = SHAKE_PIXELS * shake[:2] + (WIDTH * (number + _panned(step)), 0)
            frame = _seen(wall, place - (WIDTH * number, 0), SHAKE_DEGREES * shake[2])
            frame = _smeared(frame, SHUTTER * (place - before))
            if number % 3 == 2 and step < FOCUSING_FRAMES:
                frame = cv2.GaussianBlur(frame, (0, 0), 4 * (1 - step / FOCUSING_FRAMES))
            before = place
            yield cv2.add(frame, noise[step % len(noise)], dtype=cv2.CV_8U)


def _panned(step: int) -> float:
    progress = max(0, step + 1 - REST_FRAMES) / (PAN_FRAMES + 1)
    return float(1 - np.cos(np.pi * progress)) / 2


def _hung(photo: Path) -> Array:
    def longest(size: tuple[int, int]) -> int:
        return int(max(size) * min(WIDTH / size[0], HEIGHT / size[1]))

    pixels = read_photo(photo, longest=longest, colour=True).pixels[:HEIGHT, :WIDTH, ::-1]
    tile = np.full((HEIGHT, WIDTH, 3), _WALL, np.uint8)
    top, left = (HEIGHT - pixels.shape[0]) // 2, (WIDTH - pixels.shape[1]) // 2
    tile[top : top + pixels.shape[0], left : left + pixels.shape[1]] = pixels
    return tile


def _seen(wall: Array, corner: Array, degrees: float) -> Array:
    middle = (corner[0] + WIDTH / 2, corner[1] + HEIGHT / 2)
    frame_from_wall = cv2.getRotationMatrix2D(middle, degrees, 1)
    frame_from_wall[:, 2] -= corner
    return cv2.warpAffine(wall, frame_from_wall, (WIDTH, HEIGHT), borderValue=(_WALL,) * 3)


def _smeared(frame: Array, motion: Array) -> Array:
    return cv2.blur(frame, [1 + int(abs(pixels)) for pixels in motion])
