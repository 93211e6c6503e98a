"""Telling apart objects whose views are nearly one picture: volumes, colourways and copies.

The stored views show where they differ, and the client is asked for a patch of just that place.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from bestfirst_common.geometry.evidence import Evidence
from bestfirst_common.geometry.pixels import Pair, Patch, Rendering, moments, saturations
from bestfirst_common.imaging.fingerprint import visible_difference
from bestfirst_common.scoring.assessment import Assessment, Assessor
from bestfirst_common.scoring.patches import Asking, Window
from bestfirst_proto.arrays import Floats

COMPARED_CELLS = 768
"""Views are compared at about 96 × 128 pixels. A difference of under two of them goes unseen."""
PATCH_CELLS = 25
PATCH_SIDES = (1 / 8, 1 / 5, 1 / 3, 1 / 2)
"""Of the view's longer side. The smallest that holds most of the differences is asked for."""
ROUNDS = 2
BLURS = (0.3, 0.7, 1.1, 1.6)
"""In patch pixels. A photo is softer than a scan, so the views are blurred until one fits best."""
GOOD_FIT = 0.12
"""A view that leaves more of a patch's grey unexplained is not what the photo shows there."""
CLEAR_WIN = 0.5
"""An edition loses when its error exceeds another's by this share of their difference."""
COLOUR_FIT = 0.35
"""To win by colour, an edition's own error must stay below this share of that difference."""
RECOLOURED = 0.015
"""Editions that differ in grey are told apart by colour only if that differs by this much."""
UNLIKE, LIKE = -3.0, 1.5
"""The comparator's likeness below which the photo does not show an edition, and above which it
does. Between them, or if two editions pass, the errors in grey and colour decide."""
FEATURE_LEAD = 0.6
"""Without pixels, an edition with less than this share of the best llr loses."""


def tell_apart(
    assessor: Assessor, evidence: Evidence, editions: Sequence[Assessment]
) -> Asking[tuple[list[Assessment], bool]]:
    """Those of `editions` that the photo may show, and whether they are copies of one picture."""
    aligner, candidates, first = assessor.aligner, evidence.candidates, editions[0]
    own = candidates[first.row]
    frame = Window.on(0, np.eye(3), 0j, complex(*own["view_extent"]), COMPARED_CELLS)
    query_from_frame = np.linalg.solve(first.view_from_query, frame.query_from_patch)
    in_photo = Window(int(own["photo"]), query_from_frame, frame.width, frame.height)
    starts = {one.row: one.view_from_query @ query_from_frame for one in editions}
    views = {row: pair.view for row, pair in aligner.pairs(candidates, starts, in_photo, None)}
    unseen = in_photo.within(assessor.patches.extent(in_photo.photo))

    left, has_looked = list(views), False
    for attempt in range(ROUNDS + 1):
        differences = sum(_difference(views[left[0]], views[row]) for row in left[1:]) * unseen
        if attempt == ROUNDS or not np.any(differences):
            break
        low, high = _most_different(differences)
        unseen[int(low.imag) : int(high.imag), int(low.real) : int(high.real)] = 0
        wanted = Window.on(in_photo.photo, query_from_frame, low, high, PATCH_CELLS)
        if not (seen := (yield from assessor.patches.at(wanted))):
            break
        (window, patch), has_looked = seen, True
        frame_from_patch = np.linalg.solve(query_from_frame, window.query_from_patch)
        starts = {row: views[row].view_from_patch @ frame_from_patch for row in left}
        unbeaten = _unbeaten(patch, dict(aligner.pairs(candidates, starts, window, patch)))
        if not unbeaten:  # the place is hidden, or the photo shows an edition that is not here
            break
        left = unbeaten
    if not has_looked:
        most = candidates["llr"][left].max()
        left = [row for row in left if candidates[row]["llr"] >= FEATURE_LEAD * most]
    are_copies = not any(_difference(views[left[0]], views[row]).any() for row in left[1:])
    return [one for one in editions if one.row in left], are_copies


