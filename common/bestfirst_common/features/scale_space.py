"""SIFT's scale space and its extrema (Lowe 2004, sections 3 and 4), on whole arrays at once."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Self

import cv2
import numpy as np

from bestfirst_proto.arrays import Array, Floats, Ints

LAYERS = 3
"""In an octave."""
BORDER = 4
EDGE_RATIO = 10
LEAST_SHARE = 0.8
"""Of the threshold, for a pixel's contrast to be worth refining."""
FARTHEST_PEAK = 1.0
"""A fitted peak that lies more pixels or layers than this from its sample is unstable."""
STEPS_A_LEVEL = 6
"""Differences are first compared in these fractions of a grey level."""

_NEIGHBOURS = np.indices((4, 3, 3)).reshape(3, -1).T - 1


@dataclass(frozen=True)
class Extrema:
    """n peaks of the difference of Gaussians."""

    points: Floats
    """float32 (n, 2): x and y, from the centre of the image's first pixel."""
    sigmas: Floats
    """float32 (n,), in the image's pixels."""
    responses: Floats
    """float32 (n,): the contrast, where white on black is 1."""

    def __getitem__(self, rows: Ints) -> Self:
        return type(self)(self.points[rows], self.sigmas[rows], self.responses[rows])


class ScaleSpace:
    def __init__(self, image: Array, sigma: float, own_sigma: float) -> None:
        """`sigma` is the blur of each octave's first level, and `own_sigma` that of `image`."""
        self._sigma = sigma
        self._octaves: list[Floats] = []
        first = _blurred(image, math.sqrt(sigma**2 - own_sigma**2))
        while min(first.shape) > 3 * BORDER:
            levels = np.empty((LAYERS + 3, *first.shape), np.float32)
            levels[0] = first
            for layer in range(LAYERS + 2):
                step = sigma * 2 ** (layer / LAYERS) * math.sqrt(4 ** (1 / LAYERS) - 1)
                _blurred(levels[layer], step, levels[layer + 1])
            self._octaves.append(levels)
            first = levels[LAYERS, ::2, ::2]

    def extrema(self, threshold: float) -> Extrema:
        """`threshold` is the least contrast, as OpenCV's `contrastThreshold`."""
        least = threshold / LAYERS
        found = [_peaks(levels, LEAST_SHARE * 255 * least) for levels in self._octaves]
        places = np.hstack([np.empty((3, 0)), *(places for places, _ in found)])
        cubes = np.hstack([np.empty((27, 0), np.float32), *(cubes for _, cubes in found)])
        pixels = np.repeat(2 ** np.arange(len(found)), [cubes.shape[1] for _, cubes in found])
        offsets, heights, is_stable = _fitted_peaks(cubes)
        layer, y, x = places + offsets
        is_kept = is_stable & (heights >= 255 * least)
        sigmas = self._sigma * 2 ** (np.where(is_kept, layer, 0) / LAYERS)
        rows = np.array([x * pixels, y * pixels, sigmas * pixels, heights / 255])[:, is_kept]
        rows = rows.astype(np.float32)
        return Extrema(rows[:2].T, rows[2], rows[3])

    def patches(self, at: Extrema, angles: Floats, side: int, spacing: float) -> Floats:
        """float32 (n, side, side): the image around each point, turned by its angle.

        Samples are `spacing` σ apart. They come from the level below the point's own, since
        interpolating them and taking their differences adds about that much blur.
        """
        numbers = np.rint(np.log2(at.sigmas / self._sigma) * LAYERS - 1).astype(np.intp)
        numbers = numbers.clip(0, LAYERS * len(self._octaves) - 1)
        cos, sin = (turn(angles) * at.sigmas * np.float32(spacing) for turn in (np.cos, np.sin))
        x, y = at.points.T
        level_from_grid = np.array([[cos, -sin, x], [sin, cos, y]]).transpose(2, 0, 1)
        level_from_grid *= np.ldexp(np.float32(1), -(numbers // LAYERS))[:, None, None]
        patches = np.empty((len(numbers), side * side), np.float32)
        for number in np.flatnonzero(np.bincount(numbers)).tolist():
            rows = np.flatnonzero(numbers == number)
            level = self._octaves[number // LAYERS][number % LAYERS]
            places = level_from_grid[rows] @ _grid(side)
            patches[rows] = cv2.remap(
                level, places[:, 0], places[:, 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
            )
        return patches.reshape(-1, side, side)


def _blurred(image: Array, sigma: float, out: Array | None = None) -> Array:
    kernel = _kernel(sigma)
    return cv2.sepFilter2D(image, cv2.CV_32F, kernel, kernel, out)


@cache
def _kernel(sigma: float) -> Array:
    return cv2.getGaussianKernel(2 * math.ceil(2.9 * sigma) + 1, sigma, cv2.CV_32F)


@cache
def _grid(side: int) -> Floats:
    y, x = np.indices((side, side)).reshape(2, -1) - (side - 1) / 2
    return np.array([x, y, np.ones_like(x)], np.float32)


def _peaks(levels: Floats, least: float) -> tuple[Ints, Floats]:
    """The (3, n) layer, y and x of each extremum, and the (27, n) differences around it."""
    _, height, width = levels.shape
    flat, plane = levels.reshape(-1, width), height * width
    # Bytes make the pass over every pixel quick. The ties that they cause are settled below.
    rough = cv2.convertScaleAbs(cv2.absdiff(flat[height:], flat[:-height]), alpha=STEPS_A_LEVEL)
    nearby = cv2.dilate(rough, np.ones((3, 3), np.uint8))
    highest = np.maximum(nearby[: -2 * height], nearby[2 * height :])
    np.maximum(highest, nearby[height:-height], out=highest)
    own = rough[height:-height]
    is_highest = (own >= highest) & (own >= max(int(STEPS_A_LEVEL * least), 1))
    is_highest = is_highest.reshape(LAYERS, height, width)
    is_highest[:, :BORDER] = is_highest[:, -BORDER:] = False
    is_highest[..., :BORDER] = is_highest[..., -BORDER:] = False
    rows = np.flatnonzero(is_highest) + plane

    around = levels.take(rows + _NEIGHBOURS @ [[plane], [width], [1]])
    cubes = around[9:] - around[:-9]
    cubes *= np.sign(cubes[13])
    is_peak = (cubes[13] >= cubes[:13].max(axis=0)) & (cubes[13] > cubes[14:].max(axis=0))
    return np.array(np.unravel_index(rows[is_peak], levels.shape)), cubes[:, is_peak]


def _fitted_peaks(cubes: Floats) -> tuple[Floats, Floats, Array]:
    """A quadratic fit to each cube: its peak's offset and height, and whether that is stable."""
    c = cubes.reshape(3, 3, 3, -1)
    value = c[1, 1, 1]
    ahead = np.array([c[2, 1, 1], c[1, 2, 1], c[1, 1, 2]])
    behind = np.array([c[0, 1, 1], c[1, 0, 1], c[1, 1, 0]])
    slopes, (ss, yy, xx) = (ahead - behind) / 2, ahead + behind - 2 * value
    xy, xs, ys = (
        (face[2, 2] - face[2, 0] - face[0, 2] + face[0, 0]) / 4
        for face in (c[1], c[:, 1], c[:, :, 1])
    )
    # The offset is minus the Hessian's inverse times the gradient, here by cofactors.
    css, cys, cxs = xx * yy - xy * xy, xy * xs - xx * ys, xy * ys - xs * yy
    cyy, cxy, cxx = xx * ss - xs * xs, xs * ys - xy * ss, yy * ss - ys * ys
    cofactors = np.array([[css, cys, cxs], [cys, cyy, cxy], [cxs, cxy, cxx]])
    determinant = np.minimum(ss * css + ys * cys + xs * cxs, -1e-12)
    offsets = -(cofactors * slopes).sum(axis=1) / determinant
    is_edge = (xx + yy) ** 2 * EDGE_RATIO >= (EDGE_RATIO + 1) ** 2 * css
    is_stable = ~is_edge & (np.abs(offsets).max(axis=0) < FARTHEST_PEAK)
    return offsets, value + (slopes * offsets).sum(axis=0) / 2, is_stable
