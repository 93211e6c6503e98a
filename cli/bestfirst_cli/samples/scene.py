"""Textured faces in space, and the photos that a pinhole camera takes of them.

The world's x axis points right, y down and z away from a camera that faces the object's front.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from bestfirst_proto.arrays import Array, Floats

PHOTO_SIZE = (640, 480)
FOCAL = 1.0
"""In units of the photo's longer side."""
TOWARDS_LIGHT = np.array([-0.35, -0.55, -0.76])


@dataclass(frozen=True)
class Face:
    texture: Array
    """uint8 (height, width, 3)."""
    corners: Floats
    """(4, 3): where the texture's corners are, clockwise from its top left."""

    @property
    def normal(self) -> Floats:
        outward = np.cross(self.corners[3] - self.corners[0], self.corners[1] - self.corners[0])
        return np.asarray(outward / np.linalg.norm(outward))


@dataclass(frozen=True)
class Camera:
    camera_from_world: Floats
    """(3, 3): the rotation."""
    centre: Floats

    @classmethod
    def orbiting(cls, yaw: float, pitch: float, distance: float, roll: float = 0) -> Self:
        """Looks at the origin from `yaw` degrees to the right and `pitch` degrees above."""
        about_z, about_x, about_y = (
            cv2.Rodrigues(np.radians(turn, dtype=float))[0]
            for turn in ([0, 0, roll], [pitch, 0, 0], [0, yaw, 0])
        )
        rotation = about_z @ about_x @ about_y
        return cls(rotation, -distance * rotation[2])

    def project(self, points: Floats) -> Floats:
        """Where (n, 3) points appear, in pixels from the photo's top left corner."""
        rays = (points - self.centre) @ self.camera_from_world.T
        pixels = FOCAL * max(PHOTO_SIZE) * rays[:, :2] / rays[:, 2:] + np.divide(PHOTO_SIZE, 2)
        return np.asarray(pixels)


def box_corners(width: float, height: float, depth: float) -> list[Floats]:
    """The front, right, back, left and top faces of a box around the origin."""
    front = np.array([[-1, -1, -1], [1, -1, -1], [1, 1, -1], [-1, 1, -1]])
    quarter_turn = np.array([[0, 0, 1], [0, 1, 0], [-1, 0, 0]])
    sides = [front @ np.linalg.matrix_power(quarter_turn, turns) for turns in range(4)]
    top = np.array([[-1, -1, 1], [1, -1, 1], [1, -1, -1], [-1, -1, -1]])
    return [face * np.array([width, height, depth]) / 2 for face in [*sides, top]]


def poster(texture: Array, longer_side: float = 1.0) -> Face:
    """A flat print of `texture` around the origin."""
    height, width = np.multiply(texture.shape[:2], longer_side / max(texture.shape))
    return Face(texture, box_corners(width, height, 0)[0])


def photograph(faces: Sequence[Face], camera: Camera, rng: np.random.Generator) -> Array:
    """An RGB photo of a convex object in front of a blurred room."""
    photo = _backdrop(np.vstack([camera.project(face.corners) for face in faces]), rng)
    exposure = rng.uniform(0.92, 1.05)
    for face in faces:
        if face.normal @ (camera.centre - face.corners[0]) > 0:
            light = exposure * (0.8 + 0.25 * face.normal @ TOWARDS_LIGHT)
            _paste(
                cv2.convertScaleAbs(face.texture, alpha=light), camera.project(face.corners), photo
            )
    return cv2.resize(photo, PHOTO_SIZE, interpolation=cv2.INTER_AREA)


def _backdrop(silhouette: Floats, rng: np.random.Generator) -> Array:
    """Soft colours and the object's shadow, at twice the photo's size against aliasing."""
    shrink = 8
    width, height = PHOTO_SIZE
    tints = rng.uniform(185, 225) + rng.normal(0, 9, (3, 4, 1)) + rng.normal(0, 5, (3, 4, 3))
    room = cv2.resize(tints, (width // shrink, height // shrink), interpolation=cv2.INTER_CUBIC)
    shadow = np.ones(room.shape[:2])
    outline = cv2.convexHull((silhouette / shrink + (1.5, 2)).astype(np.int32))
    cv2.fillConvexPoly(shadow, outline, (0.6,))
    room = cv2.convertScaleAbs(room * cv2.GaussianBlur(shadow, (0, 0), 2)[..., None])
    return cv2.resize(room, (2 * width, 2 * height))


def _paste(texture: Array, corners: Floats, photo: Array) -> None:
    height, width = texture.shape[:2]
    edges = np.array([[0, 0], [width, 0], [width, height], [0, height]])
    # OpenCV puts a pixel's centre, not its corner, at whole coordinates.
    photo_from_texture = cv2.getPerspectiveTransform(
        (edges - 0.5).astype(np.float32), (2 * corners - 0.5).astype(np.float32)
    )
    size = photo.shape[1], photo.shape[0]
    cv2.warpPerspective(texture, photo_from_texture, size, photo, borderMode=cv2.BORDER_TRANSPARENT)
