"""What a second photo of the same scene might look like: another viewpoint, light and camera."""

import cv2
import numpy as np
from numpy.random import Generator

from benchmarks.snapshots import smooth_noise
from bestfirst_proto.arrays import Array, Floats


def disturb(colours: Array, strength: float, rng: Generator) -> tuple[Array, Floats]:
    """A grey photo made from `colours`, and for each of its pixels the (x, y) that it shows."""
    shape = colours.shape[:2]
    sources = _viewpoint(shape, strength, rng)
    # Light of another colour changes which of two surfaces is the brighter.
    mix = rng.dirichlet([2, 3, 2]).astype(np.float32) / 255
    grey: Array = cv2.remap(
        colours.astype(np.float32) @ mix,
        sources,
        None,
        cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REFLECT,
    )
    return _camera(_light(grey, strength, rng), strength, rng), sources


def _rotation(angle: float) -> Floats:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def _viewpoint(shape: tuple[int, ...], strength: float, rng: Generator) -> Floats:
    axis = _rotation(rng.uniform(0, np.pi))
    tilt = np.exp(rng.uniform(0, 0.35) * strength)
    scale = np.exp(rng.uniform(-0.4, 0.3) * strength)
    homography = np.eye(3)
    homography[:2, :2] = _rotation(rng.normal(0, 0.2)) @ axis @ np.diag([tilt, 1 / tilt]) @ axis.T
    homography[:2, :2] *= scale
    homography[2, :2] = rng.normal(0, 0.25 * strength, 2) / max(shape)
    centre = np.array(shape[::-1], np.float32) / 2
    grid = np.indices(shape, np.float32)[::-1].transpose(1, 2, 0) - centre
    sources = cv2.perspectiveTransform(np.ascontiguousarray(grid), homography) + centre
    # Parallax: depth, with steps in it, moves every point along one direction.
    depth = np.tanh(4 * smooth_noise(shape, 7, rng)) + 0.5 * smooth_noise(shape, 24, rng)
    sources += depth[..., None] * rng.normal(0, 2 * strength, 2).astype(np.float32)
    return np.asarray(sources, np.float32)


def _light(grey: Floats, strength: float, rng: Generator) -> Floats:
    shape = grey.shape
    # Sun from one side lights what stands out, for which the photo's own shading has to stand in.
    blurred = cv2.GaussianBlur(grey, (0, 0), rng.uniform(1, 3))
    shifted = np.roll(blurred, rng.integers(-4, 5, 2), axis=(0, 1))
    grey = np.clip(grey + (shifted - blurred) * rng.uniform(0, 0.7) * strength, 1e-3, 1)
    grey = grey ** float(np.exp(rng.normal(0, 0.4 * strength)))
    edges = smooth_noise(shape, 5, rng) + 0.3 * smooth_noise(shape, 30, rng) - rng.uniform(0, 2)
    shadow = np.clip(edges * rng.uniform(2, 30), 0, 1) * rng.uniform(0, 0.7) * strength
    gain = np.exp(0.15 * strength * smooth_noise(shape, 5, rng) + rng.normal(0, 0.2 * strength))
    glare = np.maximum(smooth_noise(shape, 4, rng), 0) * rng.uniform(0, 0.15) * strength
    lit: Floats = grey * (1 - shadow) * gain + glare
    return lit


def _camera(light: Floats, strength: float, rng: Generator) -> Array:
    across, down = 0.3 + rng.exponential(0.7 * strength, 2)
    blurred = cv2.GaussianBlur(light, (0, 0), sigmaX=across, sigmaY=down)
    noise = rng.standard_normal(light.shape, np.float32) * rng.uniform(0, 0.03) * strength
    return np.clip((blurred + noise) * 255, 0, 255).astype(np.uint8)
