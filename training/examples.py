"""Queries whose right matches are known, made from unlabelled photos."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image

from bestfirst_common.features.sift import Extraction, Scale, detect
from bestfirst_common.features.view import USEFUL_SIZE
from bestfirst_proto.arrays import Array, Floats, Ints, Mask
from bestfirst_proto.codec import root_sift
from training.disturbance import disturb
from training.photo_pairs import PhotoPair

RENDER_PIXELS = 420
QUERY_SCALE = Scale(480, useful_size=2 * USEFUL_SIZE)
RENDERED_STRENGTHS = (0.7, 1.0, 1.2)
REAL_STRENGTHS = (0.1, 0.4, 0.6)
"""A real pair differs already, so it is disturbed less."""


@dataclass(frozen=True)
class Example:
    query: Extraction
    view: int
    real: bool
    """Whether the view is another photo than the one that the query was made from."""
    visible: Mask
    """(n,): whether the view shows the place of each query feature."""
    partners: Ints
    """(n,): the view's feature at the same place, size and angle, or -1."""


def make_examples(
    paths: Sequence[Path], views: Sequence[Extraction], pairs: Sequence[PhotoPair], rng: Generator
) -> Iterator[Example]:
    for pair in [*pairs, *(PhotoPair(photo, photo, np.eye(3)) for photo in range(len(paths)))]:
        with Image.open(paths[pair.query]) as image:
            image.thumbnail((RENDER_PIXELS, RENDER_PIXELS))
            colours = np.asarray(image.convert("RGB"))
        real = pair.query != pair.view
        for strength in REAL_STRENGTHS if real else RENDERED_STRENGTHS:
            grey, sources = disturb(colours, strength, rng)
            query = detect(grey, QUERY_SCALE)
            if len(query.features) >= 32:
                visible, partners = _pair_up(query, sources, pair, views[pair.view])
                yield Example(query, pair.view, real, visible, partners)


def _carry(points: Floats, sources: Floats, pair: PhotoPair) -> Floats:
    """Where points of the disturbed photo lie in the view."""
    longer = max(sources.shape)
    where = (points * longer - 0.5).astype(np.float32)[None]
    found: Array = cv2.remap(
        sources, where, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    return np.asarray(cv2.perspectiveTransform((found + 0.5) / longer, pair.view_from_query)[0])


def _expected_keypoints(keypoints: Floats, sources: Floats, pair: PhotoPair) -> Floats:
    points, sizes, angles = keypoints[:, :2], keypoints[:, 2:3], keypoints[:, 3]
    along = np.column_stack([np.cos(angles), np.sin(angles)]) * sizes
    across = along[:, ::-1] * (-1, 1)
    u, v = (
        _carry(points + step, sources, pair) - _carry(points - step, sources, pair)
        for step in (along, across)
    )
    size = np.sqrt(np.abs(u[:, 0] * v[:, 1] - u[:, 1] * v[:, 0]) + 1e-12) / 2
    # The angle is a gradient's, so it stays square to the edge, which runs across.
    return np.column_stack([_carry(points, sources, pair), size, np.arctan2(-v[:, 0], v[:, 1])])


def _pair_up(
    query: Extraction, sources: Floats, pair: PhotoPair, view: Extraction
) -> tuple[Mask, Ints]:
    expected = _expected_keypoints(query.features.keypoints, sources, pair)
    visible = ((expected[:, :2] > 0) & (expected[:, :2] < view.extent)).all(axis=1)
    actual = view.features.keypoints
    # A homography fits a real building only roughly.
    reach = 0.4 * expected[:, 2] + (0.002 if pair.query == pair.view else 0.006)
    rows, others = np.nonzero(np.abs(expected[:, :1] - actual[:, 0]) < reach[:, None])
    mine, theirs = expected[rows], actual[others]
    agree = (
        (np.hypot(*(mine[:, :2] - theirs[:, :2]).T) < reach[rows])
        & (np.abs(np.log(mine[:, 2] / theirs[:, 2])) < 0.35)
        & (np.cos(mine[:, 3] - theirs[:, 3]) > 0.9)
    )
    rows, others = rows[agree], others[agree]
    likeness = root_sift(query.features.descriptors[rows]) * root_sift(
        view.features.descriptors[others]
    )
    order = np.argsort(likeness.sum(axis=1))
    partners = np.full(len(expected), -1)
    partners[rows[order]] = others[order]
    return np.asarray(visible), partners
