"""From a seed's loose similarity to a homography and the matches that agree with it.

The parameters h map x + iy to ((h0 x + h1 y + h2) + i (h3 x + h4 y + h5)) / (h6 x + h7 y + 1).
A Gaussian prior around the identity lets the same fit serve two points and two thousand, and
tells how sure it is.
"""

import cmath
import math

import numpy as np
from numba import njit

from bestfirst_common.geometry.hypotheses import TRACK_SLOTS, agreement, linear_part
from bestfirst_common.geometry.primitives import squared, wrap
from bestfirst_proto.arrays import Floats, Ints, Records

# How well a correspondence agrees with the fit of the others. Leaving it out matters:
# eight parameters would pass through any four chance matches.
INLIER = np.dtype(
    [
        ("correspondence", np.int32),
        ("trust", np.float64),  # its weight in the fit, from 0 to 1
        ("misalignment", np.float64),  # squared
        ("variance", np.float64),  # what the misalignment should be, along one axis
        ("scale", np.float64),  # log of the size over the predicted size
    ],
    align=True,
)

ROUNDS = 2
# A keypoint's position error in longer sides, and more for a large keypoint.
NOISE = 0.004
NOISE_PER_SIZE = 0.15
PARALLAX = 0.05
"""How far a solid object's points may lie off the homography, where it fills the photo."""
# Standard deviations of a right match's angle and log size.
ROTATION_NOISE = 0.2
SCALE_NOISE = 0.25
SURE_WEIGHT = 0.3
"""A match of this weight has half the trust of a perfect one."""

_MAX_ROTATION = 1.0


# The prior's standard deviations. Larger ones follow steeper views, and chance matches too.
STRETCH = 0.2
SHIFT = 0.3
PERSPECTIVE = 0.3

_IDENTITY = np.array([1.0, 0, 0, 0, 1, 0, 0, 0])
_PRECISIONS = np.array([STRETCH, STRETCH, SHIFT] * 2 + [PERSPECTIVE] * 2) ** -2.0
_LEAST_DEPTH = 0.05


@njit(cache=True, error_model="numpy")
def refit(
    correspondences: Records, starts: Ints, seeds: Ints, chosen: Ints
) -> tuple[Floats, Records, Ints]:
    """Each chosen candidate's `query_from_view`; their INLIER rows; and where each one's begin."""
    transforms = np.empty((len(chosen), 3, 3), np.float64)
    inliers, bounds = np.empty(len(correspondences), INLIER), np.zeros(len(chosen) + 1, np.int64)
    trials, fit = np.zeros(len(correspondences), INLIER), np.empty((8, 9), np.float64)
    owners = np.zeros(TRACK_SLOTS, np.int32)
    for place in range(len(chosen)):
        start, end = starts[chosen[place]], starts[chosen[place] + 1]
        seed = correspondences[seeds[chosen[place]]]
        factor = linear_part(seed)
        for row in range(start, end):
            one = correspondences[row]
            trust = agreement(one, seed, factor) * _confidence(one)
            trials[row]["correspondence"], trials[row]["trust"] = row, trust / 8
        _keep_one_to_one(correspondences, trials, start, end, owners)
        for _ in range(ROUNDS):
            start_fit(fit)
            for row in range(start, end):
                if trials[row]["trust"] > 0:
                    source, target = _about(correspondences[row], seed, factor)
                    precision = trials[row]["trust"] / _noise(correspondences[row])
                    add_point(fit, source, target, precision)
            solve(fit)
            for row in range(start, end):
                _test(correspondences[row], trials[row], seed, factor, fit)
            _keep_one_to_one(correspondences, trials, start, end, owners)
        _compose(fit, seed, factor, transforms[place])
        bounds[place + 1] = bounds[place]
        for row in range(start, end):
            if trials[row]["trust"] > 0:
                inliers[bounds[place + 1]] = trials[row]
                bounds[place + 1] += 1
    return transforms, inliers[: bounds[-1]], bounds


