import cv2
import numpy as np
from PIL import Image

from bestfirst_common.imaging.fingerprint import fingerprint, is_copy, miniature
from tests.support.photo_kinds import saved
from tests.support.pictures import picture


def coin(seed):
    """A faintly patterned disc on white, in the same place for every seed."""
    face = 90 + cv2.resize(picture(seed), (640, 480)) // 5
    disc = cv2.circle(np.zeros((480, 640, 1), np.uint8), (320, 240), 170, 1, -1)
    return Image.fromarray(np.where(disc, face, 255))


def test_a_resized_copy_is_told_from_a_sibling_shot_on_the_same_stand():
    original = saved(coin(1))
    copy = saved(coin(1).resize((400, 300)), quality=70)
    assert is_copy(original, copy)
    bands = [fingerprint(miniature(jpeg)) for jpeg in (original, copy)]
    assert any(a == b for a, b in zip(*bands, strict=True))
    assert not is_copy(original, saved(coin(2)))
