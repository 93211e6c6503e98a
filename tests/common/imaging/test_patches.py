import numpy as np
import pytest

from bestfirst_common.imaging.patches import cut_patch
from bestfirst_common.imaging.photo import Photo
from bestfirst_proto.patches import PatchRequest, unpack_patch
from tests.proto.test_packing import VECTORS


def test_a_patch_is_cut_upright_from_between_its_corners_in_a_shrunk_photo():
    pixels = np.zeros((100, 100, 3), np.uint8)
    pixels[20:60, 20:40], pixels[20:60, 40:60] = (255, 0, 0), (255, 255, 255)
    upside_down = PatchRequest(0, ((600, 600), (200, 600), (200, 200), (600, 200)), 8, 4)
    data = cut_patch(Photo(pixels, (1000, 1000)), upside_down)
    luma, _, red = unpack_patch(data, upside_down)
    assert luma == pytest.approx(np.tile([255] * 4 + [76] * 4, (4, 1)), abs=2)
    assert red.ravel() == pytest.approx([128, 255], abs=2)


@pytest.mark.parametrize("case", VECTORS["patches"])
def test_the_published_vectors_hold(case):
    y, x = np.indices((24, 32))
    photo = Photo(np.dstack([8 * x, 10 * y, 255 - 4 * (x + y)]).astype(np.uint8), (32, 24))
    request = PatchRequest(**case["request"])
    cut, published = cut_patch(photo, request), bytes.fromhex(case["pixels"])
    for own, other in zip(*(unpack_patch(data, request) for data in (cut, published)), strict=True):
        assert own == pytest.approx(other, abs=float(np.ptp(other)) / 15 + 2)
