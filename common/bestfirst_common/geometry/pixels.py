"""How well a stored view agrees with a patch of the query photo, pixel for pixel.

The view is warped onto the patch by its fit, and the fit is refined on the pixels (Lucas and
Kanade, 1981). Light and exposure must not matter to any of the measures.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import cv2
import numpy as np
from numba import njit

from bestfirst_common.geometry.comparator import Comparison, compare
from bestfirst_common.geometry.homography import solve
from bestfirst_common.imaging.backdrop import object_outline
from bestfirst_common.imaging.patches import as_ycbcr, corners_of, resample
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
    def decode(cls, photo: bytes | Array, longest: int) -> Self:
        colours = as_ycbcr(read_photo(photo, longest=longest, colour=True).pixels)
        height, width = colours.shape[:2]
        # Every small mark is kept, since it may be what tells one edition from another.
        hull = object_outline(colours, speck=0)
        corners = corners_of(width, height) if hull is None else hull * max(height, width)
        mask = np.zeros((height, width), np.uint8)
        cv2.fillConvexPoly(mask, np.rint(corners).astype(np.int32), (255,))
        mask[[0, -1]] = mask[:, [0, -1]] = 0  # the edges repeat outside the view
        low, high = (complex(*end) / max(height, width) for end in (corners.min(0), corners.max(0)))
        return cls(cv2.merge([colours, mask]), (low, high))

    @cached_property
    def outline(self) -> Floats | None:
        """(n, 2): the object's, in longer sides, if it stands on a backdrop."""
        return object_outline(self.pixels[..., :3])


@dataclass(frozen=True, eq=False)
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

    @cached_property
    def has_colour(self) -> bool:
        return bool(np.abs(self.chroma).max() > COLOURLESS)


@dataclass(frozen=True, eq=False)
class Rendering(Patch):
    view_from_patch: Floats
    """(3, 3): from the patch's pixels to the view's longer sides."""
    colours: Floats
    """float32 (h, w, 3): Y, Cb and Cr."""
    fine: Floats
    """The luma at twice the resolution, with the MARGIN."""


class Agreement(NamedTuple):
    """Correlations run from −1 to 1. NaN is not known."""

    likeness: float
    """The comparator's log odds that both show the same thing."""
    worst_cell: float
    """Its highest log odds that a cell shows something else."""
    differing: float
    """The share of the cells that it expects to."""
    detail: float
    colour: float = math.nan
    colour_error: float = math.nan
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


@dataclass(frozen=True, eq=False)
class Pair:
    """A patch, and a view that is aligned with it."""

    patch: Patch
    view: Rendering

    @cached_property
    def weights(self) -> Floats:
        return self.patch.weights * self.view.weights

    @cached_property
    def detail(self) -> float:
        return correlation(self.patch.detail, self.view.detail, self.weights)

    @cached_property
    def agreement(self) -> Agreement:
        patch, view, weights = self.patch, self.view, self.weights
        has_colour = patch.has_colour and view.has_colour
        return Agreement(
            self._comparison.likeness,
            float(self._comparison.differences.max()),
            float(self._doubts.sum() * CELL**2 / (weights.sum() + 1)),
            self.detail,
            *(_colour_agreement(patch, view, weights) if has_colour else ()),
        )

    def most_doubtful(self, share: float, count: int) -> list[complex]:
        """The centres of `count` squares, in patch pixels, where a difference is likeliest.

        Each has `share` squared of the patch's area.
        """
        height, width = self.weights.shape
        doubts = cv2.resize(self._doubts + 1e-4, (width, height)) * self.weights
        side, centres = max(round(share * math.sqrt(height * width)), 1), []
        for _ in range(count):
            sums = cv2.blur(doubts, (side, side), anchor=(0, 0))
            within = sums[: max(height - side, 0) + 1, : max(width - side, 0) + 1]
            left, top = cv2.minMaxLoc(within)[3]
            doubts[top : top + side, left : left + side] *= -1  # so the next lies elsewhere
            centres.append(complex(left + side / 2, top + side / 2))
        return centres

    @cached_property
    def _comparison(self) -> Comparison:
        return compare(*comparator_inputs(self.patch, self.view))

    @cached_property
    def _doubts(self) -> Floats:
        """For each cell, the probability that it differs."""
        return 0.5 + 0.5 * np.tanh(self._comparison.differences / 2)


def comparator_inputs(patch: Patch, view: Patch) -> tuple[Floats, Floats]:
    """Both patches as channels, with the light and the camera's tint taken out as far as can be."""
    weights = patch.weights * view.weights
    mean, view_mean, spread, view_spread, _ = moments(patch.luma, view.luma, weights)
    pixels = cv2.merge(
        [
            (patch.luma - np.float32(mean)) / np.float32(math.sqrt(spread) + 4) * weights,
            (view.luma - np.float32(view_mean)) / np.float32(math.sqrt(view_spread) + 4) * weights,
            patch.detail * weights,
            view.detail * weights,
            patch.detail * view.detail * weights,
            patch.luma * np.float32(1 / 128) * weights,
            weights,
        ]
    )
    shares = cv2.resize(weights, patch.chroma.shape[1::-1], interpolation=cv2.INTER_AREA)
    shares *= patch.has_colour and view.has_colour
    seen, known = saturations(patch), saturations(view)
    moved = seen - known - (shares * (seen - known)).sum() / (shares.sum() + 1e-6)
    colours = np.stack([seen, known, 2 * moved, np.abs(seen - known) + 2j * np.abs(moved)], axis=2)
    cells = np.dstack(
        [(8 * colours * shares[..., None]).astype(np.complex64).view(np.float32), shares]
    )
    return np.asarray(pixels, np.float32), np.asarray(cells, np.float32)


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


def _colour_agreement(patch: Patch, view: Patch, weights: Floats) -> tuple[float, ...]:
    size = patch.chroma.shape[1::-1]
    shares = cv2.resize(weights, size, interpolation=cv2.INTER_AREA).ravel() ** 2 + 1e-6
    shares /= shares.sum()
    seen, known = (saturations(one).ravel() for one in (patch, view))
    seen, known = seen - shares @ seen, known - shares @ known
    spread, view_spread = (float(shares @ np.abs(one) ** 2) + 1e-4 for one in (seen, known))
    covariance = float(shares @ (seen * known.conj()).real)
    gain = min(max(covariance / view_spread, 0.5), 1.5)  # cameras differ in saturation
    return (
        covariance / math.sqrt(spread * view_spread),
        math.sqrt(shares @ np.abs(seen - gain * known) ** 2),
        math.sqrt(view_spread),
    )


def saturations(patch: Patch) -> Array:
    """Each cell's chroma as a complex number, over its brightness, which shadows leave alone."""
    luma = cv2.resize(patch.luma, patch.chroma.shape[1::-1], interpolation=cv2.INTER_AREA)
    return np.asarray(
        (patch.chroma[..., 0] + 1j * patch.chroma[..., 1]) / (luma + luma.mean() / 2 + 1)
    )
