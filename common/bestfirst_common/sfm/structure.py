"""From the views of one thing to its tracks and their 3D points, for objects and for queries.

The steps are: match the views, reconstruct, snap noisy points to planes, and normalise.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from bestfirst_common.features.query import TIERS, Tier, query_features
from bestfirst_common.features.selection import repeats
from bestfirst_common.features.sift import Scale
from bestfirst_common.imaging.photo import Photo
from bestfirst_common.sfm.cameras import PIXEL, Observations
from bestfirst_common.sfm.matching import DescribedPhoto, build_tracks, representatives
from bestfirst_common.sfm.two_view import MIN_INLIERS
from bestfirst_proto.arrays import Array, Floats, Ints, Mask
from bestfirst_proto.features import Features

if TYPE_CHECKING:
    from bestfirst_common.sfm.reconstruction import Component

_Map = Callable[[Floats], Array]

NOISE_DOUBLES_AT = 8 * PIXEL
"""A keypoint of this size is twice as noisy as a tiny one."""
PARALLAX_NOISE = 8
"""A parallax under this many median reprojection errors may be noise.
Larger calls more posters flat, and more façades."""
LEAST_NOISE = 0.02 * PIXEL

PLANES = 3
"""How many planes are looked for: say a poster, the wall behind it and the floor."""
PLANE_TRIES = 100
FRINGE = 3
"""Points within this many tolerances of a plane are its noisiest, and no plane of their own."""

MATCHING_TIER = Tier(Scale(560, most=900), 900, 0.5, 0.6)
"""A query's photos are matched at one scale. A larger one is slower, and its finer features on
a box's slanted faces seldom match the catalog's."""
PLANE_TURN = 5
"""A smaller plane gets one in so many of a query's first features. The best are mostly on one face
of a box, which by themselves would show it as flat."""
LEAST_TRACKS_SENT = 504
"""After these and all that have a position, a query goes on at the large scale."""


@dataclass(frozen=True)
class Structure:
    """t tracks, those seen in most views first and then the best; and their m observations."""

    descriptors: Ints
    """uint8 (t, 128)."""
    positions: Floats
    """float32 (t, 3), or NaN. Each component has median 0 and median radius 1."""
    components: Ints
    """int8 (t,), or -1."""
    planes: Ints
    """int8 (t,): which of its component's largest planes each lies on, or -1."""
    tracks: Ints
    """(m,), ascending."""
    views: Ints
    """(m,), ascending within a track."""
    keypoints: Floats
    """(m, 4)."""
    ranks: Ints
    """(m,): each observation's place in its view's best-first order."""


def find_structure(views: Sequence[DescribedPhoto]) -> Structure:
    features = Features.join([view.features for view in views])
    ranks = np.concatenate([np.arange(len(view.features)) for view in views])
    seen = build_tracks(views)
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


def multi_view_features(photos: Sequence[Photo]) -> Iterator[Features]:
    """The photos' tracks, those with a position first; and then each photo's finer features."""
    views = list(map(DescribedPhoto, photos, _features_of_each(photos, MATCHING_TIER), strict=True))
    tracks = _in_sending_order(find_structure(views))
    tracks = tracks[: max(LEAST_TRACKS_SENT, np.isfinite(tracks.positions[:, 0]).sum())]
    if len(tracks):
        yield tracks
    finer = []
    for number, own in enumerate(_features_of_each(photos, TIERS[-1])):
        own = own[~repeats(own.keypoints, tracks.keypoints[tracks.photos == number])]
        finer.append(replace(own, photos=np.full(len(own), number, np.uint8)))
    ranks = np.concatenate([np.arange(len(own)) for own in finer])
    if len(ranks):
        yield Features.join(finer)[np.argsort(ranks, kind="stable")]


def _in_sending_order(structure: Structure) -> Features:
    """Each track as a feature, with its keypoint in the first photo that sees it."""
    sizes = np.bincount(structure.tracks)
    first = np.cumsum(sizes) - sizes
    # Separate components have separate frames, and a query has one: that of the first component.
    placed = structure.components == 0
    features = Features(
        structure.keypoints[first],
        np.where(placed[:, None], structure.positions, np.nan),
        structure.views[first].astype(np.uint8),
        structure.descriptors,
    )
    # Each photo that sees a track vouches for it, and more so the higher it ranks there.
    scores = np.bincount(structure.tracks, 1 / np.sqrt(structure.ranks + 3))
    order = np.lexsort((-scores, -sizes * placed))
    turns = np.arange(len(order))
    for plane in range(1, PLANES):
        members = np.flatnonzero((placed & (structure.planes == plane))[order])
        turns[members] = np.minimum(members, PLANE_TURN * np.arange(1, len(members) + 1))
    return features[order[np.argsort(turns, kind="stable")]]


