"""The seven-parameter Helmert transform between two reconstructions (Wu et al., eq. 1)."""

from dataclasses import dataclass

import numpy as np

from bestfirst_common.index.matches import Matches
from bestfirst_proto.arrays import Floats, Ints, Mask

TOLERANCE = 0.15
"""How far apart a right match's points may lie after the fit, in radii of the query."""
DEPTH_SLACK = 2.5
"""Triangulation is less sure along the line of sight, the query's z axis, by this factor."""
SCALE_RANGE = 5.0
"""Both point sets have radius 1. A scale past this would only gather points into a clump."""
SAMPLE_SIZE = 3


@dataclass(frozen=True)
class Helmert:
    """`scale * rotation @ point + translation`. Leading axes, if any, hold several transforms."""

    scale: Floats
    rotation: Floats
    translation: Floats

    def __call__(self, points: Floats) -> Floats:
        linear = self.scale[..., None, None] * self.rotation
        return points @ linear.swapaxes(-1, -2) + self.translation[..., None, :]


def fit_helmert(source: Floats, target: Floats) -> Helmert:
    """The least-squares `target_from_source` for (..., n, 3) corresponding points.

    The closed form of Umeyama (1991).
    """
    source_mean, target_mean = (p.mean(axis=-2, keepdims=True) for p in (source, target))
    source, target = source - source_mean, target - target_mean
    left, spreads, right = np.linalg.svd(target.swapaxes(-1, -2) @ source)
    handedness = np.sign(np.linalg.det(left @ right))  # a mirror image is no rotation
    left[..., 2] *= handedness[..., None]
    spreads[..., 2] *= handedness
    scale = spreads.sum(axis=-1) / np.maximum((source**2).sum(axis=(-2, -1)), 1e-12)
    rotation = left @ right
    moved_mean = scale[..., None, None] * source_mean @ rotation.swapaxes(-1, -2)
    return Helmert(scale, rotation, (target_mean - moved_mean)[..., 0, :])


def robust_helmert(
    catalog: Floats, query: Floats, weights: Floats, *, tries: int, seed: int = 0
) -> tuple[Helmert, Mask] | None:
    """The `query_from_catalog` that most weight agrees with, and its inliers.

    RANSAC on (n, 3) matched points, drawn by weight. None unless a point beyond a sample agrees.
    """
    if len(query) <= SAMPLE_SIZE:
        return None
    draws = np.random.default_rng(seed).random((tries, SAMPLE_SIZE)) * weights.sum(dtype=float)
    samples = np.searchsorted(np.cumsum(weights, dtype=float)[:-1], draws)
    agreeing = _agreeing(fit_helmert(catalog[samples], query[samples]), catalog, query)
    inliers = agreeing[(agreeing @ weights).argmax()]
    for _ in range(2):
        if inliers.sum() <= SAMPLE_SIZE:
            return None
        helmert = fit_helmert(catalog[inliers], query[inliers])
        inliers = _agreeing(helmert, catalog, query)
    return (helmert, inliers) if inliers.sum() > SAMPLE_SIZE else None


def helmert_inliers(matches: Matches, rows: Ints, weights: Floats, *, tries: int) -> Ints:
    """Those of one object's `rows` that agree with a robust fit, one to a feature and a track.

    The fit is to the component of the object that has the most of their `weights`.
    """
    pairs = matches.pairs
    features, tracks, components = (pairs[name][rows] for name in ("feature", "track", "component"))
    usable = (components >= 0) & np.isfinite(matches.features.positions[features, 0])
    # A track has a row for each view that sees it, but only one position.
    usable[1:] &= (features[1:] != features[:-1]) | (tracks[1:] != tracks[:-1])
    if not usable.any():
        return rows[:0]
    usable &= components == np.bincount(components[usable], weights[usable]).argmax()
    kept = np.flatnonzero(usable)
    kept = kept[np.argsort(-weights[kept], kind="stable")]
    catalog, query = pairs["position"][rows[kept]], matches.features.positions[features[kept]]
    fit = robust_helmert(catalog, query, weights[kept], tries=tries)
    kept = kept[fit[1]] if fit else kept[:0]
    for side in (features, tracks):
        kept = kept[np.sort(np.unique(side[kept], return_index=True)[1])]
    return rows[kept]


def _agreeing(query_from_catalog: Helmert, catalog: Floats, query: Floats) -> Mask:
    squares = (query_from_catalog(catalog) - query) ** 2 @ (1, 1, DEPTH_SLACK**-2)
    scale = query_from_catalog.scale[..., None]
    return np.asarray((squares < TOLERANCE**2) & (scale < SCALE_RANGE) & (scale > 1 / SCALE_RANGE))
