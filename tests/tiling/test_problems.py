import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tiletune
from tiletune.autotune.records import key_of
from tiletune.tiling.broadcast import merge_axes
from tiletune.tiling.case import resolve
from tiletune.tiling.ops.transpose.form import reduce_axes
from tiletune.tiling.splits import divisors, share

POW = {"op": "Pow", "shapes": [[3000], []], "dtype": "float32", "platform": "Ascend950PR_9599"}
TRANSPOSE = POW | {"op": "Transpose", "shapes": [[6, 50]], "attrs": {"perm": [1, 0]}}
RANDOM = {"op": "SimThreadExponential", "shapes": [[1000]], "dtype": "float32", "platform": "Ascend910B2"}
shapes = st.lists(st.integers(1, 4), min_size=1, max_size=6)


def key(problem):
    return key_of(resolve(tiletune.Problem.parse(problem)))


@pytest.mark.parametrize(
    "change", [{"op": "pow"}, {"dtype": "DT_FLOAT"}, {"dtype": "torch.float32"}, {"platform": "950pr-9599"}]
)
def test_usual_spellings_name_the_same_problem(change):
    assert key(POW | change) == key(POW)


@pytest.mark.parametrize(
    ("problem", "words"),
    [
        (POW | {"op": "Pwo"}, "Did you mean Pow"),
        (POW | {"platform": "Ascend910B2"}, "Chips that have it: Ascend950PR_9579"),
        (POW | {"platform": None}, "no platform"),
        (POW | {"dtype": "int64"}, "not int64"),
        (POW | {"shapes": [[3], [4]]}, "do not broadcast"),
        (POW | {"shapes": [[0], []]}, "empty"),
        (POW | {"shapes": [[2.5], []]}, "whole number"),
        (POW | {"shapes": [[2**40, 2**40], []]}, "64 bits"),
        (POW | {"shapes": [[3]]}, "2 shape"),
        (POW | {"attrs": {"exponet": 2}}, "no attribute 'exponet'"),
        (POW | {"attrs": {"exponent": "two"}}, "must be a number"),
        (TRANSPOSE | {"attrs": {"perm": [0, 0]}}, "each of the 2 axes once"),
        (TRANSPOSE | {"attrs": {}}, "perm"),
        (RANDOM | {"attrs": {"lambd": 1e-50}}, "other than zero"),
        (RANDOM | {"shapes": [[2**33]]}, "4294557696"),
    ],
)
def test_a_bad_problem_is_refused_with_its_cause(problem, words):
    with pytest.raises(tiletune.ProblemError, match=words):
        tiletune.rule(problem)


def test_the_exponents_path_is_part_of_the_key_and_its_value_is_not():
    general, square, five = (key(POW | {"attrs": attrs}) for attrs in ({}, {"exponent": 2}, {"exponent": 5.5}))
    assert general == five != square


def test_transposes_of_one_form_and_element_size_share_a_key():
    padded = TRANSPOSE | {"shapes": [[2, 3, 1, 50]], "dtype": "int32", "attrs": {"perm": np.array([-1, 2, 0, 1])}}
    assert key(padded) == key(TRANSPOSE) != key(TRANSPOSE | {"dtype": "int8"})


@given(shapes, st.randoms())
def test_a_reduced_transpose_moves_the_same_elements(shape, rng):
    perm = rng.sample(range(len(shape)), len(shape))
    reduced, reduced_perm = reduce_axes(shape, perm)
    x = np.arange(math.prod(shape))
    assert np.array_equal(x.reshape(shape).transpose(perm).ravel(), x.reshape(reduced).transpose(reduced_perm).ravel())


@given(shapes, st.randoms())
def test_merged_axes_broadcast_the_same_elements(shape, rng):
    operands = [tuple(rng.choice([size, 1]) for size in shape[rng.randrange(len(shape)) :]) for _ in range(2)]
    merged = merge_axes(operands)
    for operand, dims in zip(operands, merged.inputs):
        x = np.arange(math.prod(operand))
        wanted = np.broadcast_to(x.reshape(operand), np.broadcast_shapes(*operands))
        assert np.array_equal(np.broadcast_to(x.reshape(dims), merged.output).ravel(), wanted.ravel())


@given(st.integers(1, 10**12), st.integers(1, 100))
def test_shares_add_up_and_leave_no_core_empty(total, cores):
    used, each, last = share(total, cores)
    assert (used - 1) * each + last == total
    assert used <= cores
    assert 1 <= last <= each


@given(st.integers(1, 3000))
def test_divisors(number):
    assert divisors(number) == [d for d in range(1, number + 1) if number % d == 0]