def snapped_to_planes(points: Floats, tolerances: Floats) -> tuple[Floats, Ints]:
    """Move (n, 3) points along their rays from the origin, onto a plane that many of them share.

    Over a short baseline, depths are so noisy that a poster comes out as thick as a façade. Only
    the side that has the cameras knows how much noise to expect. No point's distance changes by a
    larger share than its `tolerances`. Also gives each point's plane, largest first, or -1.
    """
    points, free, planes = points.copy(), np.arange(len(points)), np.full(len(points), -1)
    for number in range(PLANES):
        if len(free) < MIN_INLIERS:
            break
        plane, members = _largest_plane(points[free], tolerances[free])
        if members.sum() < MIN_INLIERS:
            break
        points[free[members]] /= (points[free[members]] @ plane)[:, None]
        planes[free[members]] = number
        free = free[np.abs(points[free] @ plane - 1) > FRINGE * tolerances[free]]
    return points, planes


def ransac_plane(points: Floats, distances: _Map, cost: _Map, draw: tuple[int, int]) -> Floats:
    """Each point's distance from the best of some random planes (Fischler and Bolles 1981).

    `draw` is the number of samples and their size. `distances` maps the samples to (samples, n),
    and `cost` maps that to one number a sample.
    """
    table = distances(points[np.random.default_rng(0).integers(len(points), size=draw)])
    return np.asarray(table[cost(table).argmin()])


def _place(
    views: Sequence[DescribedPhoto], seen: Observations, sizes: Floats
) -> tuple[Floats, Ints, Ints]:
    """The position, component and plane of each track, given the size of one of its keypoints."""
    positions = np.full((len(sizes), 3), np.nan, np.float32)
    components, planes = np.full((2, len(sizes)), -1, np.int8)
    if len(sizes) < len(seen.tracks):
        # SciPy takes long to load, and only overlapping photos need it.
        from bestfirst_common.sfm.reconstruction import reconstruct

        for number, component in enumerate(reconstruct(views, seen)):
            placed = np.isfinite(component.points[:, 0])
            points, planes[placed] = _denoised(component, seen, sizes)
            points -= np.median(points, axis=0)
            positions[placed] = points / np.maximum(np.median(np.linalg.norm(points, axis=1)), 1e-9)
            components[placed] = number
    return positions, components, planes


def _denoised(component: Component, seen: Observations, sizes: Floats) -> tuple[Floats, Ints]:
    """The points that `component` places. Errors across the rays show how unsure depths are."""
    placed = np.isfinite(component.points[:, 0])
    seen = seen[placed[seen.tracks] & np.isin(seen.views, component.views)]
    seen = Observations(seen.tracks, np.searchsorted(component.views, seen.views), seen.xy)
    coarseness = 1 + sizes / NOISE_DOUBLES_AT
    noise = np.median(component.cameras.errors(seen, component.points) / coarseness[seen.tracks])
    parallaxes = component.angles[placed] * component.cameras.focals[0]
    tolerances = PARALLAX_NOISE * max(noise, LEAST_NOISE) * coarseness[placed] / parallaxes
    return snapped_to_planes(component.points[placed], tolerances)


def _largest_plane(points: Floats, tolerances: Floats) -> tuple[Floats, Mask]:
    """The `plane` for which most points have `point @ plane` near 1, and those points."""
    members = tolerances > ransac_plane(
        points,
        lambda samples: np.abs(np.linalg.pinv(samples).sum(axis=2) @ points.T - 1),
        lambda distances: -(distances < tolerances).sum(axis=1),
        (PLANE_TRIES, 3),
    )
    weighted = points / tolerances[:, None]
    for _ in range(3):
        plane = np.linalg.lstsq(weighted[members], 1 / tolerances[members])[0]
        members = np.abs(points @ plane - 1) < tolerances
    return plane, members


def _features_of_each(photos: Sequence[Photo], tier: Tier) -> list[Features]:
    none = Features.of_one_photo(np.empty((0, 4), np.float32), np.empty((0, 128), np.uint8))
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda photo: next(query_features(photo, [tier]), none), photos))
