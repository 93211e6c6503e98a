import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bestfirst_common.geometry.primitives import number, strongest


@given(st.lists(st.integers(0, 9) | st.integers(0, 2**62), max_size=60))
def test_keys_are_numbered_as_they_first_appear(keys):
    distinct = list(dict.fromkeys(keys))
    numbers, count = number(np.array(keys, np.int64))
    assert numbers.tolist() == [distinct.index(key) for key in keys]
    assert count == len(distinct)


@given(st.lists(st.integers(-3, 3), max_size=30), st.integers(0, 40))
def test_strongest_is_the_start_of_a_stable_sort(values, count):
    values = np.array(values, np.float64)
    assert strongest(values, count).tolist() == np.argsort(-values, kind="stable")[:count].tolist()
