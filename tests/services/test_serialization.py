import msgpack
import numpy as np
import pytest

from bestfirst_common.index.matches import MATCH
from bestfirst_proto.options import Options
from bestfirst_services.transport.envelopes import Envelope, Opening, Progress
from bestfirst_services.transport.serialization import dumps, loads


def test_nested_dataclasses_come_back_equal():
    opening = Opening(7, "id", 0, "owner", None, Options(((4, 3),), tag="t"), 1.5)
    envelope = Envelope(2**62, (1, 2), opening, Progress(1, 16, 300), None)
    assert loads(dumps(envelope)) == envelope


@pytest.mark.parametrize("count", [0, 3])
def test_arrays_keep_the_type_that_kernels_were_compiled_for(count):
    records = np.zeros(count, MATCH)
    records["keypoint"] = np.arange(4)
    for sent in (records, np.arange(4 * count, dtype=np.int8).reshape(count, 4)[:, ::2]):
        received = loads(dumps(sent))
        assert np.array_equal(received, sent)
        assert received.dtype.isalignedstruct == sent.dtype.isalignedstruct
        assert received.flags.writeable


@pytest.mark.parametrize(
    "message",
    [
        {"subprocess:Popen": [["true"]]},
        {"bestfirst_proto.frames:encode": ["o"]},
        {"array": ["O", [1], bytes(8)]},
    ],
)
def test_nothing_but_our_dataclasses_and_plain_arrays_is_built(message):
    with pytest.raises(ValueError, match=r"dataclasses|OBJECT"):
        loads(msgpack.packb(message))


def test_openings_that_differ_only_in_an_option_stay_apart():
    for tag in ("one", "other", "one"):
        opening = Opening(7, "id", 0, "owner", None, Options(((4, 3),), tag=tag), 1.5)
        assert loads(dumps(opening)) == opening
