"""Telling apart objects whose views are nearly one picture: volumes, colourways and copies.

The stored views show where they differ, and the client is asked for a patch of just that place.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from bestfirst_common.geometry.evidence import Evidence
from bestfirst_common.geometry.pixels import Patch, Rendering, align, moments, render, saturations
from bestfirst_common.imaging.fingerprint import visible_difference
from bestfirst_common.scoring.assessment import Assessment, Assessor
from bestfirst_common.scoring.patches import Asking, Window, pixels_needed
from bestfirst_proto.arrays import Floats

COMPARED_CELLS = 768
"""Views are compared at about 96 × 128 pixels. A difference of under two of them goes unseen."""
PATCH_CELLS = 25
PATCH_SIDES = (1 / 8, 1 / 5, 1 / 3, 1 / 2)
"""Of the view's longer side. The smallest that holds most of the differences is asked for."""
ROUNDS = 2
CLEAR_WIN = 0.5
"""An edition loses to one that leaves at most this share of its error..."""
GOOD_FIT = 0.35
"""...and of the difference between the two. An edition that is in no catalog fits neither."""
FEATURE_LEAD = 0.6
"""Without pixels, an edition with less than this share of the best llr loses."""


def tell_apart(
    assessor: Assessor, evidence: Evidence, editions: Sequence[Assessment]
) -> Asking[tuple[list[Assessment], bool]]:
    """Those of `editions` that the photo may show, and whether they are copies of one picture."""
    candidates, first = evidence.candidates, editions[0]
    own = candidates[first.row]
    frame = Window.on(0, np.eye(3), 0j, complex(*own["view_extent"]), COMPARED_CELLS)
    query_from_frame = np.linalg.solve(first.view_from_query, frame.query_from_patch)
    in_photo = Window(int(own["photo"]), query_from_frame, frame.width, frame.height)
    starts = {one.row: one.view_from_query @ query_from_frame for one in editions}
    views = _renderings(assessor, evidence, starts, in_photo, None)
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
        left = _unbeaten(patch, _renderings(assessor, evidence, starts, window, patch))
    if not has_looked:
        most = candidates["llr"][left].max()
        left = [row for row in left if candidates[row]["llr"] >= FEATURE_LEAD * most]
    are_copies = not any(_difference(views[left[0]], views[row]).any() for row in left[1:])
    return [one for one in editions if one.row in left], are_copies


def _renderings(
    assessor: Assessor,
    evidence: Evidence,
    view_from_patch: dict[int, Floats],
    window: Window,
    target: Patch | None,
) -> dict[int, Rendering]:
    """Some candidates' views, aligned with `target` or else with the first of them."""
    renderings, size = {}, (window.width, window.height)
    for row, start in view_from_patch.items():
        one = evidence.candidates[row]
        if picture := assessor.pictures(one["object"], one["view"], pixels_needed(start, *size)):
            renderings[row] = (
                align(picture, start, target) if target else render(picture, start, *size)
            )
            target = target or renderings[row]
    return renderings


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


def _unbeaten(patch: Patch, views: dict[int, Rendering]) -> list[int]:
    """The rows that no other fits clearly better, in grey or in colour. Best first."""
    weights = patch.weights * np.max([view.weights for view in views.values()], axis=0)
    errors = {row: _errors(patch, view, weights) for row, view in views.items()}

    def beats(row: int, other: int) -> bool:
        apart = _errors(views[row], views[other], weights)
        return bool((errors[row] < np.minimum(CLEAR_WIN * errors[other], GOOD_FIT * apart)).any())

    winners = {min(errors, key=lambda row: errors[row][channel]) for channel in range(2)}
    left = [row for row in views if not any(beats(winner, row) for winner in winners - {row})]
    return sorted(left or views, key=lambda row: errors[row].prod())


def _errors(patch: Patch, view: Patch, weights: Floats) -> Floats:
    """What is left unexplained in grey, and in colour. Each has a floor, for noise."""
    _, _, spread, view_spread, covariance = moments(patch.luma, view.luma, weights)
    grey = 1 - max(covariance, 0) ** 2 / (spread * view_spread + 1e-9)
    shares = cv2.resize(weights, patch.chroma.shape[1::-1], interpolation=cv2.INTER_AREA) + 1e-6
    offsets = saturations(patch) - saturations(view)
    tint = np.average(offsets, weights=shares)  # mostly the light's, so it counts for less
    colour = np.average(np.abs(offsets - 0.6 * tint) ** 2, weights=shares)
    return np.array([grey + 0.01, colour + 2e-4 if patch.has_colour else 1.0])
