"""`object_outline`, from each of its sources."""

import cv2
import numpy as np
import pytest

from bestfirst import Catalog
from tests.support.pictures import picture

OBJECT = picture(1, (240, 300))
CORNERS = [(200, 90), (440, 90), (440, 390), (200, 390)]


def placed(background, left=200, top=90):
    pixels = background.copy()
    pixels[top : top + 300, left : left + 240, :3] = OBJECT
    pixels[top : top + 300, left : left + 240, 3:] = 255
    return pixels


def result_for(folder, views, photo=None, **options):
    with Catalog(folder, create=True) as catalog:
        catalog.add("box", views)
        photo = placed(picture(9, (640, 480))) if photo is None else photo
        return catalog.search(photo, early_stop=False, **options)


@pytest.mark.parametrize("backdrop", [(255, 255, 255), (20, 90, 40), (0, 0, 0, 0)])
def test_a_plain_or_transparent_backdrop_is_left_out(backdrop, tmp_path):
    view = placed(np.full((480, 640, len(backdrop)), backdrop, np.uint8), 100, 60)
    result = result_for(tmp_path, [view])
    assert np.allclose(result.object_outline, CORNERS, atol=8)
    assert np.allclose(result.outline, [(100, 30), (740, 30), (740, 510), (100, 510)], atol=8)


def test_an_unevenly_lit_backdrop_is_left_out(tmp_path):
    lit = np.broadcast_to(np.linspace(150, 250, 640, dtype=np.uint8)[:, None], (480, 640, 3))
    result = result_for(tmp_path, [placed(lit)], placed(lit - 30))
    assert np.allclose(result.object_outline, CORNERS, atol=8)


def test_a_background_that_the_views_do_not_share_is_left_out(tmp_path):
    views = [placed(picture(seed, (640, 480)), 90 * seed, 40 * seed) for seed in (2, 3)]
    outline = np.float32(result_for(tmp_path, views, pixels=False).object_outline)
    shared, _ = cv2.intersectConvexConvex(outline, np.float32(CORNERS))
    assert shared > 0.95 * cv2.contourArea(outline)
    assert shared > 0.6 * 240 * 300


def test_a_lone_view_with_no_backdrop_is_all_object(tmp_path):
    result = result_for(tmp_path, [OBJECT])
    assert result.object_outline == result.outline
    assert np.allclose(result.outline, CORNERS, atol=8)
