"""SIFT's orientations and descriptors (Lowe 2004, sections 5 and 6), laid out as OpenCV's.

Every point is sampled on one fixed grid, so that all of them are described together.
"""

import math

import cv2
import numpy as np

from bestfirst_common.features.scale_space import Extrema, ScaleSpace
from bestfirst_proto.arrays import Floats, Ints

ANGLE_SAMPLES, ANGLE_SPACING = 11, 0.75
"""The side of the grid for an orientation, and its step in σ."""
ANGLE_BINS = 36
PEAK_SHARE = 0.8
SAMPLES, SPACING = 16, 0.9
"""The same for a descriptor. More samples follow OpenCV more closely, and take longer."""
CELL_SIGMAS = 3
CLIP = 0.2
AT_ONCE = 128
"""So many descriptors' gradients stay in the processor's cache."""


def orientations(space: ScaleSpace, at: Extrema) -> tuple[Ints, Floats]:
    """Each main direction of the gradients around a point: the point's row, and the angle."""
    count = len(at.sigmas)
    patches = space.patches(at, np.zeros(count, np.float32), ANGLE_SAMPLES, ANGLE_SPACING)
    lengths, angles = cv2.cartToPolar(*_gradients(patches))
    bins = (angles * np.float32(ANGLE_BINS / (2 * math.pi)) + np.float32(0.5)).astype(np.intp)
    bins += (ANGLE_BINS + 1) * np.arange(count)[:, None]
    votes = np.bincount(bins.ravel(), (lengths * _ANGLE_WEIGHTS).ravel(), count * (ANGLE_BINS + 1))
    smooth = np.vecmat(votes.reshape(count, -1), _SMOOTHING)
    before, own, after = smooth[:, :-2], smooth[:, 1:-1], smooth[:, 2:]
    is_peak = (own > np.maximum(before, after)) & (own >= PEAK_SHARE * own.max(1, keepdims=True))
    rows, peaks = np.nonzero(is_peak)
    before, own, after = (smooth[rows, peaks + step] for step in range(3))
    turns = (peaks + 0.5 * (before - after) / (before - 2 * own + after)) / ANGLE_BINS % 1
    return rows, (2 * math.pi * turns).astype(np.float32)


def describe(space: ScaleSpace, at: Extrema, angles: Floats) -> Ints:
    """uint8 (n, 128): 4 × 4 cells of 8 directions, clipped so that no one gradient dominates."""
    patches = space.patches(at, angles, SAMPLES, SPACING)
    parts = np.split(patches, range(AT_ONCE, len(patches), AT_ONCE))
    values = np.vstack([_histograms(*_gradients(part)) for part in parts])
    values = np.minimum(values, CLIP * np.linalg.norm(values, axis=1, keepdims=True))
    values *= 512 / (np.linalg.norm(values, axis=1, keepdims=True) + np.float32(1e-9))
    return np.asarray(cv2.convertScaleAbs(values))


def _gradients(patches: Floats) -> tuple[Floats, Floats]:
    """(n, side²) along x and y, between each four samples. The last row and column mean nothing."""
    side = patches.shape[1]
    flat = np.append(patches, np.zeros(side + 1, np.float32))
    falling, rising = flat[side + 1 :] - flat[: -side - 1], flat[1:-side] - flat[side:-1]
    return (falling + rising).reshape(-1, side**2), (falling - rising).reshape(-1, side**2)


def _histograms(dx: Floats, dy: Floats) -> Floats:
    """A gradient is split into the two directions beside it, which needs no arctangent."""
    parts = np.empty((8, *dx.shape), np.float32)
    across, down = np.abs(dx), np.abs(dy)
    # OpenCV's directions run anticlockwise.
    for direction, (towards, sideways) in {0: (dx, down), 6: (dy, across)}.items():
        np.subtract(towards, sideways, out=parts[direction])
        np.subtract(-towards, sideways, out=parts[(direction + 4) % 8])
    right, up = dx * np.float32(2**0.5), dy * np.float32(-(2**0.5))
    for direction, (x, y) in {1: (right, up), 3: (-right, up)}.items():
        np.minimum(x, y, out=parts[direction])
        np.negative(np.maximum(x, y), out=parts[direction + 4])
    rows = parts.reshape(-1, dx.shape[1])
    cv2.threshold(rows, 0, 0, cv2.THRESH_TOZERO, rows)
    # Products of 8 rows are small enough to wake none of OpenBLAS's threads.
    cells = rows.reshape(len(dx), 8, -1) @ _CELL_WEIGHTS
    return np.asarray(cells.reshape(8, -1).T.reshape(-1, 128))


def _bell(side: int, spacing: float, sigma: float) -> tuple[Floats, Floats]:
    """Along one axis: where the gradients lie, in σ, and their Gaussian weights."""
    places = (np.arange(side) - side / 2 + 1) * spacing
    return places, np.exp(-0.5 * (places / sigma) ** 2) * (np.arange(side) < side - 1)


def _cell_weights() -> Floats:
    places, bell = _bell(SAMPLES, SPACING, 2 * CELL_SIGMAS)
    shares = np.maximum(1 - np.abs(places[:, None] / CELL_SIGMAS + 1.5 - np.arange(4)), 0)
    return np.asarray(np.kron(*[shares * bell[:, None]] * 2), np.float32)


def _smoothing() -> Floats:
    """From the bins, with the first again at the end, to their blur with one more at each end."""
    apart = np.arange(ANGLE_BINS + 1)[:, None] - np.arange(-1, ANGLE_BINS + 1)
    nearest = (apart + ANGLE_BINS / 2) % ANGLE_BINS - ANGLE_BINS / 2
    return np.asarray(np.exp(-0.5 * (nearest / 1.2) ** 2))


_ANGLE_WEIGHTS = np.kron(*[_bell(ANGLE_SAMPLES, ANGLE_SPACING, 1.5)[1]] * 2)
_CELL_WEIGHTS = _cell_weights()
_SMOOTHING = _smoothing()
