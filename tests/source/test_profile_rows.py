"""From a profile and a checkout to problems: how rows are read, what is skipped, and what the user is told."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tiletune
from tiletune.autotune.evaluate import evaluator
from tiletune.autotune.evaluate.samples import draw
from tiletune.autotune.workload.source.row import Recorded, placements
from tiletune.tiling.case import resolve
from tiletune.tiling.source.definition import Parameter
from tiletune.tiling.source.settings import Domain
from tiletune.tiling.source.values import Operand

GROUPS = Path(__file__).with_name("operators") / "scale_groups"
CHIP = "Ascend910B2"
HEADER = (
    "Name,Type,Accelerator Core,Duration(us),Block Dim,Input Shapes,Input Data Types,Output Shapes,Output Data Types"
)
SCALED = "ScaleGroups", 48, "96,64;24", "FLOAT;FLOAT", "96,24"
RELU = "SquaredRelu", 48, "16,4096", "FLOAT16", "16,4096"


@pytest.fixture
def profile(tmp_path):
    """A row is the type, the blocks, the inputs' shapes and dtypes, and the shape of an output like the first input."""

    def write(*rows):
        lines = [
            f'{op},{op},AI_VECTOR_CORE,10,{blocks},"""{shapes}""",{dtypes},"""{output}""",{dtypes.partition(";")[0]}'
            for op, blocks, shapes, dtypes, output in rows
        ]
        (path := tmp_path / "kernel_details.csv").write_text("\n".join([HEADER, *lines, ""]))
        return path

    return write


@pytest.fixture
def read(profile):
    tiletune.declare(GROUPS)
    return lambda *rows, **attrs: tiletune.problems(profile(*rows), platform=CHIP, attrs=attrs)


def said(problems):
    return " ".join(line for summary in problems.summaries for line in summary.lines())


def test_the_kernel_decides_between_readings_that_the_host_takes(read):
    (problem,) = problems = read(SCALED, SCALED)
    assert problem.declared_shapes == [(96, 64), None, (24,)] and problem.calls == 2
    assert problem.attrs == {"keep": 24, "mode": "scaled"}
    for assumption in ("assumed to be x, scale", "keep=24 mode=scaled", "defaults: serial=False"):
        assert assumption in " ".join(problem.notes)
    assert "ScaleGroups keep=24 mode=scaled" in said(problems) and "100.0% in operators from source" in said(problems)


def test_each_row_is_held_to_its_own_blocks_and_output(read):
    rows = [("ScaleGroups", blocks, "8,64", "FLOAT", f"8,{keep}") for blocks, keep in ((48, 16), (1, 16), (48, 32))]
    assert [each.attrs for each in read(*rows)] == [{"keep": 16}, {"keep": 16, "serial": True}, {"keep": 32}]


def test_a_marked_gap_fixes_the_places(read):
    (problem,) = read(("ScaleGroups", 48, "96,64;24;;", "FLOAT;FLOAT;DT_UNDEFINED;DT_UNDEFINED", "96,24"))
    assert problem.declared_shapes == ((96, 64), (24,)) and problem.attrs == {"keep": 24}


def test_a_block_count_that_no_reading_gives_is_not_tuned(read):
    problems = read(("ScaleGroups", 40, "8,64", "FLOAT", "8,16"), SCALED)
    assert [each.shapes[0] for each in problems] == [(96, 64)]
    assert "1 problem from 1 of 2 rows" in said(problems)
    assert "48 blocks where the row has 40; supply --attr ScaleGroups.NAME=VALUE for serial" in said(problems)


def test_what_the_user_supplies_is_not_guessed(read, profile, cli):
    flags = "problems", profile(SCALED), "--platform", CHIP, "--kernel", GROUPS, "--json", "--attr"
    assert cli(*flags, "ScaleGroups.mode=plain").lines[0]["attrs"] == {"keep": 24, "mode": "plain"}
    assert cli(*flags, "scale_groups.scale=null").lines[0]["shapes"] == [[96, 64], [24]]
    assert not read(SCALED, ScaleGroups={"serial": True})
    for wrong, cause in (
        ("mode=plain", "TYPE.NAME=VALUE"),
        ("Scale.mode=plain", "it has ScaleGroups"),
        ("ScaleGroups.mood=1", "it has keep, mode"),
    ):
        refused = cli(*flags, wrong)
        assert refused.status == 2 and cause in refused.err


def test_a_group_list_is_made_up_and_a_gain_must_hold_on_other_groups(read):
    (problem,) = read(("ScaleGroups", 48, "384,64;96", "FLOAT;INT32", "384,64"))
    verdict, case = tiletune.check(problem), resolve(problem)
    assert verdict.ok and "group_sizes = sizes(384)" in verdict.reason
    four = case.parse_knobs({"cores": 4})  # enough for even groups of four rows, and too few for one group of all
    assert evaluator(case).time_us(four) < evaluator(case).time_us(case.rule)
    assert evaluator(case).loses_on_other_data(four) and not evaluator(case).loses_on_other_data(case.rule)
    assert tiletune.tune(problem).best.block_dim > 4


