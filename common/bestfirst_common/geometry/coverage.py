"""How much of an object agrees. A shared logo, banner or frame agrees perfectly, but only there."""

import math

import numpy as np
from numba import njit

from bestfirst_common.geometry.gains import project
from bestfirst_proto.arrays import Floats, Ints, Records

COVERAGE_CUES = (
    "earned",  # log of the fit's gains
    "beyond_band",  # log of the gains outside the best third of the overlap, across or down
    "inner",  # log of the gains away from the overlap's margins
    "cells",  # log of the number of cells with an inlier
    "agreeing",  # log of the share of the overlap's features that are inliers
    "unexplained",  # the share of them in cells with none
    "overlap",  # how much of the view, or else of the photo, the other one shows
    "tight",  # log of the inliers that lie just where the others put them
    "sharp",  # the inliers' mean contrast
    "beyond_block",
)

GRID = 12
"""The overlap is cut into GRID × GRID bins, and a cell is CELL × CELL of them."""
CELL = 3
BAND = 4
MARGIN = 2
BLOCK = 6


@njit(cache=True, error_model="numpy")
def coverage_cues(
    query_from_view: Floats,
    view_extent: Floats,
    photo_extent: Floats,
    links: Records,
    inliers: Records,
    gains: Floats,
    keypoints: Floats,
    photos: Ints,
    photo: int,
    cues: Floats,
) -> None:
    """Fill in the COVERAGE_CUES of one fit."""
    view_from_query = adjugate(query_from_view)
    low, span = _overlap(view_from_query, view_extent, photo_extent)
    grid, cells = np.zeros((GRID, GRID), np.float64), np.zeros((GRID, GRID), np.float64)
    earned = agreeing = tight = sharp = 0.0
    for row in range(len(links)):
        x, y = _bin(links[row]["view"], low, span)
        x, y = min(max(x, 0), GRID - 1), min(max(y, 0), GRID - 1)
        grid[y, x] += gains[row]
        cells[y // CELL, x // CELL] += gains[row]
        earned += gains[row]
        agreeing += inliers[row]["trust"]
        sharp += gains[row] * links[row]["contrast"]
        tight += gains[row] / (1 + (inliers[row]["misalignment"] + inliers[row]["variance"]) / 4e-4)
    shown = unexplained = filled = band = block = 0.0
    for feature in range(len(keypoints)):
        point = project(view_from_query, complex(keypoints[feature, 0], keypoints[feature, 1]))
        x, y = _bin(point, low, span)
        if photos[feature] == photo and 0 <= x < GRID and 0 <= y < GRID:
            shown += 1
            unexplained += 1 / (1 + cells[y // CELL, x // CELL] ** 2)
    for y in range(GRID // CELL):
        for x in range(GRID // CELL):
            filled += min(cells[y, x] / 2, 1.0)
    for first in range(GRID - BAND + 1):
        band = max(band, _sum(grid, first, BAND, 0, GRID), _sum(grid, 0, GRID, first, BAND))
    for y in range(GRID - BLOCK + 1):
        for x in range(GRID - BLOCK + 1):
            block = max(block, _sum(grid, y, BLOCK, x, BLOCK))
    cues[0], cues[1] = math.log(1 + earned), math.log(1 + earned - band)
    cues[2] = math.log(1 + _sum(grid, MARGIN, GRID - 2 * MARGIN, MARGIN, GRID - 2 * MARGIN))
    cues[3], cues[4] = math.log(1 + filled), math.log((agreeing + 0.5) / (shown + 4))
    cues[5] = (unexplained + 1) / (shown + 2)
    of_view = span.real * span.imag / (view_extent[0] * view_extent[1])
    corner, sides = _overlap(query_from_view, photo_extent, view_extent)
    cues[6] = max(of_view, sides.real * sides.imag / (photo_extent[0] * photo_extent[1]))
    cues[7], cues[8] = math.log(1 + tight), sharp / (earned + 2)
    cues[9] = math.log(1 + earned - block)


@njit(cache=True)
def adjugate(matrix: Floats) -> Floats:
    """The inverse up to scale, which exists for any matrix."""
    result = np.empty((3, 3), np.float64)
    for i in range(3):
        for j in range(3):
            a, b, c, d = (j + 1) % 3, (j + 2) % 3, (i + 1) % 3, (i + 2) % 3
            result[i, j] = matrix[a, c] * matrix[b, d] - matrix[a, d] * matrix[b, c]
    return result


@njit(cache=True)
def _overlap(here_from_there: Floats, here: Floats, there: Floats) -> tuple[complex, complex]:
    """The corner and the sides of the box around what the other photo shows of this one."""
    left, top, right, bottom = here[0], here[1], 0.0, 0.0
    for corner in range(4):
        point = project(here_from_there, complex(there[0] * (corner % 2), there[1] * (corner // 2)))
        left, right = min(left, point.real), max(right, point.real)
        top, bottom = min(top, point.imag), max(bottom, point.imag)
    left, top = max(left, 0.0), max(top, 0.0)
    width, height = min(right, here[0]) - left, min(bottom, here[1]) - top
    return complex(left, top), complex(max(width, 1e-3), max(height, 1e-3))


@njit(cache=True, error_model="numpy")
def _bin(point: complex, low: complex, span: complex) -> tuple[int, int]:
    offset = point - low
    return math.floor(GRID * offset.real / span.real), math.floor(GRID * offset.imag / span.imag)


@njit(cache=True)
def _sum(grid: Floats, top: int, height: int, left: int, width: int) -> float:
    total = 0.0
    for y in range(top, top + height):
        for x in range(left, left + width):
            total += grid[y, x]
    return total
