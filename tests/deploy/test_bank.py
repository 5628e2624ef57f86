"""Tuning against an installed knowledge bank, and exporting into one."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import tiletune
from tiletune.autotune.api.given import one_case
from tiletune.tiling.case import resolve

FILE = "Ascend910B3/unified_bank/Ascend910B3_20_AiCore_MatMulV3_runtime_kb.json"
BAD_INFO = {"m": "many"}, {"k": 16.5}, {"bias_flag": "false"}, {"a_dtype": 2**40}


def thin(m=3072, n=17, k=16384, **more):
    """A device runs this 1.6 times faster in one round of blocks than in the rule's two."""
    problem = {"op": "MatMulV3", "shapes": [[m, k], [k, n]], "dtype": "float16", "platform": "Ascend910B3"}
    return problem | {"context": "back to back"} | more


def line_for(problem, knobs, **fields):
    case = resolve(tiletune.Problem.parse(problem))
    bank = case.operator.deployment.bank
    return bank.line(case.form, bank.record_of(case.parse_knobs(knobs)) | fields)


def bank_with(folder, *lines):
    (folder / FILE).parent.mkdir(parents=True)
    (folder / FILE).write_text("".join(f"{line}\n" for line in lines))
    return folder


def records_in(folder):
    return [json.loads(line) for line in (folder / FILE).read_text().splitlines()] if (folder / FILE).exists() else []


def device(tmp_path, others):
    """It takes 300 us with the empty bank of the vendor's rule, and does `others` for any record."""
    (script := tmp_path / "device.sh").write_text(
        f'if grep -q knowledge "$1/bank/{FILE}"; then {others}; else echo 300; fi'
    )
    return {"measure": f"sh {script}", "repeats": 1}


