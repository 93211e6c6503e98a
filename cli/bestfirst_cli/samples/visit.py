"""A short video in which the camera passes two of the sample's objects, and then a stranger."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from bestfirst_cli.samples.dataset import DISTANCE, make_thing
from bestfirst_cli.samples.scene import PHOTO_SIZE, Camera, photograph
from bestfirst_cli.video import open_writer
from bestfirst_proto.arrays import Array

FPS = 15
SECONDS_EACH = 2
SWING = (-22, -8)  # degrees of yaw, from the first frame of an object to its last
PITCH = 18


def write_visit(file: Path, *, objects: int = 12, seed: int = 0) -> None:
    """`objects` and `seed` are those of the sample."""
    writer = open_writer(file, FPS, PHOTO_SIZE)
    if not writer.isOpened():
        raise OSError(0, "OpenCV cannot write a video there")
    for number in (*range(min(objects, 2)), objects):
        for frame in _passing(number, seed):
            writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
    writer.release()


def _passing(number: int, seed: int) -> Iterator[Array]:
    faces = make_thing(number, seed).faces
    for yaw in np.linspace(*SWING, FPS * SECONDS_EACH):
        same_room = np.random.default_rng([seed, number])
        yield photograph(faces, Camera.orbiting(yaw, PITCH, DISTANCE), same_room)
