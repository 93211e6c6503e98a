from unittest.mock import Mock

import cv2
import numpy as np
import pytest
from PIL import Image

from bestfirst_common.catalog.retakes import align_retake
from bestfirst_common.imaging.stored_photo import encode_jpeg
from tests.support.pictures import picture

SIZE = (320, 240)


def is_retake(old, new):
    return align_retake(old, new) is not None


def on_backdrop(thing, backdrop):
    scene = picture(backdrop, SIZE)
    scene[45:195, 60:260] = picture(thing)
    return scene


ORIGINAL = on_backdrop(1, 9)
FROM_THE_SIDE = np.array([[0.9, 0.08, 10], [-0.03, 0.95, 12], [-2e-4, 0, 1]])


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        pytest.param(ORIGINAL[30:, 50:], True, id="cropped"),
        pytest.param(np.rot90(ORIGINAL), True, id="turned"),
        pytest.param(ORIGINAL * [0.9, 0.8, 0.6], True, id="another white balance"),
        pytest.param(cv2.cvtColor(ORIGINAL, cv2.COLOR_RGB2GRAY), True, id="grey"),
        pytest.param(cv2.warpPerspective(ORIGINAL, FROM_THE_SIDE, SIZE), True, id="from the side"),
        pytest.param(on_backdrop(2, 9), False, id="another thing on the backdrop"),
        pytest.param(ORIGINAL[..., ::-1], False, id="another colourway"),
        pytest.param(ORIGINAL[80:160, 110:210], False, id="a small part"),
        pytest.param(picture(3), False, id="another picture"),
        pytest.param(np.full((100, 100), 128), False, id="blank"),
        pytest.param(np.zeros((1, 500)), False, id="one row"),
    ],
)
def test_only_the_same_thing_is_a_retake(new, expected):
    old, new = (encode_jpeg(np.ascontiguousarray(one, np.uint8)) for one in (ORIGINAL, new))
    assert is_retake(old, new) == expected
    assert expected or not is_retake(new, old)


def test_each_photo_is_decoded_once(monkeypatch):
    monkeypatch.setattr(Image, "open", opened := Mock(wraps=Image.open))
    large = cv2.resize(ORIGINAL, None, fx=4, fy=4)
    assert is_retake(encode_jpeg(large), encode_jpeg(large[100:, 200:]))
    assert opened.call_count == 2


def test_another_volume_of_one_design_is_no_retake():
    def volume(number):
        cover = cv2.circle(ORIGINAL.copy(), (280, 200), 18, (255, 255, 255), -1)
        return encode_jpeg(cv2.putText(cover, number, (270, 210), 0, 1, (0, 0, 0), 2))

    assert [is_retake(volume("2"), volume(number)) for number in "234"] == [True, False, False]


def test_a_difference_in_fine_print_alone_is_no_retake():
    def card(number):
        face = cv2.rectangle(picture(1, (640, 480)), (300, 400), (380, 420), (235, 235, 235), -1)
        return encode_jpeg(cv2.putText(face, number, (304, 415), 0, 0.4, (0, 0, 0), 1, cv2.LINE_AA))

    assert [is_retake(card("1041"), card(number)) for number in ("1041", "1047")] == [True, False]
