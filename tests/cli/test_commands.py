import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import tiletune
from tiletune.db.interchange import read_records
from tiletune.db.store import Store

POW = {"op": "Pow", "shapes": [[300000], []], "dtype": "float32", "attrs": {}, "platform": "Ascend950PR_9599"}
FLAGS = "--op", "pow", "--shape", "300000", "--shape", "", "--dtype", "fp32", "--platform", "950PR_9599"
TILING = {"tiling_key", "block_dim", "tiling_data", "bytes", "template", "knobs"}


@pytest.mark.parametrize(
    ("command", "keys"),
    [
        ("problems", set()),
        ("rule", TILING),
        ("simulate", {"time_us", "predicted_us", "bound_us", "ok"}),
        ("tune", {"rule", "best", "speedup", "speedup_range", "evidence", "cached", "simulations"}),
        ("compare", {"rule", "best", "speedup", "bound_us", "reason"}),
        ("lookup", TILING | {"source"}),
    ],
)
def test_json_has_a_line_per_problem_in_order_and_a_bad_line_stops_nothing(cli, jsonl, command, keys):
    done = cli(command, jsonl(POW, '{"op": "Pow", "sha', POW | {"dtype": "int64"}, POW | {"name": "last"}), "--json")
    assert done.status == 1
    assert ["error" in line for line in done.lines] == [False, True, True, False]
    assert POW.items() <= done.lines[0].items()
    assert keys <= set(done.lines[0])
    assert "problems.jsonl:3: Pow takes" in done.lines[2]["error"]
    assert done.lines[3]["name"] == "last"


@pytest.mark.parametrize(
    ("command", "shown"),
    [("problems", ["Chip"]), ("rule", ["37 blocks", "ubFactor"]), ("check", ["safe", "equals NumPy"])],
)
def test_a_table_shows_what_the_command_found(cli, command, shown):
    done = cli(command, *FLAGS)
    assert done.status == 0
    assert [text for text in ("[300000] [] float32", "Ascend950PR_9599", *shown) if text not in done.out] == []


def test_a_listing_tells_a_core_limit_from_a_usual_record(cli):
    tiletune.tune(POW)
    assert "cores only" not in cli("db", "list").out
    tiletune.tune(POW, cores_only=True)
    assert cli("db", "list").out.count("cores only") == 1


def test_rule_feeds_check_and_simulate(cli, jsonl):
    (ruled,) = cli("rule", *FLAGS, "--json").lines
    lines = jsonl(ruled, ruled | {"block_dim": 3}, ruled | {"tiling_key": 9})
    checked = cli("check", lines, "--json")
    assert (checked.status, [line["ok"] for line in checked.lines]) == (1, [True, False, False])
    assert cli("simulate", lines, "--json").lines[0]["time_us"] == tiletune.simulate(POW).time_us


def test_check_does_not_claim_that_a_declared_kernel_equals_numpy():
    vendors, declared = (
        tiletune.check(row, tiletune.rule(row)) for row in (POW, POW | {"op": "Abs", "shapes": [[999]]})
    )
    assert (vendors.ok, declared.ok) == (True, True)
    assert ("NumPy" in vendors.reason, "NumPy" in declared.reason) == (True, False)


def test_simulate_shows_the_pipes_of_a_cube_core(cli, jsonl):
    product = {"op": "MatMulV3", "shapes": [[512, 512], [512, 512]], "dtype": "float16", "platform": "Ascend910B3"}
    out = cli("simulate", jsonl(product)).out
    assert ("cube" in out, "vector" in out) == (True, False)


def test_simulate_takes_knobs_and_shows_where_the_time_goes(cli):
    done = cli("simulate", *FLAGS, "--knob", "cores=8")
    assert done.status == 0
    assert all(word in done.out for word in ("cores=8 tile=4096", "simulated", "predicted", "launch", "vector", "HBM"))
    assert "no knob 'core'" in cli("simulate", *FLAGS, "--knob", "core=8").err


