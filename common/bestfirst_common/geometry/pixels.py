"""How well a stored view agrees with a patch of the query photo, pixel for pixel.

The view is warped onto the patch by its fit, and the fit is refined on the pixels (Lucas and
Kanade, 1981). The measures are correlations, so that light and exposure do not matter.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import cv2
import numpy as np
from numba import njit

from bestfirst_common.geometry.homography import solve
from bestfirst_common.imaging.backdrop import object_hull, object_outline
from bestfirst_common.imaging.patches import as_ycbcr, corners_of, mapped, resample
from bestfirst_common.imaging.photo import read_photo
from bestfirst_proto.arrays import Array, Floats
from bestfirst_proto.patches import CELL

MARGIN = 4
"""Patch pixels that are rendered beyond each edge, for the alignment to move into."""
DETAIL_SIGMA = 2.5
"""In patch pixels. Anything coarser is taken for lighting, and left out of the detail."""
FAINT_DETAIL = 0.15
"""Of a patch's contrast. Detail is normalised locally, but not amplified from below this."""
ALIGNMENT_SPREAD = 0.06
"""How far the alignment expects to move a corner, in sides. Wider rescues rougher fits, and lets a
wrong view bend to the patch."""
WINDOW, STRIDE = 6, 3
"""The side and the spacing of the squares whose correlations are compared, in patch pixels."""
COLOURLESS = 1.5
"""A picture whose chroma stays within this many levels of grey says nothing about colour."""


@dataclass(frozen=True)
class Picture:
    """A stored view, decoded."""

    pixels: Array
    """uint8 (h, w, 4): Y, Cb, Cr, and 255 on the object."""
    box: tuple[complex, complex]
    """The corners of the box around the object, in longer sides."""

    @classmethod
    def decode(cls, jpeg: bytes, longest: int) -> Self:
        rgb = read_photo(jpeg, longest=longest, colour=True).pixels
        hull, (height, width) = object_hull(rgb), rgb.shape[:2]
        if hull is None:
            hull = corners_of(width - 1, height - 1).astype(np.int32)
        mask = cv2.fillConvexPoly(np.zeros((height, width), np.uint8), hull, (255,))
        mask[[0, -1]] = mask[:, [0, -1]] = 0  # the edges repeat outside the view
        low, high = (
            complex(*corner) / max(height, width) for corner in (hull.min(0), hull.max(0) + 1)
        )
        return cls(cv2.merge([as_ycbcr(rgb), mask]), (low, high))

    @cached_property
    def outline(self) -> Floats | None:
        """(n, 2): the object's, in longer sides, if it stands on a backdrop."""
        return object_outline(self.pixels[..., :3])


@dataclass(frozen=True)
class Patch:
    """Pixels of a query photo, or of a view as it would look there."""

    luma: Floats
    """float32 (h, w)."""
    chroma: Floats
    """float32 (h / CELL, w / CELL, 2): Cb and Cr, less 128."""
    weights: Floats
    """float32 (h, w): 1 within the photo, or on the view's object."""

    @cached_property
    def detail(self) -> Floats:
        return _detail(self.luma, DETAIL_SIGMA)

    @property
    def has_colour(self) -> bool:
        return bool(np.abs(self.chroma).max() > COLOURLESS)


@dataclass(frozen=True)
class Rendering(Patch):
    view_from_patch: Floats
    """(3, 3): from the patch's pixels to the view's longer sides."""
    colours: Floats
    """float32 (h, w, 3): Y, Cb and Cr."""
    fine: Floats
    """The luma at twice the resolution, with the MARGIN."""


class Agreement(NamedTuple):
    """Correlations run from −1 to 1. NaN is not known."""

    grey: float = math.nan
    detail: float = math.nan
    local: float = math.nan
    """The mean correlation of small windows, each free to shift by a pixel for parallax."""
    worst_part: float = math.nan
    """That of the worst ninth of the patch."""
    best_part: float = math.nan
    disagreeing: float = math.nan
    """The share of the texture that lies in uncorrelated windows."""
    away_from_inliers: float = math.nan
    """The local correlation where no feature had vouched for it."""
    texture: float = math.nan
    """How many of the view's pixels had something to compare."""
    colour: float = math.nan
    colour_error: float = math.nan
    tint: float = math.nan
    """How far the mean colours lie apart."""
    colourfulness: float = math.nan


