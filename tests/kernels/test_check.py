"""Verdicts against those of the vendor's kernel sources, and the vendor's own unsafe tilings."""

import json
from pathlib import Path

import pytest

import tiletune

ROWS = [json.loads(line) for line in (Path(__file__).parents[1] / "data/verdicts.jsonl").read_text().splitlines()]
POW = {"op": "Pow", "shapes": [[300000], []], "dtype": "float32", "platform": "Ascend950PR_9599"}
UNSAFE = [
    POW | {"op": "Transpose", "shapes": [[370, 12570]], "dtype": "float16", "attrs": {"perm": [1, 0]}},
    POW | {"op": "Transpose", "shapes": [[2, 611]], "dtype": "int64", "attrs": {"perm": [1, 0]}},
    POW | {"op": "MatrixDiag", "shapes": [[1024000, 2]]},
]


def changed(problem, block_dim=None, **fields):
    tiling = tiletune.rule(problem).to_json()
    return tiling | {"block_dim": block_dim or tiling["block_dim"], "tiling_data": tiling["tiling_data"] | fields}


@pytest.mark.parametrize("op", sorted({row["op"] for row in ROWS}))
def test_verdicts_agree_with_the_vendors_kernels(op):
    assert [row for row in ROWS if row["op"] == op and tiletune.check(row, row).ok != row["safe"]] == []


@pytest.mark.parametrize(
    ("damage", "violation"),
    [
        ({"ubTail": 991}, "1 of 300,000 output elements are never written, the first at 299,999"),
        ({"ubTail": 993}, "1 element(s) past the end"),
        ({"ubSize": 65536}, "overruns UB"),
        ({"ubOuter": 0}, "never written"),
        ({"blockFactor": 2**45, "ubOuter": 2**55}, "steps"),
        ({"block_dim": 73}, "73 blocks on a chip of 72"),
        ({"block_dim": 2**40}, "block_dim"),
    ],
)
def test_the_reason_names_the_violation(damage, violation):
    verdict = tiletune.check(POW, changed(POW, **damage))
    assert not verdict.ok
    assert violation in verdict.reason


def test_only_replay_sees_a_wrong_source():
    problem = POW | {"shapes": [[40, 30], [40, 1]]}
    tiling = changed(problem, input1Strides=[0, 1, 0, 0, 0, 0, 0, 0])
    assert tiletune.check(problem, tiling, verify="addresses").ok
    assert "differ from NumPy" in tiletune.check(problem, tiling).reason


def test_a_tiling_that_no_rule_derives_can_be_safe():
    assert tiletune.check(POW, changed(POW, block_dim=50, blockNum=7, totalSize=1)).ok


@pytest.mark.parametrize("problem", UNSAFE, ids=lambda problem: str(problem["shapes"]))
def test_an_unsafe_vendor_tiling_is_reported_timed_and_replaced(problem):
    timed, found, result = tiletune.simulate(problem), tiletune.lookup(problem), tiletune.tune(problem)
    assert not timed.ok
    assert result.rule_harm == timed.reason
    assert result.rule_time_us == timed.time_us
    assert tiletune.check(problem, result.best).ok
    assert tiletune.check(problem, found.tiling).ok


def test_an_oversized_problem_has_a_rule_but_is_not_simulated():
    problem = POW | {"shapes": [[2**50], []]}
    assert tiletune.rule(problem).block_dim == 72
    for refuses in (tiletune.simulate, tiletune.tune):
        with pytest.raises(tiletune.ProblemError, match="up to 16 GiB"):
            refuses(problem)
