import numpy as np

from bestfirst_common.methods.wu_li_flierl import GatedMatches, Gates, embedded_score


def test_equations_8_and_11_on_a_case_worked_by_hand():
    gates = Gates(np.array([1, 2]), np.array([[1.0, 0, 0], [0, 0, 0]]), np.array([0.5, 1]))
    matches = [
        # Both pass, so L = 2, and each earns log2(8 / 2) = 2.
        (0, 1, [1, 0.5, 0]),
        (0, 2, [0, 0, 1]),
        # Object 2 is outside its gate and object 5 has none, so L = 1. Object 1 earns 3, once.
        (1, 1, [1, 0, 0]),
        (1, 1, [1.1, 0, 0]),
        (1, 2, [1, 1, 0]),
        (1, 5, [0, 0, 0]),
        # The same distance from the origin as object 1's median, but another way: nothing.
        (2, 1, [-1, 0, 0]),
        # With no position there is nothing to fail. L = 4, and each earns 1.
        *((3, key, [np.nan] * 3) for key in (2, 5, 6, 7)),
    ]
    features, objects, errors = map(np.array, zip(*matches, strict=True))
    ranked = embedded_score(GatedMatches(features, objects, errors, gates, object_count=8))
    assert ranked.objects.tolist() == [1, 2, 5, 6, 7]
    assert ranked.scores.tolist() == [5, 3, 1, 1, 1]