def render(picture: Picture, view_from_patch: Floats, width: int, height: int) -> Rendering:
    """The view as a patch would show it."""
    side, offset = max(picture.pixels.shape[:2]), 0.25 - MARGIN
    patch_from_fine = np.array([[0.5, 0, offset], [0, 0.5, offset], [0, 0, 1]])
    pixels_from_fine = view_from_patch * [[side], [side], [1]] @ patch_from_fine
    size = 2 * (width + 2 * MARGIN), 2 * (height + 2 * MARGIN)
    fine: Array = cv2.GaussianBlur(resample(picture.pixels, pixels_from_fine, *size), (3, 3), 0)
    inside = fine[2 * MARGIN : -2 * MARGIN : 2, 2 * MARGIN : -2 * MARGIN : 2]
    cells: Array = cv2.resize(inside, (width // CELL, height // CELL), interpolation=cv2.INTER_AREA)
    luma, weights = inside[..., 0].copy(), inside[..., 3] / np.float32(255)
    chroma = cells[..., 1:3] - 128
    return Rendering(luma, chroma, weights, view_from_patch, inside[..., :3], fine[..., 0].copy())


def align(picture: Picture, view_from_patch: Floats, patch: Patch) -> Rendering:
    """The view as it fits `patch` best, near `view_from_patch`."""
    height, width = patch.luma.shape
    first = render(picture, view_from_patch, width, height)
    detail = _detail(first.fine, 2 * DETAIL_SIGMA)
    weights, step = first.weights * patch.weights, np.zeros(8)
    coarse: tuple[Array, Array] = (
        cv2.GaussianBlur(patch.detail, (0, 0), 1.2),
        cv2.GaussianBlur(detail, (0, 0), 2.4),
    )
    _lucas_kanade(*coarse, weights, step, 2, 5)
    _lucas_kanade(patch.detail, detail, weights, step, 1, 3)
    side = max(width, height)
    patch_from_unit = np.array([[side, 0, width / 2], [0, side, height / 2], [0, 0, 1]])
    moved = patch_from_unit @ (np.eye(3) + np.append(step, 0).reshape(3, 3))
    return render(picture, view_from_patch @ moved @ np.linalg.inv(patch_from_unit), width, height)


def weakest_point(patch: Patch, view: Rendering, share: float) -> complex:
    """The centre of the square where both have detail, and it agrees least. In patch pixels.

    Its area is `share` squared of the patch's. The object's edges, and likely glare, count less.
    """
    one, other = patch.detail, view.detail
    products = (one * other, one * one, other * other)
    both, first, second = (cv2.blur(product, (3, 3)) for product in products)
    inside: Array = cv2.erode(patch.weights * view.weights, np.ones((3, 3)), borderValue=(0,))
    mean, view_mean, spread, view_spread, _ = moments(patch.luma, view.luma, inside)
    brighter = (patch.luma - mean) / (spread + 1) ** 0.5 - (view.luma - view_mean) / (
        view_spread + 1
    ) ** 0.5
    glare = np.maximum(cv2.blur(brighter, (5, 5)), 0)
    errors = (np.sqrt(np.abs(first * second)) - both + 0.01) * inside / (1 + 4 * glare**2)
    side = max(round(share * math.sqrt(one.size)), 1)
    sums = cv2.blur(errors, (side, side), anchor=(0, 0))
    sums = sums[: max(one.shape[0] - side, 0) + 1, : max(one.shape[1] - side, 0) + 1]
    return complex(*cv2.minMaxLoc(sums)[3]) + side * (0.5 + 0.5j)


def agreement(patch: Patch, view: Rendering, inliers: Floats) -> Agreement:
    """`inliers` are (n, 2) points of the view, in its longer sides."""
    weights = patch.weights * view.weights
    points = mapped(np.linalg.inv(view.view_from_patch), inliers)
    return Agreement(
        correlation(patch.luma, view.luma, weights),
        correlation(patch.detail, view.detail, weights),
        *_local_agreement(patch.luma, view.fine, weights, points),
        *(_colour_agreement(patch, view, weights) if patch.has_colour and view.has_colour else ()),
    )


@njit(cache=True, error_model="numpy")
def correlation(first: Floats, second: Floats, weights: Floats) -> float:
    _, _, spread, other_spread, covariance = moments(first, second, weights)
    return covariance / math.sqrt(spread * other_spread + 1e-9)


@njit(cache=True, error_model="numpy")
def moments(
    first: Floats, second: Floats, weights: Floats
) -> tuple[float, float, float, float, float]:
    """The two weighted means, the two variances, and the covariance."""
    total, a, b, aa, bb, ab = 1e-9, 0.0, 0.0, 0.0, 0.0, 0.0
    for y in range(weights.shape[0]):
        for x in range(weights.shape[1]):
            weight, one, other = float(weights[y, x]), float(first[y, x]), float(second[y, x])
            total, a, b = total + weight, a + weight * one, b + weight * other
            aa, bb = aa + weight * one * one, bb + weight * other * other
            ab += weight * one * other
    a, b = a / total, b / total
    return a, b, max(aa / total - a * a, 0.0), max(bb / total - b * b, 0.0), ab / total - a * b


def _detail(luma: Floats, sigma: float) -> Floats:
    high = luma - cv2.GaussianBlur(luma, (0, 0), sigma)
    energy = cv2.GaussianBlur(high * high, (0, 0), sigma)
    floor = (FAINT_DETAIL * cv2.meanStdDev(luma)[1].item() + 1) ** 2
    return np.asarray(high / np.sqrt(energy + np.float32(floor)))


@njit(cache=True, error_model="numpy", fastmath=True)
def _lucas_kanade(
    target: Floats, fine: Floats, weights: Floats, step: Floats, stride: int, rounds: int
) -> None:
    """Gauss-Newton on `step`, which is a homography of the unit patch less the identity."""
    (height, width), side = target.shape, max(target.shape)
    system, slopes = np.empty((8, 9), np.float64), np.empty(9, np.float64)
    for _ in range(rounds):
        system[:] = 0.0
        for y in range(0, height, stride):
            for x in range(0, width, stride):
                u, v = (x + 0.5 - width / 2) / side, (y + 0.5 - height / 2) / side
                nearness = 1 / (step[6] * u + step[7] * v + 1)
                across = (u + step[0] * u + step[1] * v + step[2]) * nearness
                down = (v + step[3] * u + step[4] * v + step[5]) * nearness
                column = 2 * (across * side + width / 2 - 0.5 + MARGIN)
                row = 2 * (down * side + height / 2 - 0.5 + MARGIN)
                if not (0 <= column < fine.shape[1] - 1 and 0 <= row < fine.shape[0] - 1):
                    continue
                left, top = int(column), int(row)
                dx = fine[top, left + 1] - fine[top, left]
                lower_dx = fine[top + 1, left + 1] - fine[top + 1, left]
                upper = fine[top, left] + dx * (column - left)
                dy = fine[top + 1, left] + lower_dx * (column - left) - upper
                error = target[y, x] - (upper + dy * (row - top))
                gx, gy = 2 * side * (dx + (lower_dx - dx) * (row - top)), 2 * side * dy
                inward = -(gx * across + gy * down)
                slopes[0], slopes[1], slopes[2] = gx * u, gx * v, gx
                slopes[3], slopes[4], slopes[5] = gy * u, gy * v, gy
                slopes[6], slopes[7], slopes[8] = inward * u, inward * v, error
                weight = weights[y, x] * stride / (1 + error * error)
                for i in range(8):
                    for j in range(9):
                        system[i, j] += weight * slopes[i] * slopes[j]
        for i in range(8):
            precision = (ALIGNMENT_SPREAD * (1 if i in (2, 5) else 2)) ** -2.0
            system[i, i] += precision
            system[i, 8] -= precision * step[i]
        solve(system)
        for i in range(8):
            step[i] = min(max(step[i] + system[i, 8], -0.4), 0.4)  # corners stay before the camera


@njit(cache=True, error_model="numpy")
def _local_agreement(
    luma: Floats, fine: Floats, weights: Floats, inliers: Floats
) -> tuple[float, float, float, float, float, float]:
    """The `Agreement` from `local` to `texture`. A window counts as far as either has texture."""
    (height, width), margin = luma.shape, 2 * MARGIN
    view = fine[margin : margin + 2 * height : 2, margin : margin + 2 * width : 2]
    _, _, spread, view_spread, _ = moments(luma, view, weights)
    parts, part_weights = np.zeros((3, 3), np.float64), np.zeros((3, 3), np.float64)
    disagreeing = away = away_weight = texture = 0.0
    for top in range(0, height - WINDOW + 1, STRIDE):
        for left in range(0, width - WINDOW + 1, STRIDE):
            own = luma[top : top + WINDOW, left : left + WINDOW]
            inside = weights[top : top + WINDOW, left : left + WINDOW]
            share, best, contrast, view_contrast = inside.sum() / WINDOW**2, -1.0, 0.0, 0.0
            if share < 0.25:
                continue
            for down, across in ((0, 0), (0, -2), (0, 2), (-2, 0), (2, 0)):
                y, x = margin + 2 * top + down, margin + 2 * left + across
                shifted = fine[y : y + 2 * WINDOW : 2, x : x + 2 * WINDOW : 2]
                _, _, first, second, both = moments(own, shifted, inside)
                first, second = first / (spread + 4), second / (view_spread + 4)
                both /= math.sqrt((spread + 4) * (view_spread + 4))
                best = max(best, (both + 0.004) / math.sqrt((first + 0.004) * (second + 0.004)))
                if down == across == 0:
                    contrast, view_contrast = max(first, second), second
            weight = share * contrast / (contrast + FAINT_DETAIL**2 * 2)
            texture += STRIDE**2 * share * view_contrast / (view_contrast + FAINT_DETAIL**2 * 2)
            x_mid, y_mid, nearest = left + WINDOW / 2, top + WINDOW / 2, math.inf
            for point in range(len(inliers)):
                apart = (inliers[point, 0] - x_mid) ** 2 + (inliers[point, 1] - y_mid) ** 2
                nearest = min(nearest, apart)
            remote = weight * nearest / (nearest + WINDOW**2)
            away, away_weight = away + remote * best, away_weight + remote
            disagreeing += weight * min(max(2.5 * (0.75 - best), 0.0), 1.0)
            part = int(3 * y_mid / height), int(3 * x_mid / width)
            parts[part] += weight * best
            part_weights[part] += weight
    total = part_weights.sum() + 1e-9
    local = parts.sum() / total
    means = (parts + local) / (part_weights + 1)  # a part with little texture says little
    return (
        local,
        means.min(),
        means.max(),
        disagreeing / total,
        away / (away_weight + 1e-9),
        texture,
    )


def _colour_agreement(patch: Patch, view: Patch, weights: Floats) -> tuple[float, ...]:
    size = patch.chroma.shape[1::-1]
    shares = cv2.resize(weights, size, interpolation=cv2.INTER_AREA).ravel() ** 2 + 1e-6
    shares /= shares.sum()
    seen, known = (saturations(one).ravel() for one in (patch, view))
    seen_mean, known_mean = shares @ seen, shares @ known
    seen, known = seen - seen_mean, known - known_mean
    spread, view_spread = (float(shares @ np.abs(one) ** 2) + 1e-4 for one in (seen, known))
    covariance = float(shares @ (seen * known.conj()).real)
    gain = min(max(covariance / view_spread, 0.5), 1.5)  # cameras differ in saturation
    return (
        covariance / math.sqrt(spread * view_spread),
        math.sqrt(shares @ np.abs(seen - gain * known) ** 2),
        float(abs(seen_mean - gain * known_mean)),
        math.sqrt(view_spread),
    )


def saturations(patch: Patch) -> Array:
    """Each cell's chroma as a complex number, over its brightness, which shadows leave alone."""
    luma = cv2.resize(patch.luma, patch.chroma.shape[1::-1], interpolation=cv2.INTER_AREA)
    return np.asarray(
        (patch.chroma[..., 0] + 1j * patch.chroma[..., 1]) / (luma + luma.mean() / 2 + 1)
    )
