import numpy as np
import pytest

from bestfirst_common.geometry.pixels import Picture, agreement, align, render
from bestfirst_common.imaging.patches import corners_of, mapped
from bestfirst_common.imaging.stored_photo import encode_jpeg
from tests.support.pictures import picture

VIEW_FROM_PATCH = np.array([[0.012, 0.001, 0.2], [0, 0.013, 0.15], [0.002, 0, 1]])
INLIERS = np.array([[0.3, 0.3]])


def stored(pixels):
    return Picture.decode(encode_jpeg(pixels), 200)


def agreement_with(pixels):
    patch = render(stored(picture(0)), VIEW_FROM_PATCH, 32, 24)
    return agreement(patch, align(stored(pixels), VIEW_FROM_PATCH, patch), INLIERS)


def test_alignment_recovers_a_planted_shift():
    view, corners = stored(picture(0)), corners_of(32, 24)
    rough = VIEW_FROM_PATCH @ [[1, 0, 1.2], [0, 1, -0.8], [0, 0, 1]]
    aligned = align(view, rough, render(view, VIEW_FROM_PATCH, 32, 24)).view_from_patch
    assert mapped(np.linalg.solve(VIEW_FROM_PATCH, aligned), corners) == pytest.approx(
        corners, abs=0.4
    )


def test_the_same_picture_agrees_in_dim_light_and_another_does_not():
    dim, other = agreement_with(picture(0) // 2 + 20), agreement_with(picture(1))
    assert min(dim.grey, dim.detail, dim.local, dim.colour) > 0.9
    assert max(other.grey, other.detail, other.local, other.colour) < 0.5


def test_a_picture_without_colour_says_nothing_about_it():
    assert np.isnan(agreement_with(picture(0).mean(axis=2).astype(np.uint8)).colour)