def test_a_fault_under_assumptions_names_them(read):
    (problem,) = read(("ScaleGroups", 48, "8,64;2", "FLOAT;INT32", "8,16"), ScaleGroups={"group_sizes": [8, 8]})
    verdict = tiletune.check(problem)
    assert not verdict.ok and "an assumption may be the cause: to fit the profile" in verdict.reason


def test_a_checkout_leads_to_its_patch_and_a_broken_operator_costs_only_its_rows(relu, profile, cli, tmp_path):
    relu(name="first/squared_relu")
    relu(name="second/squared_relu")
    broken = shutil.copytree(GROUPS, tmp_path / "first/scale_groups") / "op_host/scale_groups.cpp"
    broken.write_text("#error mend me\n" + broken.read_text())
    first, second = tmp_path / "first", tmp_path / "second"
    shown = cli("compare", profile(RELU, SCALED), "--platform", CHIP, "--kernel", first, "--kernel", second)
    assert shown.status == 0 and "1 row, 50.0% of the time: ScaleGroups does not compile" in shown.err
    assert "scale_groups.cpp:1" in shown.err and f"SquaredRelu is taken from {second}, not from {first}" in shown.err
    steps = " ".join(shown.out.replace("\\", "").split())
    assert f"tiletune patch {second} --write" in steps and f"limits.json --kernel {first} --kernel {second}" in steps

    listed = [line for line in cli("ops", "--json").lines if "folder" in line]
    assert [(line["op"], line["ok"], line["compiled"], line["overridden_by"]) for line in listed] == [
        ("ScaleGroups", False, False, None),
        ("SquaredRelu", True, True, None),
        ("SquaredRelu", True, True, str(second / "squared_relu")),
    ]
    assert "mend me" in listed[0]["reason"] and "2 of 3 operators can be tuned" in cli("ops").out


def test_a_large_checkout_is_listed_without_a_compiler(relu, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("CXX", "/no/such/compiler")
    for number in range(17):
        relu("OP_ADD(SquaredRelu)", f"OP_ADD(Relu{number})", name=f"many/relu{number}")
    relu("using namespace AscendC;", "void f() { Mmad(); }", name="many/squared_relu")
    listed = [each for each in tiletune.ops(kernel=tmp_path / "many") if hasattr(each, "folder")]
    assert [(each.ok, each.compiled) for each in listed] == [(True, False)] * 17 + [(False, False)]
    assert "1: it is a cube operator, and only" in cli("ops").out


def test_an_experiment_serves_rows_only_when_it_is_named(relu, profile, tmp_path):
    folder = relu(name="checkout/experimental/squared_relu")
    tiletune.declare(tmp_path / "checkout")
    assert not (problems := tiletune.problems(profile(RELU), platform=CHIP)) and "experimental" in said(problems)
    tiletune.declare(folder)
    assert len(tiletune.problems(profile(RELU), platform=CHIP)) == 1


def test_without_a_checkout_the_answer_says_what_one_could_add(profile, cli):
    shown = cli("compare", profile(RELU, ("Add", 48, "8;8", "FLOAT;FLOAT", "8")), "--platform", CHIP).out
    assert "take 50.0% of the compute time (SquaredRelu). Add --kernel" in " ".join(shown.split())


@given(st.lists(st.sampled_from(["required", "optional", "list"]), min_size=1, max_size=6), st.integers(1, 8))
def test_a_placement_keeps_the_order_and_fills_what_is_required(kinds, count):
    tensors = tuple(Recorded((size,), "float32") for size in range(count))
    found = list(placements([Parameter("", kind, (), ()) for kind in kinds], tensors))
    assert len(set(found)) == len(found)
    if "list" not in kinds:
        assert bool(found) == (kinds.count("required") <= count <= len(kinds))
    for placement in found:
        assert sum(placement, ()) == tensors
        assert all(own or kind == "optional" for kind, own in zip(kinds, placement))


@given(st.integers(2, 40), st.integers(1, 5000), st.integers(0, 2))
def test_made_up_groups_cover_the_rows(count, rows, seed):
    domains = tuple(Domain(kind, rows) for kind in ("sizes", "ends", "offsets"))
    sizes, ends, offsets = draw([Operand("groups", (count,), "int64")] * 3, domains, seed)
    assert sizes.min() >= 0 and sizes.sum() == ends[-1] == offsets[-1] == rows and offsets[0] == 0
    assert np.array_equal(sizes.cumsum(), ends) and (np.diff(offsets) >= 0).all()
