"""An operator given as source, through the commands: it is run, checked, tuned, stored and explained."""

import json
import re
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

import tiletune
from tiletune.autotune.evaluate import evaluator
from tiletune.kernels.lang.isa import Fault
from tiletune.tiling import registry
from tiletune.tiling.case import resolve

OPERATORS = Path(__file__).with_name("operators")
ROW = {"shapes": [[16, 4096]], "dtype": "float16", "platform": "Ascend910B2"}
X = np.random.default_rng(0).normal(size=(16, 4096)).astype(np.float16)
TOTAL = {"op": OPERATORS / "total", "shapes": [[32 * 64 * 10]], "dtype": "float32", "platform": "Ascend910B2"}
GATHER = ROW | {"op": OPERATORS / "gather_rows", "shapes": [[50, 512], [256]], "input_dtypes": [None, "int32"]}
NO_TAIL = "DataCopyPad(target[done], out, bytes);", "DataCopy(target[done], out, plan.perTile);"
REFERENCE = "def outputs(inputs, attrs):\n    return [inputs[0].clip(0) ** 2]\n"


def test_a_winner_gains_and_gives_numpys_bits(relu):
    problem = ROW | {"op": relu()}
    result = tiletune.tune(problem, verify="addresses")
    assert result.speedup > 1.2 and (result.verified, result.baseline) == ("data", "the author's tiling")
    assert result.rule.fields == {"total": 65536, "perCore": 1376, "perTile": 512}
    for tiling in (
        None,
        result.best,
        {key: result.best.to_json()[key] for key in ("tiling_key", "block_dim", "bytes")},
    ):
        np.testing.assert_array_equal(tiletune.run(problem, [X], tiling)[0], np.maximum(X, 0) ** 2)
    assert tiletune.simulate(problem, result.best).time_us == result.time_us


def test_a_hosts_constant_is_a_knob(relu):
    simulation = tiletune.simulate(ROW | {"op": relu()}, knobs={"TILE_ELEMENTS": 1024, "cores": 8})
    assert simulation.tiling.fields == {"total": 65536, "perCore": 8192, "perTile": 1024}
    assert simulation.predicted_us is None and simulation.bound_us < simulation.time_us


def test_a_gain_is_not_bought_with_a_far_larger_workspace(relu):
    problem = ROW | {"op": relu("GetWorkspaceSizes(1)[0] = 0", "GetWorkspaceSizes(1)[0] = TILE_ELEMENTS << 16")}
    assert "workspace of 268,435,456 B" in tiletune.check(problem, {"knobs": {"TILE_ELEMENTS": 4096}}).reason
    assert tiletune.check(problem, {"knobs": {"TILE_ELEMENTS": 1024}}).ok


def test_a_record_follows_the_content_and_an_edit_makes_it_stale(relu):
    best = tiletune.tune(ROW | {"op": relu()}).best
    assert tiletune.lookup(ROW | {"op": relu(name="elsewhere")}).tiling == best
    edited = ROW | {"op": relu("BUFFER_NUM = 2", "BUFFER_NUM = 1", name="edited")}
    found = tiletune.lookup(edited)
    assert found.source == "rule" and "stale" in " ".join(found.notes)
    assert not tiletune.tune(edited).cached


def test_a_miss_takes_a_neighbours_knobs_only_after_running_them(relu):
    folder = relu()
    tiletune.tune(ROW | {"op": folder})
    near = ROW | {"op": folder, "shapes": [[15, 4099]]}
    found = tiletune.lookup(near)
    assert found.source == "nearest" and tiletune.check(near, found.tiling).ok


def test_a_wrong_baseline_is_reported_at_its_line_and_is_no_oracle(relu, cli, jsonl):
    problem = ROW | {"op": str(relu(*NO_TAIL))}
    (line,) = cli("check", jsonl(problem), "--json").lines
    assert not line["ok"] and "squared_relu.cpp:40" in line["reason"]
    for refused in (lambda: tiletune.tune(problem), lambda: tiletune.run(problem, [X])):
        with pytest.raises(tiletune.ProblemError, match=r"squared_relu\.cpp:40"):
            refused()
    assert not tiletune.lookup(problem).ok


def test_an_output_that_is_smaller_than_our_guess_is_asked_for_and_not_blamed(tmp_path):
    host = shutil.copytree(OPERATORS / "total", tmp_path / "total") / "op_host/total.cpp"
    host.write_text(host.read_text().replace("SetInferShape(OneValue);", ""))
    problem, x = TOTAL | {"op": tmp_path / "total", "shapes": [[10, 2048]]}, np.ones((10, 2048), np.float32)
    for call in (tiletune.check, tiletune.tune, lambda problem: tiletune.run(problem, [x])):
        with pytest.raises(tiletune.ProblemError, match=re.escape("runs clean with --attr 'output_shapes=[[1]]'")):
            call(problem)
    assert tiletune.run(problem | {"attrs": {"output_shapes": [[1]]}}, [x])[0] == [x.sum()]


