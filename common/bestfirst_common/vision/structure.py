"""What some views of one thing share: its tracks, and their places in space."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bestfirst_common.vision.cameras import PIXEL, Observations
from bestfirst_common.vision.planes import snapped_to_planes
from bestfirst_common.vision.tracks import link_tracks, representatives
from bestfirst_common.vision.views import View
from bestfirst_proto.arrays import Floats, Ints
from bestfirst_proto.features import Features

if TYPE_CHECKING:
    from bestfirst_common.vision.reconstruction import Part

NOISE_DOUBLES_AT = 8 * PIXEL
"""A keypoint of this size is twice as noisy as a tiny one."""
PARALLAX_DOUBT = 8
"""A parallax under this many median reprojection errors may be noise.
Larger calls more posters flat, and more façades."""
LEAST_NOISE = 0.02 * PIXEL


@dataclass(frozen=True)
class Structure:
    """t tracks, those seen in most views first and then the best; and their m observations."""

    descriptors: Ints
    """uint8 (t, 128)."""
    positions: Floats
    """float32 (t, 3), normalised within each part, or NaN."""
    parts: Ints
    """int8 (t,), or -1."""
    tracks: Ints
    """(m,), ascending."""
    views: Ints
    """(m,), ascending within a track."""
    keypoints: Floats
    """(m, 4)."""
    ranks: Ints
    """(m,): each observation's place in its view's best-first order."""


def find_structure(views: Sequence[View]) -> Structure:
    features = Features.join([view.features for view in views])
    ranks = np.concatenate([np.arange(len(view.features)) for view in views])
    seen = link_tracks(views)
    order = np.lexsort((np.bincount(seen.tracks, ranks), -np.bincount(seen.tracks)))
    seen = Observations(np.argsort(order)[seen.tracks], seen.views, seen.xy)
    rows = np.argsort(seen.tracks, kind="stable")
    sizes = np.zeros(len(order))
    sizes[seen.tracks] = features.keypoints[:, 2]
    return Structure(
        representatives(seen.tracks, features.descriptors, len(order)),
        *_place(views, seen, sizes),
        seen.tracks[rows],
        seen.views[rows],
        features.keypoints[rows],
        ranks[rows],
    )


def _normalised(points: Floats) -> Floats:
    """`points` with their median at the origin and their median distance from it 1."""
    centred = points - np.median(points, axis=0)
    return np.asarray(centred / max(np.median(np.linalg.norm(centred, axis=1)), 1e-9))


def _place(views: Sequence[View], seen: Observations, sizes: Floats) -> tuple[Floats, Ints]:
    """The position and the part of each track, given the size of one of its keypoints."""
    track_count = len(sizes)
    positions = np.full((track_count, 3), np.nan, np.float32)
    parts = np.full(track_count, -1, np.int8)
    if track_count < len(seen.tracks):
        # SciPy takes long to load, and only overlapping photos need it.
        from bestfirst_common.vision.reconstruction import reconstruct

        for number, part in enumerate(reconstruct(views, seen)):
            placed = np.isfinite(part.points[:, 0])
            positions[placed] = _normalised(_denoised(part, seen, sizes))
            parts[placed] = number
    return positions, parts


def _denoised(part: "Part", seen: Observations, sizes: Floats) -> Floats:
    """The points that `part` places. Errors across the rays show how much to doubt their depths."""
    placed = np.isfinite(part.points[:, 0])
    seen = seen[placed[seen.tracks] & np.isin(seen.views, part.views)]
    seen = Observations(seen.tracks, np.searchsorted(part.views, seen.views), seen.xy)
    coarseness = 1 + sizes / NOISE_DOUBLES_AT
    noise = np.median(part.cameras.errors(seen, part.points) / coarseness[seen.tracks])
    parallaxes = part.angles[placed] * part.cameras.focals[0]
    doubts = PARALLAX_DOUBT * max(noise, LEAST_NOISE) * coarseness[placed] / parallaxes
    return snapped_to_planes(part.points[placed], doubts)
