"""Folded and thinned programs against the same programs spelled out and stepped through."""

import random
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tiletune
from tiletune.kernels.check import fingerprint
from tiletune.kernels.check.verdict import violation
from tiletune.kernels.lang import program
from tiletune.kernels.lang.entries import Entries
from tiletune.kernels.lang.linear import Linear, NotLinear, parts
from tiletune.kernels.lang.program import unroll
from tiletune.kernels.sim.programs import schedule_program
from tiletune.tiling.case import resolve, resolve_on
from tiletune.tiling.chips import chip_names, find_platform
from tiletune.tiling.ops import built_in
from tiletune.tiling.splits import maximum, minimum, where

SMALL = st.integers(-12, 12)
QUESTIONS = [
    lambda v, n: v // n,
    lambda v, n: v % n,
    lambda v, n: (v < n) * 1,
    lambda v, n: (v == n) * 1,
    lambda v, n: minimum(v, n) - maximum(2 * v, n),
    lambda v, n: where(v >= n, -v, v * n),
]


@given(st.integers(-60, 60), SMALL, st.integers(1, 9), st.integers(1, 24), st.sampled_from(QUESTIONS))
def test_a_linear_value_is_exact_on_every_step_or_refuses(base, slope, steps, number, question):
    loop, run = Entries(None, np.array([steps])), np.arange(steps)
    try:
        start, slopes = parts(question(Linear(np.array([base]), {loop: slope}), number))
    except NotLinear:
        assert steps > 1 and slope
    else:
        assert (start + slopes.get(loop, 0) * run).tolist() == question(base + slope * run, number).tolist()


@given(st.lists(st.tuples(st.integers(1, 5), SMALL), min_size=3, max_size=3))
def test_a_fingerprint_sums_its_addresses(axes):
    (steps, slope), *box = axes
    addresses = 200 + sum(np.ix_(*(np.arange(extent) * stride for extent, stride in axes))).ravel()
    singles = [fingerprint.of_run(at + 1) - fingerprint.of_run(at) for at in addresses.tolist()]
    table = np.array([[1, *(extent for extent, _ in box), *(stride for _, stride in box)]])
    found = fingerprint.of_boxes(np.array([200]), np.array([[[steps], [slope]]]), np.zeros(1, np.int32), table)
    assert found == sum(singles) % fingerprint.PRIME


@pytest.mark.parametrize("operator", [op for op in built_in() if op.author == "vendor"], ids=lambda op: op.name)
def test_folding_changes_neither_a_time_nor_a_verdict(operator, monkeypatch):
    monkeypatch.setattr(program, "_WORTH_FOLDING", 0)
    rng, chip, folded = random.Random(3), replace(find_platform(chip_names(operator.archs[0])[0]), vector_cores=3), 0
    for _ in range(12):
        case = resolve_on(operator, chip, operator.example(rng, int(2 ** rng.uniform(18, 22))))
        for tiling in (case.rule, replace(case.rule, block_dim=max(1, case.rule.block_dim - 1))):
            short, long = unroll(case, tiling), unroll(case, tiling, fold=False)
            times = [schedule_program(each, most_items=10**9).run(chip).time_us for each in (short, long)]
            assert times[0] == pytest.approx(times[1], rel=1e-9), case.problem
            assert violation(short, on_data=False) == violation(long, on_data=False), case.problem
            folded += short.folded
    assert folded


def rope(batch, heads, length):
    shapes = [[batch, heads, length, 64], *[[batch, 1, length, 64]] * 2]
    return {"op": "InterleaveRope", "shapes": shapes, "dtype": "bfloat16", "platform": "Ascend910B2"}


C310 = {"dtype": "float16", "platform": "Ascend950PR_9599"}
LONG = [
    rope(1, 128, 16384),
    rope(200_000, 1, 1),
    C310 | {"op": "Pow", "shapes": [[131072, 4096], [4096]]},
    C310 | {"op": "Transpose", "shapes": [[120, 32, 4096, 128]], "attrs": {"perm": [0, 2, 1, 3]}},
    C310 | {"op": "MatrixDiag", "shapes": [[8000, 300]]},
]


@pytest.mark.parametrize("problem", LONG, ids=lambda problem: problem["op"])
def test_a_thinned_run_is_within_a_percent_of_the_whole(problem):
    case = resolve(tiletune.Problem.parse(problem))
    thinned, whole = (
        schedule_program(unroll(case, case.rule)),
        schedule_program(unroll(case, case.rule), most_items=10**9),
    )
    assert thinned.size < whole.size / 1.5
    assert thinned.run(case.platform).time_us == pytest.approx(whole.run(case.platform).time_us, rel=0.01)


def test_forty_times_the_steps_take_no_more_work():
    def work(problem):
        case = resolve(tiletune.Problem.parse(problem))
        folded = unroll(case, case.rule)
        assert violation(folded, on_data=False) is None
        return schedule_program(folded).size + sum(scope.steps.size for scope in folded.phases[0].scopes)

    assert work(rope(8_000_000, 1, 1)) < 1.1 * work(rope(200_000, 1, 1))
