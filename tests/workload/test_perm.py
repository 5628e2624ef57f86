import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tiletune.tiling.ops.transpose.form import infer_perm, reduce_axes


@pytest.mark.parametrize(
    ("shape", "output", "perm", "note"),
    [
        ((4, 10, 12), (10, 4, 12), [1, 0, 2], None),
        ((1, 5, 1, 7), (7, 1, 1, 5), [3, 0, 2, 1], None),
        ((5, 7), (5, 7), [0, 1], None),
        ((9, 9), (9, 9), [1, 0], "very likely"),
        ((2, 7, 9, 9), (2, 7, 9, 9), [0, 1, 3, 2], "very likely"),
        ((3, 8, 1, 6, 6), (3, 1, 6, 6, 8), [0, 2, 3, 4, 1], "[0, 2, 4, 3, 1] fits"),
    ],
)
def test_examples(shape, output, perm, note):
    found, remark = infer_perm(shape, output)
    assert found == perm
    assert note in remark if note else remark is None


@pytest.mark.parametrize("size", [1, 2])
def test_equal_axes_are_not_enumerated(size):
    assert sorted(infer_perm((size,) * 32, (size,) * 32)[0]) == list(range(32))


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 4), min_size=1, max_size=5).flatmap(lambda s: st.tuples(st.just(s), st.permutations(s))))
def test_only_a_certain_perm_goes_without_a_note(pair):
    shape, output = pair
    fitting = [p for p in itertools.permutations(range(len(shape))) if [shape[axis] for axis in p] == output]
    perm, note = infer_perm(tuple(shape), tuple(output))
    assert tuple(perm) in fitting
    assert (note is None) == (len({reduce_axes(shape, p) for p in fitting}) == 1)
