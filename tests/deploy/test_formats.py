"""The contents of the bin, msprof, json and csv exports."""

import csv
import json
from dataclasses import replace

import tiletune
from tiletune.autotune.deploy import export
from tiletune.autotune.options import Options
from tiletune.autotune.search.tune import tune_case
from tiletune.db.interchange import read_records
from tiletune.db.record import Policy
from tiletune.db.store import Store


def test_bin_has_a_file_per_problem_with_that_calls_values(shelf, tmp_path):
    kept = shelf.case(name="../../x")
    calls = [shelf.case("SimThreadExponential", [[3000]], platform="910B2", seed=seed) for seed in (1, 2)]
    shelf.put(kept, kept.rule)
    shelf.put(calls[0])
    out = tmp_path / "out"
    outcomes = export([kept, *calls], shelf.db, "bin", out)
    assert sorted(out.rglob("*.bin")) == [outcome.path for outcome in outcomes]
    lines = json.loads((out / "manifest.json").read_text())["problems"]
    for case, tiling, line in zip([kept, *calls], [kept.rule, *map(shelf.tiling, calls)], lines, strict=True):
        assert (out / line["path"]).read_bytes() == tiling.data
        assert (line["tiling_key"], line["block_dim"], line["evidence"]) == (tiling.key, tiling.block_dim, "simulated")
        assert line["workspace_bytes"] == case.operator.deployment.workspace_bytes(case.form, case.rule)


def test_json_merges_back_without_loss(shelf, tmp_path):
    case, other = shelf.case(), shelf.case(dtype="int8")
    shelf.store.put(tune_case(case, Options(trials=4)))
    shelf.put(case, policy=Policy(True, 0.0, "addresses"))
    shelf.put(case, evidence="measured")
    shelf.put(case, stale=True)
    wanted = list(read_records(shelf.store.location))
    shelf.put(other)
    for items, records in (([case, case], wanted), (None, list(read_records(shelf.store.location)))):
        export(items, shelf.db, "json", tmp_path / "t.json")
        with Store(tmp_path / f"{len(records)}.db") as copy:
            copy.merge(read_records(tmp_path / "t.json"))
            assert list(read_records(copy.location)) == records
    assert len(wanted) == 4


def test_only_json_keeps_a_record_whose_operator_is_gone(shelf, tmp_path):
    record = shelf.put(shelf.case())
    shelf.store.remove([record])
    record = shelf.store.put(replace(record, problem=record.problem | {"op": "PluggedIn"}))
    assert "PluggedIn" in export(None, shelf.db, "cpp", tmp_path / "t.h")[0].error
    (outcome,) = export(None, shelf.db, "json", tmp_path / "t.json")
    assert outcome.verified is None and "without a check" in outcome.note
    assert outcome.to_json()["bytes"] == record.data.hex()
    assert list(read_records(tmp_path / "t.json")) == [record]


def test_csv_has_a_row_per_problem(shelf, tmp_path):
    case = shelf.case(shapes=[[300, 70], [70]], name="=1+1")
    record = shelf.put(case, evidence="measured")
    export([case, shelf.case()], shelf.db, "csv", tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        tuned, untuned = csv.DictReader(file)
    assert (tuned["name"], tuned["evidence"], tuned["speedup"]) == ("'=1+1", "measured", "2.0")
    assert (int(tuned["tiling_key"]), bytes.fromhex(tuned["bytes"])) == (record.tiling_key, record.data)
    assert "not tuned" in untuned["error"] and not untuned["speedup"]


def test_an_export_says_where_a_tiling_changes_bits(tmp_path):
    problem = {"op": "AddRmsNorm", "shapes": [[512, 4096]] * 2 + [[4096]], "dtype": "bfloat16", "platform": "910B2"}
    tuned = tiletune.tune(problem, same_bits=False)
    (outcome,) = tiletune.export(format="csv", out=tmp_path / "t.csv", same_bits=False)
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert tuned.bit_change and row["bit_change"] == outcome.to_json()["bit_change"] == tuned.bit_change


def test_a_large_export_is_summed_up_and_names_what_is_not_tuned(shelf, cli, jsonl, tmp_path):
    cases = [shelf.case(shapes=((30000 + n,), ())) for n in range(26)]
    for case in cases[:-1]:
        shelf.put(case, case.rule)
    problems = jsonl(*(case.problem.to_json() for case in cases))
    status, out, err = cli("export", problems, "--db", shelf.db, "--format", "csv", "--out", tmp_path / "t.csv")
    assert status == 1 and len(out.splitlines()) < 10 and "25 of 25 tilings" in out
    assert "Pow [30025] [] float32 on Ascend950PR_9599: not tuned yet" in err