def test_an_unwritten_tail_is_a_fault_though_the_shape_was_guessed(relu):
    folder = relu("DataCopyPad(target[done], out, bytes);", "DataCopy(target[done], out, count / 16 * 16);")
    host = next(folder.glob("op_host/*.cpp"))
    host.write_text(re.sub(r"SetInferShape\(\w+\)", "AICore()", host.read_text()))
    verdict = tiletune.check(ROW | {"op": folder, "shapes": [[3, 1001]]})
    assert not verdict.ok and "output unwritten" in verdict.reason and "no InferShape" in verdict.reason


def test_with_a_reference_a_wrong_baseline_is_replaced(relu):
    folder = relu(*NO_TAIL, settings='reference = "reference.py:outputs"')
    (folder / "reference.py").write_text(REFERENCE)
    result = tiletune.tune(ROW | {"op": folder})
    assert result.rule_harm
    np.testing.assert_array_equal(tiletune.run(ROW | {"op": folder}, [X], result.best)[0], np.maximum(X, 0) ** 2)


def test_a_reference_judges_the_baseline_too(relu):
    folder = relu(settings='reference = "reference.py:outputs"')
    (folder / "reference.py").write_text(REFERENCE.replace("** 2", "** 3"))
    assert "against the reference" in tiletune.check(ROW | {"op": folder}).reason


def test_a_sum_in_another_order_has_other_bits_even_where_one_run_agrees():
    x = np.random.default_rng(0).uniform(0, 1, TOTAL["shapes"][0]).astype(np.float32)
    kept, free = tiletune.tune(TOTAL), tiletune.tune(TOTAL, same_bits=False)
    assert kept.best == kept.rule and kept.other_bits_speedup > 1.2
    assert free.speedup > 1.2 and free.bit_change
    assert tiletune.run(TOTAL, [x], free.best) == tiletune.run(TOTAL, [x]) == [np.float16(x.sum(dtype=np.float64))]
    assert tiletune.lookup(TOTAL).tiling == kept.rule


def test_a_tiling_that_drops_too_little_for_any_tolerance_is_refused():
    problem = TOTAL | {"shapes": [[32 * 64 * 129]]}  # shares of 8,256 elements, of which tiles of 2,056 drop 32
    assert tiletune.check(problem, {"knobs": {"TILE": 4128}}).ok
    assert not tiletune.check(problem, {"knobs": {"TILE": 2056}}).ok


def test_a_kernel_without_a_host_is_tuned_from_its_settings_and_says_what_was_assumed():
    rng = np.random.default_rng(0)
    table, ids = rng.normal(size=(50, 512)).astype(np.float16), rng.integers(50, size=256, dtype=np.int32)
    result = tiletune.tune(GATHER)
    assert result.rule.block_dim == 1 and result.speedup > 3
    assert "ids = integers(0, 50)" in " ".join(result.unconfirmed)
    np.testing.assert_array_equal(tiletune.run(GATHER, [table, ids], result.best)[0], table[ids])
    with pytest.raises(tiletune.ProblemError, match=r"gather_rows\.cpp:21"):
        tiletune.run(GATHER, [table, ids + 50])


def test_formulas_reach_what_no_constant_does(relu):
    settings = '[knobs]\npieces = "1..4"\n[tiling]\nperTile = "up(cdiv(perCore, pieces), 16)"\n'
    fixed = relu("set_perTile(TILE_ELEMENTS)", "set_perTile(16)", settings=settings)
    result = tiletune.tune(ROW | {"op": fixed})
    assert (result.rule.fields["perTile"], result.best.template) == (16, "formulas")
    assert result.speedup > 3


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("[input]\nx = 'uniform(0, 1)'", "unknown field `input`"),
        ("[inputs]\nx = 'uniform(1, 0)'", "inputs.x must be uniform"),
        ("[inputs]\nz = 'uniform(0, 1)'", "has the inputs x"),
        ("[knobs]\nTILE_ELEMENTS = '1..99999999999'", "1 to 10,000 whole numbers"),
        ("[knobs]\nTILE = '1..8'", "there is no TILE"),
        ("[tiling]\nperTyle = '16'", "the fields are"),
        ("[tiling]\nperTile = '__import__(\"os\")'", "a formula may hold"),
        ("reference = 'missing.py:f'", "missing.py"),
        ("[inputs", "not valid TOML"),
    ],
)
def test_wrong_settings_name_their_cause(relu, settings, cause):
    with pytest.raises(tiletune.ProblemError, match=cause):
        tiletune.tune(ROW | {"op": relu(settings=settings)})


