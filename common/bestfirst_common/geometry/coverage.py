"""How much of an object agrees. A shared logo, banner or frame agrees perfectly, but only there."""

import math

import numpy as np
from numba import njit

from bestfirst_common.geometry.primitives import adjugate, project
from bestfirst_proto.arrays import Floats, Ints, Records

# All are measured in the overlap: the part of the view that the query photo shows.
COVERAGE_PREDICTORS = (
    "beyond_band",  # log of the llrs outside the best band, across or down
    "inner",  # log of the llrs away from the margins
    "beyond_mark",  # the least of those two and of the llrs outside the best block
    "agreeing",  # log of the share of the query's features that are inliers
    "unexplained",  # the share of them in cells that earn nothing
)

# The overlap is cut into GRID × GRID bins. The shapes that a mark may have are given in bins:
# larger ones refuse larger marks, and more objects that are slim or small in their photos.
GRID = 12
BAND = 4
BLOCK = 6
MARGIN = 2
CELL = 3


@njit(cache=True, error_model="numpy")
def coverage_predictors(
    query_from_view: Floats,
    view_extent: Floats,
    photo_extent: Floats,
    correspondences: Records,
    inliers: Records,
    llrs: Floats,
    keypoints: Floats,
    photos: Ints,
    photo: int,
) -> tuple[float, ...]:
    """One fit's COVERAGE_PREDICTORS. `keypoints` are all the query's; `photo` is the fit's."""
    view_from_query = adjugate(query_from_view)
    low, span = _overlap(view_from_query, view_extent, photo_extent)
    grid, cells = np.zeros((GRID, GRID), np.float64), np.zeros((GRID, GRID), np.float64)
    agreeing = shown = unexplained = 0.0
    for row in range(len(correspondences)):
        x, y = _bin(correspondences[row]["view"], low, span)
        x, y = min(max(x, 0), GRID - 1), min(max(y, 0), GRID - 1)
        grid[y, x] += llrs[row]
        cells[y // CELL, x // CELL] += llrs[row]
        agreeing += inliers[row]["trust"]
    for row in range(len(keypoints)):
        point = project(view_from_query, complex(keypoints[row, 0], keypoints[row, 1]))
        x, y = _bin(point, low, span)
        if photos[row] == photo and 0 <= x < GRID and 0 <= y < GRID:
            shown += 1
            unexplained += 1 / (1 + cells[y // CELL, x // CELL] ** 2)
    beyond_band, inner, beyond_block = _beyond_marks(grid)
    return (
        math.log(1 + beyond_band),
        math.log(1 + inner),
        math.log(1 + min(beyond_band, inner, beyond_block)),
        math.log((agreeing + 0.5) / (shown + 4)),
        (unexplained + 1) / (shown + 2),
    )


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
