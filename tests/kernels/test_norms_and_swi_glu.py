"""The kernels of the norms and SwiGlu, against what the vendor's sources do on a CPU model of the device API."""

import json
from pathlib import Path

import numpy as np
import pytest

import tiletune
from tiletune.kernels.check.replay import replay
from tiletune.kernels.lang.device import device_for
from tiletune.kernels.lang.program import unroll
from tiletune.kernels.lang.values import to_bits
from tiletune.kernels.sim.programs import schedule_program
from tiletune.tiling.case import resolve

VERDICTS = [json.loads(line) for line in (Path(__file__).parents[1] / "data/verdicts.jsonl").read_text().splitlines()]


def case_of(op, x, dtype="bfloat16", **attrs):
    shapes = {"RmsNorm": [x, x[-1:]], "AddRmsNorm": [x, x, x[-1:]], "SwiGlu": [x]}[op]
    row = {"op": op, "shapes": shapes, "dtype": dtype, "attrs": attrs, "platform": "Ascend910B2"}
    return resolve(tiletune.Problem.parse(row))


def counts_on_core_0(case, tiling):
    """Vector instructions, their repeats, scalar reads, and transfers."""
    counts = np.zeros(4)
    for scope, each in unroll(case, tiling, fold=False).instructions():
        work = dict(each.work)
        calls, reads = work.pop("vector_call", 0), work.get("scalar_read", 0)
        row = [calls, sum(work.values()) if each.pipe == "vector" else 0, reads, each.engine is not None]
        by_entry = scope.by_kind([count * each.when for count in row])[scope.kind] * scope.runs.reshape(-1, 1)
        counts += by_entry.reshape(-1, tiling.block_dim, 4)[:, 0].sum(axis=0)
    return counts.tolist()


@pytest.mark.parametrize(
    ("op", "x", "template", "knobs", "counts"),
    [
        ("AddRmsNorm", [16, 7168], "one_row", {}, [20, 1574, 1, 6]),
        ("AddRmsNorm", [2048, 4096], "by_row", {}, [817, 36034, 43, 174]),
        ("AddRmsNorm", [4096, 1536], "merged", {}, [1365, 27454, 0, 76]),
        ("AddRmsNorm", [2048, 2048], "multi_row", {"tile_rows": 5}, [364, 18312, 0, 46]),
        ("AddRmsNorm", [64, 7168], "multi_row", {"tile_rows": 1}, [43, 3151, 0, 11]),
        ("RmsNorm", [2048, 4096], "by_row", {}, [559, 19264, 43, 88]),
        ("RmsNorm", [1, 32, 128], "merged", {}, [28, 200, 1, 4]),
        ("RmsNorm", [128, 1536], "merged", {}, [84, 470, 0, 4]),
        ("RmsNorm", [2048, 32, 128], "merged", {}, [285, 22379, 0, 52]),
        ("RmsNorm", [2048, 32, 128], "merged", {"tile_rows": 85, "strided": 1}, [290, 20657, 0, 52]),
    ],
)
def test_a_core_issues_what_the_vendors_kernel_does(op, x, template, knobs, counts):
    case = case_of(op, x)
    assert counts_on_core_0(case, case.parse_knobs(knobs, template)) == counts


@pytest.mark.parametrize("op", ["RmsNorm", "AddRmsNorm", "SwiGlu"])
def test_harm_is_found_without_data(op):
    """Large problems and borrowed tilings are never replayed."""
    harmful = [row for row in VERDICTS if row["op"] == op and not row["safe"]]
    assert harmful
    assert [row for row in harmful if tiletune.check(row, row, verify="addresses").ok] == []


def test_the_vendors_widest_chunk_is_safe_though_the_search_stays_below_it():
    case = case_of("AddRmsNorm", [3, 19392], "float32")
    assert case.rule.knobs["chunk"] == 9696
    assert tiletune.check(case.problem, case.rule).ok
    assert [max(layout.knobs[0].values) for layout in case.layouts] == [9688]


def test_a_single_chunk_is_refused_where_x_is_loaded_back():
    case = case_of("AddRmsNorm", [2, 256])
    tiling = case.tiling("split", {"chunk": 256, "group_rows": 1, "cores": 1})
    assert "loaded back before its store" in tiletune.check(case.problem, tiling).reason


@pytest.mark.parametrize(
    ("dtype", "template", "least", "most"),
    [
        ("float16", "by_row", 0, 0),
        ("bfloat16", "merged", 0, 0),
        ("bfloat16", "multi_row", 0, 0),
        ("bfloat16", "by_row", 0.15, 0.21),
        ("bfloat16", "split", 0.004, 0.05),
    ],
)
def test_the_bits_of_y_change_as_reported(dtype, template, least, most):
    """Against one row a core, on normally distributed data."""
    case, rng = case_of("AddRmsNorm", [32, 1024], dtype), np.random.default_rng(0)
    tiling = case.parse_knobs(
        {"split": {"chunk": 512, "group_rows": 1}, "by_row": {}}.get(template, {"tile_rows": 1}), template
    )
    inputs = [to_bits(rng.standard_normal(count), dtype) for count in case.form.input_elements]
    (y, _, x), (rule_y, _, rule_x) = (replay(unroll(case, each, fold=False), inputs) for each in (tiling, case.rule))
    assert np.array_equal(x, rule_x)
    assert least <= np.mean(y != rule_y) <= most
    change = case.operator.bit_change(case.form, tiling, case.rule)
    assert (change is None) == (most == 0)
    assert change is None or ("18%" if template == "by_row" else "4%") in change


def test_another_order_of_summation_is_reported_and_another_split_among_cores_is_not():
    case = case_of("RmsNorm", [100, 20000], gamma_dtype="float32")

    def change(**knobs):
        return case.operator.bit_change(case.form, case.parse_knobs(knobs), case.rule)

    assert change(cores=7) is None
    assert "another order" in change(chunk=10000)


def test_replay_tells_one_long_rows_rstd_from_anothers():
    case = case_of("RmsNorm", [16, 8192])
    device = device_for(case)
    _, rstd = device.reference(device.inputs(np.random.default_rng(0)))
    assert rstd.max() > 4 * rstd.min()


@pytest.mark.parametrize(("columns", "cores"), [(48, 7), (64, 6), (80, 5)])
def test_tiles_dealt_in_turn_fold_without_changing_the_time(columns, cores):
    case = case_of("SwiGlu", [4001, 416])
    tiling = case.parse_knobs({"tile_columns": columns, "tile_rows": 2, "cores": cores})
    programs = [unroll(case, tiling, fold=fold) for fold in (True, False)]
    folded, spelled_out = (
        schedule_program(program, most_items=10**6).run(case.platform).time_us for program in programs
    )
    assert programs[0].folded
    assert folded == pytest.approx(spelled_out)
    assert tiletune.check(case.problem, tiling, verify="addresses").ok