@pytest.mark.parametrize(
    ("inputs", "cause"), [([X, X], "takes 1 inputs"), ([X.T], "has the shape"), ([X.astype(float)], "is float64")]
)
def test_run_refuses_inputs_that_are_not_the_problems(relu, inputs, cause):
    with pytest.raises(tiletune.ProblemError, match=cause):
        tiletune.run(ROW | {"op": relu()}, inputs)


def test_explain_suggests_a_constant_that_the_kernel_compiles_in(relu, tmp_path):
    problem = ROW | {"op": relu("BUFFER_NUM = 2", "BUFFER_NUM = 1"), "shapes": [[64, 4096]]}
    explanation = tiletune.explain(problem, html=tmp_path / "page.html")
    (change,) = explanation.kernel_changes
    assert change.change == "BUFFER_NUM = 2 in place of 1" and "squared_relu.cpp:6" in change.needs
    usual, tuned = explanation.result.rule.knobs, explanation.result.best.knobs
    assert usual["TILE_ELEMENTS"] == 512 and all(usual[name] != tuned[name] for name in tuned if name.isupper())
    assert "ub_bytes" in explanation.idle_knobs
    assert "BUFFER_NUM" not in explanation.result.best.knobs and "TILE_ELEMENTS" in explanation.slices


def test_workers_tune_a_sweep_as_this_process_does(relu, tmp_path):
    sweep = [ROW | {"op": relu(), "shapes": [["n=1..4", 4096]]}]
    here, there = (tiletune.tune(sweep, tmp_path / f"{jobs}.db", jobs=jobs) for jobs in (1, 2))
    assert [each.best for each in here] == [each.best for each in there]


def test_a_core_limit_gives_the_hosts_own_tiling(relu):
    problem = ROW | {"op": relu(), "context": "in model"}
    result = tiletune.tune(problem, cores_only=True)
    assert result.speedup > 1.2
    assert result.best == tiletune.simulate(problem, knobs={"cores": result.core_limit}).tiling


def test_a_store_from_someone_else_compiles_nothing(relu, cli, tmp_path, monkeypatch):
    folder, copy, theirs = relu(), tmp_path / "records.json", tmp_path / "theirs.db"
    best = tiletune.tune(ROW | {"op": folder}).best
    cli("export", "--format", "json", "--out", copy)
    document = json.loads(copy.read_text())
    (record,) = document["records"]
    named = record | {"problem": record["problem"] | {"op": str(folder)}}
    document["records"] += [named | {"min_gain": 4}, named | {"min_gain": 5, "files": {}}]
    copy.write_text(json.dumps(document))
    registry._named_folders.clear()
    with monkeypatch.context() as patched:
        patched.setattr("tiletune.tiling.source.operator.load_source", lambda *_: pytest.fail("a folder was loaded"))
        assert cli("db", "merge", copy, "--db", theirs).status == 0
        assert [line["state"] for line in cli("db", "list", "--db", theirs, "--json").lines] == ["unknown"] * 3
        for form in ("cpp", "bin", "kit", "json"):
            assert "Traceback" not in cli("export", "--db", theirs, "--format", form, "--out", tmp_path / form).err
        cli("calibrate", "--timings", theirs, "--platform", "Ascend910B2", "--out", tmp_path / "chip.toml")
    assert tiletune.lookup(ROW | {"op": shutil.copytree(folder, tmp_path / "mine")}, theirs).tiling == best


def test_distil_points_to_a_sweep(relu):
    with pytest.raises(tiletune.ProblemError, match="takes the same sweep"):
        tiletune.distil(ROW | {"op": relu(), "shapes": [["n=1..64", 4096]]})


def test_the_examples_own_test_passes(root):
    runpy.run_path(str(root / "examples/squared_relu/test_squared_relu.py"))["test_it_matches_numpy"]((3, 1001))


def test_the_authors_page_runs(root, monkeypatch):
    monkeypatch.chdir(root)
    (example,) = re.findall(r"```python\n(.*?)```", (root / "docs/your-operator.md").read_text(), re.DOTALL)
    exec(example, names := {})
    assert names["y"].shape == (3, 1001)


def test_a_right_tiling_of_many_calls_is_given_up_only_by_a_search(relu):
    row = {"op": str(relu()), "shapes": [[256, 4096]], "dtype": "float16", "platform": "Ascend910B2"}
    case = resolve(tiletune.Problem.parse(row))
    (size,) = (name for name in case.default_knobs if "TILE" in name)
    tiny = case.tiling(case.rule.template, {size: 16})
    with pytest.raises(Fault, match="makes over"):
        evaluator(case).rival_schedule(tiny)
    assert tiletune.check(row, tiny).ok
    assert tiletune.simulate(row, tiny).time_us > 10 * tiletune.simulate(row).time_us