@njit(cache=True)
def _about(correspondence: np.void, seed: np.void, factor: complex) -> tuple[complex, complex]:
    """The correspondence's two points in the frame where the seed's transform is the identity."""
    return factor * (correspondence["view"] - seed["view"]), correspondence["query"] - seed["query"]


@njit(cache=True)
def _noise(correspondence: np.void) -> float:
    return NOISE**2 + (NOISE_PER_SIZE * float(correspondence["size"])) ** 2


@njit(cache=True, error_model="numpy")
def _confidence(correspondence: np.void) -> float:
    return float(correspondence["weight"] / (correspondence["weight"] + SURE_WEIGHT))


@njit(cache=True, error_model="numpy")
def _test(
    correspondence: np.void, trial: np.void, seed: np.void, factor: complex, fit: Floats
) -> None:
    """Measure `correspondence` against the fit. Its trust becomes zero if it disagrees."""
    precision, trial["trust"] = trial["trust"] / _noise(correspondence), 0.0
    rotation = wrap(correspondence["rotation"] - seed["rotation"])
    if abs(rotation) > _MAX_ROTATION:
        return
    source, target = _about(correspondence, seed, factor)
    predicted, nearness = transfer(fit, source)
    misalignment = squared(target - predicted)
    parallax = PARALLAX * min(seed["scale"], 1.0)
    if misalignment > parallax**2 + 0.1 * squared(target):
        return
    unsure = fit_variance(fit, source, target)
    left_out = 1 / max(1 - precision * unsure, 1e-4)  # the usual identity for a linear fit
    misalignment *= left_out**2
    variance = _noise(correspondence) + unsure * left_out
    if not misalignment < parallax**2 + 9 * variance:
        return
    turns, stretches = derivative(fit, predicted, nearness)
    area = squared(turns) - squared(stretches)
    if area <= 0:  # a mirror image
        return
    # An angle is that of a gradient, which maps by the inverse transpose.
    rotation -= cmath.phase(
        turns - stretches * cmath.rect(1.0, 2 * (rotation - correspondence["angle"]))
    )
    scale = math.log((correspondence["scale"] / seed["scale"]) ** 2 / area) / 2
    surprise = (rotation / ROTATION_NOISE) ** 2 + (scale / SCALE_NOISE) ** 2
    if surprise < 12:
        trial["misalignment"], trial["variance"] = misalignment, variance
        trial["scale"] = scale
        trial["trust"] = _confidence(correspondence) / (
            1 + misalignment / (4 * variance) + surprise / 4
        )


@njit(cache=True)
def _keep_one_to_one(
    correspondences: Records, trials: Records, start: int, end: int, owners: Ints
) -> None:
    """Leave each feature, and then each track, its most trusted correspondence alone."""
    for side in range(2):
        for row in range(start, end):
            if trials[row]["trust"] == 0:
                continue
            key = correspondences[row]["track"] if side else correspondences[row]["feature"]
            slot = key & (TRACK_SLOTS - 1)
            rival = owners[slot]
            same = key == (
                correspondences[rival]["track"] if side else correspondences[rival]["feature"]
            )
            if same and start <= rival < row:
                if trials[rival]["trust"] >= trials[row]["trust"]:
                    trials[row]["trust"] = 0.0
                    continue
                trials[rival]["trust"] = 0.0
            owners[slot] = row


@njit(cache=True)
def _compose(fit: Floats, seed: np.void, factor: complex, query_from_view: Floats) -> None:
    """Multiply out: into the seed's frame, through the fit, and back to the query's origin."""
    for column, point in enumerate((factor, factor * 1j, -factor * seed["view"])):
        x, y, one = point.real, point.imag, 1.0 if column == 2 else 0.0
        depth = fit[6, 8] * x + fit[7, 8] * y + one
        across = fit[0, 8] * x + fit[1, 8] * y + fit[2, 8] * one
        down = fit[3, 8] * x + fit[4, 8] * y + fit[5, 8] * one
        query_from_view[0, column] = across + seed["query"].real * depth
        query_from_view[1, column] = down + seed["query"].imag * depth
        query_from_view[2, column] = depth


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
def fit_variance(fit: Floats, source: complex, target: complex) -> float:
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
