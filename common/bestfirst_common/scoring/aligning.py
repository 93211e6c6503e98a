"""Aligning a query's candidates with its patches, and not again while their fits stay the same."""

from collections.abc import Iterator, Mapping
from functools import lru_cache

import numpy as np

from bestfirst_common.geometry.pixels import Pair, Patch, align, render
from bestfirst_common.imaging.patches import corners_of, mapped
from bestfirst_common.scoring.patches import Pictures, Window, pixels_needed
from bestfirst_proto.arrays import Floats, Records

SAME_START = 1.5
"""In patch pixels. From two fits that are this close, the alignment finds the same one."""
KEPT_PICTURES = 6
"""The catalog does not cache large ones, and a query's close-ups need the same few."""


class Aligner:
    def __init__(self, pictures: Pictures) -> None:
        self.pictures = lru_cache(KEPT_PICTURES)(pictures)
        self._known: dict[tuple[Patch | None, int, int], tuple[Pair, list[Floats]]] = {}
        """The best pair for a patch and a view, and the corners of the fits that were tried."""

    def pairs(
        self, candidates: Records, starts: Mapping[int, Floats], window: Window, patch: Patch | None
    ) -> Iterator[tuple[int, Pair]]:
        """Some rows' views, aligned with the patch or else with the first of them.

        `starts` has each row's `view_from_patch`. A view is aligned only when it is asked for.
        """
        for row, start in starts.items():
            if pair := self.pair(candidates[row], start, window, patch):
                yield row, pair
                patch = pair.patch

    def pair(
        self, candidate: np.void, view_from_patch: Floats, window: Window, patch: Patch | None
    ) -> Pair | None:
        """None if the view is gone. Without a patch, the view is paired with itself."""
        key, view = int(candidate["object"]), int(candidate["view"])
        size = window.width, window.height
        best, tried = self._known.get((patch, key, view), (None, []))
        corners = mapped(view_from_patch, corners_of(*size))
        reach = SAME_START * np.ptp(corners, axis=0).max() / max(size)
        if any(np.abs(corners - earlier).max() < reach for earlier in tried):
            return best
        if not (picture := self.pictures(key, view, pixels_needed(view_from_patch, *size))):
            return best
        if patch is None:
            rendering = render(picture, view_from_patch, *size)
            return Pair(rendering, rendering)
        pair = Pair(patch, align(picture, view_from_patch, patch))
        best = best if best and best.detail >= pair.detail else pair
        found = mapped(pair.view.view_from_patch, corners_of(*size))
        self._known[patch, key, view] = best, [*tried, corners, found]
        return best
