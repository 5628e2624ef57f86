"""Declarations with typed operands, several outputs and reductions."""

from dataclasses import replace
from pathlib import Path

import pytest

import tiletune
from tiletune.autotune.evaluate import evaluator
from tiletune.plugin.contract import OperatorContract
from tiletune.tiling import registry
from tiletune.tiling.call import Call
from tiletune.tiling.case import resolve, resolve_on
from tiletune.tiling.chips import find_platform
from tiletune.tiling.ops.declared.load import from_table, load

EXAMPLES = Path(__file__).parents[2] / "examples"
B2 = {"dtype": "bfloat16", "platform": "Ascend910B2"}
ROWS = {"name": "Mine", "dtypes": ["float16"], "inputs": {"x": "same"}, "outputs": {"y": "same"}}


def example(name, *shapes, **more):
    return B2 | {"op": str(EXAMPLES / f"{name}.toml"), "shapes": list(shapes), **more}


class TestSwiGluInt8(OperatorContract):
    operator, problems = load(str(EXAMPLES / "swiglu_int8.toml")), 3


class TestRmsNorm(OperatorContract):
    operator, problems = load(str(EXAMPLES / "rms_norm.toml")), 4


class TestSoftmax(OperatorContract):
    operator, problems = load(str(EXAMPLES / "softmax.toml")), 4


@pytest.mark.parametrize("name", ["swiglu_int8", "rms_norm", "softmax"])
def test_an_example_is_short_and_its_command_runs(cli, root, monkeypatch, name):
    lines = (EXAMPLES / f"{name}.toml").read_text().splitlines()
    command = " ".join(line.strip("#\\ ") for line in lines if line.startswith("#  ")).split()
    monkeypatch.chdir(root)
    (result,) = cli(*command[1:], "--json").lines
    assert len(lines) < 25
    assert result["speedup"] >= 1


def test_operands_have_their_own_dtypes_and_sizes():
    def tensors(problem):
        return [tuple(tensor[:3]) for tensor in resolve(tiletune.Problem.parse(problem)).form.tensors]

    assert tensors(example("rms_norm", [4, 5, 64], [64]))[2:] == [("y", 1280, "bfloat16"), ("rstd", 20, "float32")]
    assert tensors(example("swiglu_int8", [8, 64], [8, 64], [64]))[2:] == [("scale", 64, "float32"), ("y", 512, "int8")]


def test_a_cut_softmax_reads_its_rows_three_times():
    problem = example("softmax", [1, 8192], dtype="float32", context="back to back")
    whole, cut = tiletune.simulate(problem), tiletune.simulate(problem, template="cut rows", knobs={"columns": 4096})
    assert cut.breakdown["load_us"] == pytest.approx(3 * whole.breakdown["load_us"], rel=0.01)
    assert cut.breakdown["store_us"] == pytest.approx(whole.breakdown["store_us"], rel=0.01)


def test_a_sum_over_part_of_a_row_is_caught():
    table = ROWS | {"steps": ["y = row_sum(x)"], "baseline": {"columns": 64}}
    case = resolve_on(from_table(table), find_platform("910B2"), {"shapes": [[1, 1000]], "dtype": "float16"})
    short = replace(case.rule, data=case.rule.struct.patch(case.rule.data, {"totalColumns": 999}))
    assert evaluator(case).violation(case.rule, "data") is None
    assert "wrong output" in evaluator(case).violation(short, "data")


def test_another_cut_of_a_sum_says_that_bits_can_differ():
    case = resolve(tiletune.Problem.parse(example("rms_norm", [64, 4096], [4096])))
    more_rows, cut = case.parse_knobs({"rows": 2}), case.parse_knobs({"columns": 1024}, "cut rows")
    assert case.operator.bit_change(case.form, more_rows, case.rule) is None
    assert "rounding" in case.operator.bit_change(case.form, cut, case.rule)


@pytest.mark.parametrize(("tile_bytes", "abs_us"), [(4096, 62.739), (8192, 37.519), (16384, 28.239)])
def test_a_single_buffered_chain_overlaps_its_transfers_as_on_a_device(tile_bytes, abs_us):
    """There, cast, exp, cast runs within 7% of Abs. The times of Abs are in benchmarks/timings; Exp has none there."""
    problem = {"op": "Exp", "shapes": [[2**24]], "dtype": "float16", "platform": "Ascend910B2C"}
    run = tiletune.simulate(problem, knobs={"cores": 48, "tile_bytes": tile_bytes, "buffers": 1})
    assert run.time_us == pytest.approx(abs_us, rel=0.1)


def test_the_910b_widens_bfloat16_and_the_950_does_not():
    def vector_us(dtype, platform):
        problem = {"op": "Add", "shapes": [[2**22]] * 2, "dtype": dtype, "platform": platform}
        return tiletune.simulate(problem).breakdown["vector_us"]

    assert vector_us("bfloat16", "910B2") > 4 * vector_us("float16", "910B2")
    assert vector_us("bfloat16", "950PR_9599") == vector_us("float16", "950PR_9599")


@pytest.mark.parametrize(
    ("op", "dtypes", "output", "dtype", "attrs"),
    [
        ("Cast", ["float32"], "bfloat16", "float32", {"to": "bfloat16"}),
        ("Add", ["bfloat16", "float32"], "float32", "float32", {"input_dtypes": ["bfloat16", "float32"]}),
        ("Mul", ["float16", "float16"], "float16", "float16", {}),
    ],
)
def test_a_recorded_call_of_mixed_dtypes_becomes_a_problem(op, dtypes, output, dtype, attrs):
    call = registry.find_operator(op).read_call(
        Call([(64,)] * len(dtypes), [(64,)], dtypes=dtypes, output_dtypes=[output])
    )
    assert (call.dtypes, call.attrs) == ([dtype], attrs)


def test_a_declaration_takes_the_place_of_a_built_in_operator(monkeypatch):
    monkeypatch.setattr(registry, "_declared", {})
    vendors = tiletune.tune(B2 | {"op": "SwiGlu", "shapes": [[48, 8192]]})
    mine = tiletune.tune(B2 | {"op": tiletune.declare(EXAMPLES / "swiglu.toml"), "shapes": [[48, 4096]] * 2})
    assert (vendors.baseline, mine.baseline, mine.cached) == ("the vendor's tiling", "your baseline", False)


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        (["y = x * eps"], "step 1: eps is neither an input nor an earlier result"),
        (["t = x", "y = softmax(t)"], "step 2: unknown function 'softmax'"),
        (["y == x"], "is not an assignment"),
        (["y = x.real"], "is not made of names"),
        (["t = exp(x)"], "no step assigns the output y"),
        (["t = exp(x)", "y = x * 2"], "t plays no part"),
        (["y = " + " + ".join(["x"] * 60)], "more than 40 instructions"),
    ],
)
def test_a_bad_step_is_named(steps, words):
    with pytest.raises(tiletune.ProblemError, match=words):
        from_table(ROWS | {"steps": steps})


def test_a_shape_that_is_no_row_or_column_is_refused():
    with pytest.raises(tiletune.ProblemError, match=r"gamma is \[5, 64\]; it must be"):
        tiletune.rule(example("rms_norm", [4, 5, 64], [5, 64]))
