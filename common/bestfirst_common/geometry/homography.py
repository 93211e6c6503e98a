"""A homography that stays near the identity until the points say otherwise.

Its parameters h map x + iy to ((h0 x + h1 y + h2) + i (h3 x + h4 y + h5)) / (h6 x + h7 y + 1).
A Gaussian prior lets the same fit serve two points and two thousand, and tells how sure it is.
"""

import numpy as np
from numba import njit

from bestfirst_proto.arrays import Floats

# The prior's standard deviations. Larger ones follow steeper views, and chance matches too.
STRETCH = 0.2
SHIFT = 0.3
PERSPECTIVE = 0.3

_IDENTITY = np.array([1.0, 0, 0, 0, 1, 0, 0, 0])
_PRECISIONS = np.array([STRETCH, STRETCH, SHIFT] * 2 + [PERSPECTIVE] * 2) ** -2.0
_LEAST_DEPTH = 0.05


@njit(cache=True, error_model="numpy")
def start_fit(system: Floats) -> None:
    """Reset the (8, 9) normal equations to the prior alone."""
    for i in range(8):
        for j in range(8):
            system[i, j] = 0.0
        system[i, i], system[i, 8] = _PRECISIONS[i], _PRECISIONS[i] * _IDENTITY[i]


@njit(cache=True, error_model="numpy")
def add_point(system: Floats, source: complex, target: complex, precision: float) -> None:
    """Add the two linear equations that say `source` maps to `target`."""
    x, y = source.real, source.imag
    for first, value in ((0, target.real), (3, target.imag)):
        columns = (first, first + 1, first + 2, 6, 7, 8)
        terms = (x, y, 1.0, -x * value, -y * value, value)
        for i in range(5):
            for j in range(6):
                system[columns[i], columns[j]] += precision * terms[i] * terms[j]


@njit(cache=True, error_model="numpy")
def solve(system: Floats) -> None:
    """Gauss-Jordan in place: the last column becomes h, and the rest its covariance."""
    for pivot in range(8):
        scale = 1 / system[pivot, pivot]
        system[pivot, pivot] = 1.0
        for j in range(9):
            system[pivot, j] *= scale
        for i in range(8):
            if i != pivot:
                factor, system[i, pivot] = system[i, pivot], 0.0
                for j in range(9):
                    system[i, j] -= factor * system[pivot, j]


@njit(cache=True, error_model="numpy")
def transfer(fit: Floats, source: complex) -> tuple[complex, float]:
    """Where a solved fit puts `source`, and the factor by which perspective scales it."""
    x, y = source.real, source.imag
    nearness = 1 / max(fit[6, 8] * x + fit[7, 8] * y + 1, _LEAST_DEPTH)
    across = fit[0, 8] * x + fit[1, 8] * y + fit[2, 8]
    down = fit[3, 8] * x + fit[4, 8] * y + fit[5, 8]
    return complex(across * nearness, down * nearness), nearness


@njit(cache=True, error_model="numpy")
def variance(fit: Floats, source: complex, target: complex) -> float:
    """How unsure a solved fit is, along one axis, that `source` maps to `target`."""
    x, y, total = source.real, source.imag, 0.0
    for first, value in ((0, target.real), (3, target.imag)):
        columns = (first, first + 1, first + 2, 6, 7)
        terms = (x, y, 1.0, -x * value, -y * value)
        for i in range(5):
            for j in range(5):
                total += fit[columns[i], columns[j]] * terms[i] * terms[j]
    return max(total / 2, 0.0)


@njit(cache=True, error_model="numpy")
def derivative(fit: Floats, target: complex, nearness: float) -> tuple[complex, complex]:
    """The local linear map at `target`, as a and b in z ↦ a z + b z̄: a turns, b stretches."""
    xx, xy = fit[0, 8] - target.real * fit[6, 8], fit[1, 8] - target.real * fit[7, 8]
    yx, yy = fit[3, 8] - target.imag * fit[6, 8], fit[4, 8] - target.imag * fit[7, 8]
    half = nearness / 2
    return complex((xx + yy) * half, (yx - xy) * half), complex((xx - yy) * half, (yx + xy) * half)