@pytest.fixture(autouse=True)
def no_bank_on_this_machine(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("ASCEND_OPP_PATH", "ASCEND_CACHE_PATH", "TUNE_BANK_PATH"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    db = tmp_path_factory.mktemp("bank") / "tuned.db"
    problems = [thin(), thin(n=24, calls=50), thin(k=16381)]
    return db, dict(zip(("thin", "sharer", "odd K"), tiletune.tune(problems, db, jobs=1)))


@pytest.fixture
def db(tuned, tmp_path):
    return shutil.copy(tuned[0], tmp_path / "copy.db")


def test_a_thin_product_gains_and_its_record_launches_the_winner(tuned, db, tmp_path):
    winner = tuned[1]["thin"].to_json()
    assert winner["speedup"] > 1.2 and "in 1 round" in winner["reason"]
    (outcome,) = tiletune.export([thin()], db, format="bank", out=tmp_path / "out")
    (record,) = records_in(tmp_path / "out")
    assert resolve(outcome.problem).parse_knobs(record["knowledge"]).data.hex() == winner["best"]["bytes"]


@pytest.mark.parametrize(
    "shapes", [[[4096, 5120], [13824, 5120]], [[2048, 16384], [7168, 16384]]], ids=["L2 alone", "other kernel"]
)
def test_a_large_aligned_product_keeps_the_vendors_tiling(shapes):
    problem = thin(shapes=shapes, attrs={"transpose_x2": True}, platform="Ascend910B2")
    assert tiletune.tune(problem, jobs=1).speedup == 1


def test_the_hand_scheduled_kernel_is_left_to_a_device():
    result = tiletune.tune(thin(shapes=[[4096, 32000], [32000, 4096]]), jobs=1)
    assert result.speedup == 1 and "--measure" in result.reason


def test_a_thin_product_keeps_its_gain_where_hbm_hides_most_of_it():
    """A 910B3 runs this 1.47 times faster in one round, back to back."""
    assert "in 1 round" in tiletune.tune(thin(m=4096, n=24, context="isolated"), jobs=1).reason


def test_one_record_is_written_for_a_key_and_none_for_a_k_off_the_grid(tuned, db, tmp_path):
    assert all(result.speedup > 1 for result in tuned[1].values())
    few, many, odd = tiletune.export(
        [thin(), thin(n=24, calls=50), thin(k=16381)], db, format="bank", out=tmp_path / "out"
    )
    (record,) = records_in(tmp_path / "out")
    assert many.included and resolve(many.problem).parse_knobs(record["knowledge"]) == many.tiling
    assert few.included or "shares one record" in few.note
    assert not odd.included and "other K" in odd.note


def test_a_record_that_is_unsafe_for_another_size_of_its_key_is_not_written(shelf, tmp_path):
    case = resolve(tiletune.Problem.parse(thin()))
    exact = json.loads(line_for(thin(), {"baseM": 160}, singleCoreN=17))["knowledge"]  # safe only up to N = 17
    shelf.put(case, case.parse_knobs(exact))
    (outcome,) = tiletune.export(None, shelf.db, format="bank", out=tmp_path / "out")
    assert not outcome.included and "where it is unsafe" in outcome.note


def test_the_docs_lead_from_a_profile_to_a_bank(root, cli, tmp_path, monkeypatch):
    shutil.copytree(root / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    (block,) = re.findall(r"```sh\n(tiletune compare.*?)```", (root / "docs/deploy.md").read_text(), re.DOTALL)
    compared, exported = (cli(*shlex.split(line)[1:]) for line in block.splitlines())
    assert (compared.status, exported.status) == (0, 0) and "not from a profile" not in exported.out
    assert [(record["info_dict"]["m"], record["info_dict"]["n"]) for record in records_in(tmp_path / "bank")] == [
        (1024, 1536)
    ]


def test_the_users_records_stay_and_exporting_again_changes_nothing(db, tmp_path):
    theirs = line_for(thin(m=2048), {"baseM": 64})
    out = bank_with(tmp_path / "out", theirs, "")
    for _ in range(2):
        tiletune.export([thin()], db, format="bank", out=out)
        assert (out / FILE).read_text().splitlines()[0] == theirs
        assert len(records_in(out)) == 2  # and the blank line, which would stop the host's loader, is gone


def test_a_record_is_replaced_only_after_a_comparison_with_it(cli, jsonl, db, tmp_path):
    theirs, problems = line_for(thin(), {"baseM": 64}), jsonl(thin())
    out, export = bank_with(tmp_path / "bank", theirs), ("export", problems, "--db", db, "--format", "bank", "--json")
    for flags in (("--out", out), ("--out", tmp_path / "other", "--bank", out)):
        (row,) = cli(*export, *flags).lines
        assert not row["included"] and "tune against it" in row["note"]
    (result,) = cli("tune", problems, "--db", db, "--bank", out, "--json", "--jobs", 1).lines
    assert not result["cached"] and result["rule"]["tiling_data"]["baseM"] == 64
    (row,) = cli(*export, "--out", out, "--bank", out).lines
    assert row["included"]
    assert [record["knowledge"]["baseM"] for record in records_in(out)] == [result["best"]["tiling_data"]["baseM"]]


def test_another_stores_export_of_another_size_leaves_the_record_of_its_key(db, tmp_path):
    tiletune.export([thin()], db, format="bank", out=tmp_path)
    before = (tmp_path / FILE).read_bytes()
    other = shutil.copy(db, tmp_path / "other.db")
    tiletune.export([thin(n=24)], other, format="bank", out=tmp_path)
    assert (tmp_path / FILE).read_bytes() == before


def test_a_withdrawal_holds_for_every_size_of_a_key_whichever_problem_is_exported(db, tmp_path):
    assert tiletune.export([thin()], db, format="bank", out=tmp_path / "out")[0].included
    other = shutil.copy(db, tmp_path / "other.db")
    tiletune.tune([thin(n=24)], other, **device(tmp_path, "exit 1"))
    tiletune.export([], other, format="bank", out=tmp_path / "out")
    assert records_in(tmp_path / "out") == []
    (outcome,) = tiletune.export([thin()], other, format="bank", out=tmp_path / "out")
    assert records_in(tmp_path / "out") == [] and "[16384,24] float16 on Ascend910B3" in outcome.note


def test_our_lines_follow_the_store_that_wrote_them_and_no_other(cli, shelf, db, tmp_path):
    tiletune.export([thin()], db, format="bank", out=(out := tmp_path / "out"))
    for store in (shelf.db, db):
        tiletune.export([], store, format="bank", out=out)
        assert len(records_in(out)) == 1
    assert cli("db", "remove", "--db", db, "--op", "MatMulV3", "--yes").status == 0
    assert "is removed" in cli("export", "--db", db, "--format", "bank", "--out", out).err
    assert records_in(out) == []


def test_a_measured_record_outlasts_another_stores_simulated_one(db, tmp_path):
    measured, out = shutil.copy(db, tmp_path / "measured.db"), tmp_path / "out"
    tiletune.tune(thin(), measured, **device(tmp_path, "echo 200"))
    for store in (db, measured, db):
        tiletune.export([thin()], store, format="bank", out=out)
    assert [each["evidence"] for each in json.loads((out / "tiletune-bank.json").read_text())["records"]] == [
        "measured"
    ]


def test_exports_side_by_side_lose_nothing(db, tmp_path):
    tiletune.tune(thin(k=12288), other := tmp_path / "other.db", jobs=1)
    with ThreadPoolExecutor() as threads:
        for out in (tmp_path / str(turn) for turn in range(3)):
            list(threads.map(lambda store, out=out: tiletune.export(None, store, format="bank", out=out), (db, other)))
            assert len(records_in(out)) == len(json.loads((out / "tiletune-bank.json").read_text())["records"]) == 2


@pytest.mark.parametrize(
    ("variable", "below"),
    [
        ("ASCEND_OPP_PATH", "built-in/data/op"),
        ("TUNE_BANK_PATH", ""),
        ("ASCEND_CACHE_PATH", "aoe_data"),
        ("HOME", "Ascend/cann/data/aoe/custom/op"),
    ],
)
def test_this_machines_bank_is_the_baseline_with_no_flag(cli, jsonl, monkeypatch, tmp_path, variable, below):
    bank_with(tmp_path / "root" / below, line_for(thin(), {"baseM": 64}))
    monkeypatch.setenv(variable, str(tmp_path / "root"))
    assert cli("rule", jsonl(thin()), "--json").lines[0]["tiling_data"]["baseM"] == 64
    assert tiletune.rule(thin()).fields["baseM"] == tiletune.lookup(thin()).tiling.fields["baseM"] == 64


@pytest.mark.parametrize("set_early", [False, True])
def test_the_users_custom_bank_is_carried_over_and_our_lines_are_no_baseline(db, monkeypatch, tmp_path, set_early):
    theirs, out, rule = line_for(thin(m=2048), {"baseM": 64}), tmp_path / "out", tiletune.rule(thin())
    custom = bank_with(tmp_path / "home/Ascend/cann/data/aoe/custom/op", theirs)
    (custom / "Ascend910B3/conv.json").write_text("another operator's")
    if set_early:
        monkeypatch.setenv("TUNE_BANK_PATH", str(out))
    for _ in range(2):
        tiletune.export([thin()], db, format="bank", out=out)
        assert len(records_in(out)) == 2 and theirs in (out / FILE).read_text()
    assert (out / "Ascend910B3/conv.json").read_text() == "another operator's"
    monkeypatch.setenv("TUNE_BANK_PATH", str(out))
    assert tiletune.rule(thin()) == rule and tiletune.rule(thin(m=2048)).fields["baseM"] == 64


@pytest.mark.parametrize(
    ("shapes", "attrs", "cause"),
    [
        ([[672, 8192], [672, 8192]], {"transpose_x1": True}, "ships a bank record"),
        ([[200, 8192], [6144, 8192]], {"transpose_x2": True}, "key 65569"),
        ([[64, 16384], [16384, 128]], {"weight_nz": True}, "NZ weight"),
    ],
)
def test_a_shape_whose_real_baseline_is_unknown_is_left_alone(shelf, tmp_path, shapes, attrs, cause):
    problem = thin(shapes=shapes, attrs=attrs, platform="Ascend910B2")
    result = tiletune.tune(problem, jobs=1)
    assert result.speedup == 1 and cause in result.reason
    case = resolve(tiletune.Problem.parse(problem))
    shelf.put(case, case.parse_knobs({"baseM": 32, "baseN": 64}))  # as an earlier release stored it
    (outcome,) = tiletune.export(None, shelf.db, format="bank", out=tmp_path / "out")
    assert not outcome.included and cause in outcome.note and not list(tmp_path.rglob("*_kb.json"))


def test_an_installed_bank_that_lacks_a_shipped_key_frees_it(monkeypatch, tmp_path):
    problem = thin(shapes=[[16384, 768], [16384, 768]], attrs={"transpose_x1": True})
    assert one_case(problem).left_alone
    bank_with(tmp_path / "built-in/data/op", line_for(thin(), {}))
    monkeypatch.setenv("ASCEND_OPP_PATH", str(tmp_path))
    assert one_case(problem).left_alone is None


@pytest.mark.parametrize("name", ["my910", ".."])
def test_a_bank_has_the_name_of_the_real_chip(tmp_path, name):
    (chip := tmp_path / "chip.toml").write_text(f'name = "{name}"\nbase = "Ascend910B3"\n')
    tiletune.tune(thin(platform=str(chip)), jobs=1)
    tiletune.export(format="bank", out=tmp_path / "out")
    assert list(tmp_path.rglob("*_kb.json")) == [tmp_path / "out" / FILE]


def test_a_record_that_the_device_refutes_leaves_the_bank_and_no_sharer_brings_it_back(db, tmp_path):
    tiletune.export([thin()], db, format="bank", out=tmp_path / "out")
    # This device is fastest with the empty bank of the vendor's rule, and needs the record of every other tiling.
    (device := tmp_path / "device.sh").write_text(
        f'test -f "$1/bank/{FILE}" && if grep -q knowledge "$1/bank/{FILE}"; then echo 90; else echo 70; fi'
    )
    assert tiletune.tune(thin(), db, measure=f"sh {device}", repeats=1).speedup == 1
    (outcome,) = tiletune.export([thin()], db, format="bank", out=tmp_path / "out")
    assert records_in(tmp_path / "out") == [] and not outcome.included
    _, sharer = tiletune.export([thin(), thin(n=24)], db, format="bank", out=tmp_path / "out")
    assert records_in(tmp_path / "out") == [] and "a device chose another" in sharer.note


def test_an_installed_record_that_cannot_be_simulated_is_left_alone(cli, jsonl, tmp_path):
    bank = bank_with(
        tmp_path / "bank", line_for(thin(), {}, tilingEnable=3), line_for(thin(m=2048), {"baseM": 64}, tilingEnable=7)
    )
    alone, ignored, other = cli(
        "rule", jsonl(thin(), thin(m=2048), thin(platform="910B2")), "--bank", bank, "--json"
    ).lines
    assert "left alone" in alone["error"]
    assert ignored["bytes"] == tiletune.rule(thin(m=2048)).data.hex()  # the host falls back on its rule
    assert any("no file Ascend910B2_24" in note for note in other["notes"])


def test_a_later_bank_overrides_an_earlier(tmp_path):
    banks = [bank_with(tmp_path / "all" / str(rows), line_for(thin(), {"baseM": rows})) for rows in (64, 96)]
    assert tiletune.rule(tiletune.with_bank(thin(n=30, dtype="bfloat16"), banks)).fields["baseM"] == 96
    with pytest.raises(tiletune.ProblemError, match="either"):
        tiletune.with_bank(thin(), tmp_path / "all")


@pytest.mark.parametrize(
    "text", ["[", '{"id": 1}', *(json.dumps({"info_dict": info, "knowledge": {}}) for info in BAD_INFO)]
)
def test_a_damaged_bank_is_named_by_line_and_left_as_it_is(db, tmp_path, text):
    bank = bank_with(tmp_path / "bank", line_for(thin(m=2048), {}), text)
    before = (bank / FILE).read_bytes()
    for use in (
        lambda: tiletune.with_bank(thin(), bank),
        lambda: tiletune.export([thin()], db, format="bank", out=bank),
    ):
        with pytest.raises(tiletune.InputError, match=r"runtime_kb\.json:2: "):
            use()
    assert (bank / FILE).read_bytes() == before


def test_a_bank_saved_on_windows_or_through_floats_reads_the_same(tmp_path):
    line = json.dumps(json.loads(line_for(thin(), {"baseM": 64}), parse_int=float))
    (file := tmp_path / "bank.json").write_text(f"{line}\r\n\r\n", encoding="utf-8-sig")
    assert tiletune.rule(tiletune.with_bank(thin(), file)).fields["baseM"] == 64


def test_a_faulty_record_spoils_only_its_own_shape(tmp_path):
    bank = bank_with(tmp_path, line_for(thin(m=2048), {"baseM": 64}), line_for(thin(), {}).replace("stepKa", "step"))
    assert tiletune.rule(tiletune.with_bank(thin(m=2048), bank)).fields["baseM"] == 64
    with pytest.raises(tiletune.ProblemError, match=r"runtime_kb\.json:2: the bank record lacks stepKa"):
        tiletune.with_bank(thin(), bank)


def test_a_read_only_bank_is_refused_since_the_host_would_not_load_it(db, tmp_path):
    (bank_with(tmp_path) / FILE).chmod(0o444)
    with pytest.raises(tiletune.InputError, match="read-only"):
        tiletune.export([thin()], db, format="bank", out=tmp_path)


STAND_IN = """
import os, types, numpy as np
BANK = os.environ["TUNE_BANK_PATH"]  # the runtime reads it as it starts

class Tensor(np.ndarray):
    float = to = cpu = lambda self, *_: self
    t = lambda self: self.T
    def npu(self):
        copy = self.copy()
        copy[0, 0] += "wrong" in BANK
        return copy

class Event:
    __init__ = record = lambda self, **_: None
    elapsed_time = lambda self, end: 2.5

float16, matmul, equal, manual_seed = None, np.matmul, np.array_equal, np.random.seed
randint = lambda low, high, shape: np.random.randint(low, high, shape).view(Tensor)
npu = types.SimpleNamespace(set_device=int, get_device_name=lambda _: "Ascend910B3", Event=Event, synchronize=int)
"""


@pytest.mark.parametrize(("name", "printed"), [("right", "50.0\n"), ("wrong", "")])
def test_the_example_command_times_a_right_product_only(root, tmp_path_factory, name, printed):
    problem, folder = thin(shapes=[[24, 40], [8, 40]], attrs={"transpose_x2": True}), tmp_path_factory.mktemp(name)
    (folder / "case.json").write_text(json.dumps(problem | tiletune.rule(problem).to_json()))
    (folder / "torch.py").write_text(STAND_IN)
    (folder / "torch_npu.py").touch()
    command = [sys.executable, root / "examples/measure_matmul.py", folder]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PYTHONPATH": str(folder)})
    assert (done.stdout, "differs" in done.stderr) == (printed, not printed)
