"""Small array operations that the kernels of `auto` share."""

import math

import numpy as np
from numba import njit

from bestfirst_proto.arrays import Floats, Ints, Records


@njit(cache=True)
def number(keys: Ints) -> tuple[Ints, int]:
    """Number the distinct keys from 0 as they appear, and count them. A sort would be slower."""
    mask = 1
    while mask < 2 * len(keys):
        mask = 2 * mask + 1
    first_rows = np.zeros(mask + 1, np.int32)  # counted from 1, so that 0 marks a free slot
    numbers, used = np.empty(len(keys), np.int64), 0
    for row in range(len(keys)):
        slot = (keys[row] * 0x5851F42D4C957F2D >> 38) & mask
        while first_rows[slot] and keys[first_rows[slot] - 1] != keys[row]:
            slot = (slot + 1) & mask
        if first_rows[slot]:
            numbers[row] = numbers[first_rows[slot] - 1]
        else:
            first_rows[slot], numbers[row] = row + 1, used
            used += 1
    return numbers, used


@njit(cache=True)
def strongest(values: Floats, count: int) -> Ints:
    """The rows of the `count` largest values, largest first. The earlier row wins a tie."""
    rows = np.empty(min(count, len(values)), np.int64)
    for row in range(len(values)):
        place = min(row, len(rows))
        while place > 0 and values[rows[place - 1]] < values[row]:
            if place < len(rows):
                rows[place] = rows[place - 1]
            place -= 1
        if place < len(rows):
            rows[place] = row
    return rows


@njit(cache=True)
def combine(predictors: Records, coefficients: Floats) -> Floats:
    """Each record's fields times the coefficients, without BLAS's varying order of addition."""
    sums, values = np.zeros(len(predictors), np.float64), predictors.view(np.float64)
    for row in range(len(predictors)):
        for column in range(len(coefficients)):
            sums[row] += values[row * len(coefficients) + column] * coefficients[column]
    return sums


@njit(cache=True)
def softplus(log_odds: float) -> float:
    """log(1 + odds): what a match adds to a log-likelihood ratio when it may be an outlier."""
    return math.log(1 + math.exp(min(log_odds, 30.0)))


@njit(cache=True)
def wrap(angle: float) -> float:
    """The same angle, from −π to π."""
    return float(angle - math.tau * np.rint(angle * (1 / math.tau)))


@njit(cache=True)
def squared(point: complex) -> float:
    return point.real * point.real + point.imag * point.imag


@njit(cache=True, error_model="numpy")
def project(transform: Floats, point: complex) -> complex:
    """Where a homography puts `point`. What lies behind the camera goes far away."""
    x, y = point.real, point.imag
    nearness = 1 / max(transform[2, 0] * x + transform[2, 1] * y + transform[2, 2], 1e-6)
    return complex(
        (transform[0, 0] * x + transform[0, 1] * y + transform[0, 2]) * nearness,
        (transform[1, 0] * x + transform[1, 1] * y + transform[1, 2]) * nearness,
    )


@njit(cache=True)
def adjugate(matrix: Floats) -> Floats:
    """The inverse up to scale, which exists for any matrix."""
    result = np.empty((3, 3), np.float64)
    for i in range(3):
        for j in range(3):
            a, b, c, d = (j + 1) % 3, (j + 2) % 3, (i + 1) % 3, (i + 2) % 3
            result[i, j] = matrix[a, c] * matrix[b, d] - matrix[a, d] * matrix[b, c]
    return result
