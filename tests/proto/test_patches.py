import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bestfirst_proto.errors import RequestError
from bestfirst_proto.patches import FRAME_BYTES, PatchRequest, pack_patch, unpack_patch

REQUEST = PatchRequest(0, ((0, 0), (9, 0), (9, 9), (0, 9)), 12, 4)
SIZE = REQUEST.cost - FRAME_BYTES


def test_a_plane_is_its_range_and_then_two_values_a_byte():
    assert pack_patch([np.array([[10.0, 40, 22]])]).hex() == "0a28f006"


def test_values_come_back_within_half_a_step():
    planes = [np.random.default_rng(0).uniform(50, 200, shape) for shape in REQUEST.shapes]
    for sent, got in zip(planes, unpack_patch(pack_patch(planes), REQUEST), strict=True):
        assert got == pytest.approx(sent, abs=5)


@given(st.binary(min_size=SIZE, max_size=SIZE))
def test_any_bytes_unpack_to_values_in_range(data):
    assert all(((plane > -0.01) & (plane < 255.01)).all() for plane in unpack_patch(data, REQUEST))


def test_a_patch_of_another_length_is_refused():
    with pytest.raises(RequestError, match=f"has {SIZE} bytes, not 3"):
        unpack_patch(b"abc", REQUEST)