def _difference(one: Rendering, other: Rendering) -> Floats:
    return visible_difference(one.colours, other.colours) * np.maximum(one.weights, other.weights)


def _most_different(differences: Floats) -> tuple[complex, complex]:
    """The corners of a box, in pixels of `differences`."""
    for share in PATCH_SIDES:
        side = round(share * max(differences.shape))
        sums = cv2.boxFilter(
            differences, -1, (side, side), normalize=False, borderType=cv2.BORDER_CONSTANT
        )
        if sums.max() > 0.8 * differences.sum():
            centre = complex(*np.argwhere(sums > 0.98 * sums.max()).mean(axis=0)[::-1])
            low, high = centre - side * (0.6 + 0.6j), centre + side * (0.6 + 0.6j)
            return complex(max(low.real, 0), max(low.imag, 0)), high
    return 0j, complex(*differences.shape[::-1])


def _unbeaten(patch: Patch, pairs: dict[int, Pair]) -> list[int]:
    """The rows that no other fits clearly better. Empty if the patch shows none of them."""
    likeness = {row: pair.agreement.likeness for row, pair in pairs.items()}
    possible = [row for row in pairs if likeness[row] >= UNLIKE]
    if not possible or (len(possible) == 1 and likeness[possible[0]] > LIKE):
        return possible
    renderings = {row: pair.view for row, pair in pairs.items()}
    weights = patch.weights * np.max([view.weights for view in renderings.values()], axis=0)
    views = min(
        ({row: _blurred(view, blur) for row, view in renderings.items()} for blur in BLURS),
        key=lambda views: min(_grey_error(patch, view, weights) for view in views.values()),
    )
    grey = {row: _grey_error(patch, view, weights) for row, view in views.items()}
    colour = {row: _colour_error(patch, view, weights) for row, view in views.items()}
    by_grey, by_colour = (min(errors, key=errors.__getitem__) for errors in (grey, colour))
    grey_apart = {row: _grey_error(views[by_grey], view, weights) for row, view in views.items()}
    fits_grey = grey[by_grey] < GOOD_FIT

    def is_beaten(row: int) -> bool:
        if fits_grey and grey[row] - grey[by_grey] > CLEAR_WIN * max(
            grey_apart[row], grey[by_grey]
        ):
            return True
        colour_apart = _colour_error(views[by_colour], views[row], weights)
        colour_bar = min(CLEAR_WIN * colour[row], COLOUR_FIT * colour_apart)
        is_recoloured = colour_apart > RECOLOURED or grey_apart[row] < GOOD_FIT
        return is_recoloured and colour[by_colour] < colour_bar

    left = [row for row in views if not is_beaten(row)]
    is_told = fits_grey or len(left) < len(views) or max(grey_apart.values()) < GOOD_FIT
    return [row for row in left if is_told and row in possible]


def _blurred(view: Patch, sigma: float) -> Patch:
    return Patch(
        np.asarray(cv2.GaussianBlur(view.luma, (0, 0), sigma), np.float32),
        view.chroma,
        view.weights,
    )


def _grey_error(patch: Patch, view: Patch, weights: Floats) -> float:
    """The share of the variance that is left unexplained. Both errors have a floor, for noise."""
    _, _, spread, view_spread, covariance = moments(patch.luma, view.luma, weights)
    return 1.01 - max(covariance, 0) ** 2 / (spread * view_spread + 1e-9)


def _colour_error(patch: Patch, view: Patch, weights: Floats) -> float:
    shares = cv2.resize(weights, patch.chroma.shape[1::-1], interpolation=cv2.INTER_AREA) + 1e-6
    offsets = saturations(patch) - saturations(view)
    tint = np.average(offsets, weights=shares)  # mostly the light's, so it counts for less
    error = np.average(np.abs(offsets - 0.6 * tint) ** 2, weights=shares)
    return float(error) + 2e-4 if patch.has_colour else 1.0
