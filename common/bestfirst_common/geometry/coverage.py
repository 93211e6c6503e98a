"""How much of an object agrees. A shared logo, banner or frame agrees perfectly, but only there."""

import math

import numpy as np
from numba import njit

from bestfirst_common.geometry.primitives import adjugate, project
from bestfirst_proto.arrays import Floats, Ints, Records

# The part of the view that the photo shows is cut into GRID × GRID bins. The shapes that a mark
# may have are given in bins.
GRID = 12
BAND = 4
BLOCK = 6
MARGIN = 2
CELL = 3


@njit(cache=True, error_model="numpy")
def measure_coverage(
    candidate: np.void, photo_extent: Floats, inliers: Records, keypoints: Floats, photos: Ints
) -> None:
    """Fill in a CANDIDATE's coverage, from its EVIDENCE_INLIER rows and the query's keypoints."""
    view_from_query = adjugate(candidate["query_from_view"])
    low, span = _overlap(view_from_query, candidate["view_extent"], photo_extent)
    grid, cells = np.zeros((GRID, GRID), np.float64), np.zeros((GRID, GRID), np.float64)
    agreeing = shown = unexplained = 0.0
    for inlier in inliers:
        x, y = _bin(inlier["view"], low, span)
        x, y = min(max(x, 0), GRID - 1), min(max(y, 0), GRID - 1)
        grid[y, x] += inlier["llr"]
        cells[y // CELL, x // CELL] += inlier["llr"]
        agreeing += inlier["trust"]
    for row in range(len(keypoints)):
        point = project(view_from_query, complex(keypoints[row, 0], keypoints[row, 1]))
        x, y = _bin(point, low, span)
        if photos[row] == candidate["photo"] and 0 <= x < GRID and 0 <= y < GRID:
            shown += 1
            unexplained += 1 / (1 + cells[y // CELL, x // CELL] ** 2)

    beyond_band, inner, beyond_block = _beyond_marks(grid)
    candidate["shown_from"], candidate["shown_to"] = low, low + span
    candidate["inner"], candidate["beyond_mark"] = inner, min(beyond_band, inner, beyond_block)
    candidate["agreeing"] = (agreeing + 0.5) / (shown + 4)
    candidate["unexplained"] = (unexplained + 1) / (shown + 2)


@njit(cache=True)
def _beyond_marks(grid: Floats) -> tuple[float, float, float]:
    """What is left of the llrs without the best band, without the margins, and the best block."""
    sums = np.zeros((GRID + 1, GRID + 1), np.float64)
    for y in range(GRID):
        for x in range(GRID):
            sums[y + 1, x + 1] = grid[y, x] + sums[y, x + 1] + sums[y + 1, x] - sums[y, x]
    total, inside = sums[GRID, GRID], GRID - 2 * MARGIN
    band = max(_best_box(sums, BAND, GRID, 0), _best_box(sums, GRID, BAND, 0))
    block = _best_box(sums, BLOCK, BLOCK, 0)
    return total - band, _best_box(sums, inside, inside, MARGIN), total - block


@njit(cache=True)
def _best_box(sums: Floats, height: int, width: int, margin: int) -> float:
    best = 0.0
    for top in range(margin, GRID - margin - height + 1):
        for left in range(margin, GRID - margin - width + 1):
            bottom, right = top + height, left + width
            box = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
            best = max(best, box)
    return best


@njit(cache=True)
def _overlap(view_from_query: Floats, view: Floats, photo: Floats) -> tuple[complex, complex]:
    """The corner and the sides of the box around what the photo shows of the view."""
    left, top, right, bottom = view[0], view[1], 0.0, 0.0
    for corner in range(4):
        point = project(view_from_query, complex(photo[0] * (corner % 2), photo[1] * (corner // 2)))
        left, right = min(left, point.real), max(right, point.real)
        top, bottom = min(top, point.imag), max(bottom, point.imag)
    left, top = max(left, 0.0), max(top, 0.0)
    width, height = min(right, view[0]) - left, min(bottom, view[1]) - top
    return complex(left, top), complex(max(width, 1e-3), max(height, 1e-3))


@njit(cache=True, error_model="numpy")
def _bin(point: complex, low: complex, span: complex) -> tuple[int, int]:
    offset = point - low
    return math.floor(GRID * offset.real / span.real), math.floor(GRID * offset.imag / span.imag)
