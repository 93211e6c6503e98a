"""Seeded wrong messages: bad types, lengths, order, versions and numbers, and many parts."""

import math
import random

import msgpack

from bestfirst_proto.frames import KEYS
from tests.support.wire import RECORD, opening

_VALUES = [None, True, -1, 0, 2**64 - 1, 1.5, math.nan, math.inf, "", "x" * 300, b"\xff" * 7, {}]
_VALUES += [[], [math.nan, math.inf], [[[]]], [0, 0], [1] * 99, "sift", "embedded", b"\x09" * 4]


def malformed_messages(count, seed=0):
    """Each is a list of parts."""
    rng = random.Random(seed)
    for _ in range(count):
        frame = opening(rng.randbytes(4 * RECORD), e=rng.random() < 0.5, n=rng.randrange(4))
        frame["t"] = rng.choice("ooobbcs")
        frame.update({rng.choice([*KEYS.values()]): rng.choice(_VALUES) for _ in range(2)})
        data = msgpack.packb(frame)
        yield rng.choice(
            [
                *[[data]] * 5,
                [data[: rng.randrange(len(data))]],
                [rng.randbytes(rng.randrange(40))],
                [data] * rng.randrange(2, 30),
                [msgpack.packb(rng.choice(_VALUES))],
            ]
        )