def test_compare_ranks_by_time_saved_and_shows_names_as_text(cli, jsonl):
    rare = POW | {"shapes": [[70000], []], "name": "[bold]rare\x1b[2J"}
    common = POW | {"shapes": [[71000], []], "name": "common", "calls": 99}
    out = cli("compare", jsonl(rare, common)).out
    assert out.index("common") < out.index("[bold]rare\\x1b[2J")
    assert all(words in out for words in ("Measure", "Geometric mean", "has run on an NPU"))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("tune", "missing.jsonl"), "missing.jsonl"),
        (("tune",), "no problem is given"),
        (("tune", *FLAGS, "--min-gain", "-1"), "min-gain"),
        (("rule", *FLAGS[:-1], "missing.ini"), "missing.ini"),
        (("simulate", *FLAGS, "--knob", "cores"), "NAME=NUMBER"),
        (("calibrate", "--platform", "Ascend999"), "unknown platform"),
        (("db", "list"), "no store"),
    ],
)
def test_a_wrong_call_exits_with_2_and_a_cause(cli, words, cause):
    done = cli(*words)
    assert (done.status, done.out) == (2, "")
    assert cause in done.err


def test_ops_and_platforms_list_everything(cli):
    listed = {line["op"]: line["vendor"] for line in cli("ops", "--json").lines}
    assert {"Pow": True, "RmsNorm": True, "MatMulV3": True, "Abs": False}.items() <= listed.items()
    assert "Ascend950DT_95A1" in cli("platforms").out


def test_stores_merge_repeatably_and_list_by_filter(cli, tmp_path):
    other = tmp_path / "other.db"
    tiletune.tune([POW, POW | {"op": "Abs", "shapes": [[999]]}], other)
    assert [cli("db", "merge", other, "--json").lines[0]["added"] for _ in range(2)] == [2, 0]
    assert [line["op"] for line in cli("db", "list", "--op", "abs", "--json").lines] == ["Abs"]
    assert cli("db", "list", "--platform", "910B2", "--json").lines == []
    assert "2 record(s)" in cli("db", "list", "--state", "current").out


def test_prune_says_what_it_would_remove_and_spares_what_it_cannot_judge(cli):
    tiletune.tune(POW)
    with Store() as store:
        (record,) = read_records(store.location)
        old = replace(record, stamp=record.stamp._replace(calibration="old"))
        store.merge([old, replace(old, key=old.key._replace(op="Mine"), problem=POW | {"op": "gone.toml"})])
    shown = cli("db", "prune")
    assert "another calibration" in shown.out
    assert "removed nothing" in shown.err
    assert "removed 1" in cli("db", "prune", "--yes").err
    assert sorted(line["state"] for line in cli("db", "list", "--json").lines) == ["current", "unknown"]


def test_a_file_that_is_not_a_store_is_left_alone(cli):
    notes = Path(os.environ["TILETUNE_DB"])
    notes.write_text("my notes\n" * 200)
    assert [cli(command, *FLAGS).status for command in ("tune", "lookup")] == [2, 2]
    assert notes.read_text() == "my notes\n" * 200


def test_a_ctrl_c_that_lands_in_a_finaliser_still_stops_the_command():
    script = """
import signal, time
from tiletune.autotune import cli

class Interrupted:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)  # a test run in the background starts with it ignored
cli._run = lambda: (Interrupted() is None, time.sleep(20))
cli.main()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "stopped\n")


@pytest.mark.parametrize("words", [("--help",), ("tune", *FLAGS)], ids=["help", "a stored job"])
def test_a_command_that_computes_nothing_does_not_load_numpy(cli, words):
    assert cli(*words).status == 0
    command = [sys.executable, "-X", "importtime", "-m", "tiletune", *words]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "rich_click" in imports
    assert "numpy" not in imports
