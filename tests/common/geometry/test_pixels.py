import cv2
import numpy as np
import pytest

from bestfirst_common.geometry.pixels import Pair, Picture, align, render
from bestfirst_common.imaging.patches import corners_of, mapped
from bestfirst_common.imaging.stored_photo import encode_jpeg
from tests.support.pictures import picture

VIEW_FROM_PATCH = np.array([[0.012, 0.001, 0.2], [0, 0.013, 0.15], [0.002, 0, 1]])


def stored(pixels):
    return Picture.decode(encode_jpeg(pixels), 200)


def pair_of(photo, view):
    patch = render(stored(photo), VIEW_FROM_PATCH, 32, 24)
    return Pair(patch, align(stored(view), VIEW_FROM_PATCH, patch))


def around(point, radius):
    """A mask of the picture, with a disc at a point of the patch."""
    shape = picture(0).shape[:2]
    x, y = mapped(VIEW_FROM_PATCH, np.array([[point.real, point.imag]]))[0] * max(shape)
    disc = cv2.circle(np.zeros(shape), (round(x), round(y)), round(radius * max(shape)), 1, -1)
    return disc[..., None]


def test_alignment_recovers_a_planted_shift():
    view, corners = stored(picture(0)), corners_of(32, 24)
    rough = VIEW_FROM_PATCH @ [[1, 0, 1.2], [0, 1, -0.8], [0, 0, 1]]
    aligned = align(view, rough, render(view, VIEW_FROM_PATCH, 32, 24)).view_from_patch
    assert mapped(np.linalg.solve(VIEW_FROM_PATCH, aligned), corners) == pytest.approx(
        corners, abs=0.4
    )


def test_the_same_picture_agrees_in_dim_light_and_another_does_not():
    dim, other = (pair_of(one, picture(0)).agreement for one in (picture(0) // 2 + 20, picture(1)))
    assert min(dim.detail, dim.colour) > 0.9 > 0.5 > max(other.detail, other.colour)
    assert dim.likeness > 0 > other.likeness
    assert dim.differing < 0.1 < 0.4 < other.differing


@pytest.mark.parametrize("place", [8 + 7j, 23 + 16j])
def test_another_picture_in_one_place_is_found_and_glare_is_overlooked(place):
    disc = around(place, 0.07)
    altered = pair_of(np.where(disc, picture(1), picture(0)), picture(0))
    glare = 0.8 * cv2.GaussianBlur(disc, (0, 0), 0.03 * max(disc.shape))[..., None]
    shining = pair_of((picture(0) + glare * (255 - picture(0))).astype(np.uint8), picture(0))
    assert altered.agreement.worst_cell > 2 > 1 > shining.agreement.worst_cell
    first, second = altered.most_doubtful(0.36, 2)
    assert abs(first - place) < 4 < abs(second - first)


def test_a_picture_without_colour_says_nothing_about_it():
    assert np.isnan(pair_of(picture(0), picture(0).mean(axis=2).astype(np.uint8)).agreement.colour)


def test_a_shaded_backdrop_is_not_part_of_the_object():
    studio = np.linspace((60, 70, 150), (170, 180, 250), 300).astype(np.uint8)[None].repeat(300, 0)
    studio[90:210, 75:225] = cv2.resize(picture(0), (150, 120))
    view = stored(studio)
    assert view.box == pytest.approx((0.25 + 0.3j, 0.75 + 0.7j), abs=0.03)
    assert view.pixels[..., 3].mean() / 255 == pytest.approx(0.2, abs=0.03)
