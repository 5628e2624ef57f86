"""Tuning the norms and SwiGlu as a user does: bit changes, epsilon, profiles, and the key that one kernel lacks."""

import csv
import struct

import pytest

import tiletune

CHIP = "Ascend910B2"


def added(rows, width=2048, op="AddRmsNorm", **attrs):
    shapes = [[rows, width], [rows, width], [width]]
    return {"op": op, "shapes": shapes, "dtype": "bfloat16", "attrs": attrs, "platform": CHIP}


def in_place(rows):
    return added(rows, op="InplaceAddRmsNorm")


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    db = tmp_path_factory.mktemp("norms") / "store.db"
    tiletune.tune(added(1024), db, same_bits=False)
    return db


def test_bfloat16_gains_by_key_34_and_is_told_that_bits_change(store):
    result = tiletune.tune(added(1024), store, same_bits=False)
    assert (result.rule.key, result.best.key) == (30, 34)
    assert result.speedup > 1.2
    assert "18%" in result.bit_change


def test_the_default_keeps_away_from_key_34_and_says_what_it_would_add(store):
    result = tiletune.tune(added(1024))
    assert result.other_bits_speedup == pytest.approx(tiletune.tune(added(1024), store, same_bits=False).speedup, 0.03)
    assert result.best.key == 30
    assert result.bit_change is None


@pytest.mark.parametrize(("rows", "source"), [(1024, "tuned"), (1100, "nearest")])
def test_a_lookup_gives_key_34_only_on_request_and_never_in_place(store, rows, source):
    assert tiletune.lookup(added(rows), store).tiling.key == 30
    found = tiletune.lookup(added(rows), store, same_bits=False)
    assert (found.source, found.tiling.key) == (source, 34)
    assert "18%" in found.to_json()["bit_change"]
    assert tiletune.lookup(in_place(rows), store, same_bits=False).tiling.key == 30


def test_in_place_neither_finds_nor_accepts_key_34(store):
    assert tiletune.tune(in_place(1024), store, same_bits=False).best.key != 34
    winner = tiletune.lookup(added(1024), store, same_bits=False).tiling
    for tiling in (winner, winner.to_json()):
        verdict = tiletune.check(in_place(1024), tiling)
        assert not verdict.ok
        assert "key 34" in verdict.reason


def test_every_epsilon_shares_a_record_and_gets_its_own_bytes(store):
    usual, other = (tiletune.tune(added(1024, epsilon=epsilon), store, same_bits=False) for epsilon in (1e-6, 0.25))
    assert other.cached
    assert other.best.data == usual.best.data[:20] + struct.pack("<f", 0.25) + usual.best.data[24:]
    assert "epsilon" in tiletune.check(added(1024), other.best, verify="addresses").reason


@pytest.mark.parametrize(
    ("op", "shapes"), [("RmsNorm", [[2048, 4096], [4096]]), ("SwiGlu", [[8192, 1536]]), ("SwiGlu", [[2048, 9472]])]
)
def test_prefill_has_next_to_nothing_to_gain(op, shapes):
    problem = {"op": op, "shapes": shapes, "dtype": "bfloat16", "platform": CHIP}
    assert tiletune.tune(problem, min_gain=0, verify="addresses").speedup < 1.1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"attrs": {"epsilon": "small"}}, "epsilon must be"),
        ({"attrs": {"epsilon": float("nan")}}, "epsilon must be"),
        ({"attrs": {"outputs": ["y"]}}, "outputs must be all, y_x or y"),
        ({"attrs": {"outputs": "y"}, "shapes": [[4, 8], [4, 8], [1, 8]], "dtype": "float32"}, "only in float16"),
        ({"op": "InplaceAddRmsNorm", "attrs": {"outputs": "y"}}, "no attribute 'outputs'"),
        ({"shapes": [[2**21, 2048]] * 2 + [[2048]]}, "4,294,967,296 elements"),
        ({"op": "RmsNorm", "shapes": [[4, 8], [8]], "attrs": {"gamma_dtype": "float16"}}, "gamma_dtype must be"),
        ({"op": "SwiGlu", "shapes": [[3, 4]], "attrs": {"dim": 0}}, "must be even, not 3"),
        ({"op": "SwiGlu", "shapes": [[3, 0]]}, "no empty axis"),
    ],
)
def test_what_the_layers_above_the_vendors_rule_refuse_is_refused(change, cause):
    with pytest.raises(tiletune.ProblemError, match=cause):
        tiletune.rule(added(4) | change)


@pytest.mark.parametrize(
    ("op", "inputs", "dtypes", "outputs", "attrs"),
    [
        ("RmsNorm", "4,64;64", "DT_BF16;DT_BF16", "4,64;4,1", {}),
        ("RmsNorm", "4,64;64", "DT_BF16;FLOAT", "4,64;4,1", {"gamma_dtype": "float32"}),
        ("InplaceAddRmsNorm", "4,64;4,64;64", "DT_BF16;DT_BF16;DT_BF16", "4,64;4,1;4,64", {}),
        ("AddRmsNorm", "4,64;4,64;1,64", "DT_BF16;DT_BF16;DT_BF16", "4,64;;4,64", {"outputs": "y_x"}),
        ("AddRmsNorm", "4,64;4,64;1,64", "DT_BF16;DT_BF16;DT_BF16", "4,64;0;0", {"outputs": "y"}),
        ("SwiGlu", "4,4,4", "DT_BF16", "4,4,2", {}),
        ("SwiGlu", "4,4,4", "DT_BF16", "4,2,4", {"dim": -2}),
    ],
)
def test_a_profile_row_yields_the_attributes_that_its_tensors_imply(tmp_path, op, inputs, dtypes, outputs, attrs):
    row = {"Name": op, "Type": op, "Accelerator Core": "AI_VECTOR_CORE", "Start Time(us)": 0, "Duration(us)": 3}
    row |= {"Input Shapes": f'"{inputs}"', "Input Data Types": dtypes, "Output Shapes": f'"{outputs}"'}
    with (tmp_path / "kernel_details.csv").open("w", newline="") as file:
        csv.writer(file).writerows([row, row.values()])
    (problem,) = tiletune.problems(tmp_path / "kernel_details.csv", platform=CHIP)
    assert (problem.op, problem.dtype, problem.attrs) == (op, "bfloat16", attrs)
