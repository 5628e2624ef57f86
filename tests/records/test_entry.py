"""What may enter a store, what becomes of a record that is damaged there, and removing records."""

import json
import os
import sqlite3
from contextlib import closing

import pytest

import tiletune
from tiletune.db.interchange import export_document, read_entries, read_records
from tiletune.db.store import Store


@pytest.mark.parametrize(("name", "cause"), [("half_blocks.json", "never written"), ("zero_time.json", "time_us")])
def test_a_merge_refuses_a_wrong_record_and_says_why(cli, data, problem, name, cause):
    done = cli("db", "merge", data / name, "--json")
    assert (done.status, done.lines[0]["refused"], done.lines[0]["added"]) == (1, 1, 0)
    assert cause in done.err and "Pow [300000]" in done.err
    assert tiletune.lookup(problem).source == "rule"


def test_a_record_that_cannot_be_checked_on_entry_is_checked_when_served(cli, data, problem):
    document = json.loads((data / "half_blocks.json").read_text())
    document["records"][0] |= {"admission": "checked", "evidence": "measured", "simulator": "", "calibration": ""}
    document["records"][0]["problem"]["op"] = "NotInstalled"
    (data / "sly.json").write_text(json.dumps(document))
    assert cli("db", "merge", data / "sly.json").status == 0
    found = tiletune.lookup(problem)
    assert found.source == "rule" and "never written" in found.notes[0]


@pytest.mark.parametrize("damage", ["block_dim = block_dim - 1", "time_us = 0", "evidence = 'simulatee'"])
def test_a_damaged_record_is_named_not_served_and_replaced(cli, problem, tmp_path, damage):
    best = tiletune.tune(problem).best
    with closing(sqlite3.connect(os.environ["TILETUNE_DB"], isolation_level=None)) as connection:
        connection.execute(f"UPDATE tiletune_records SET {damage}")
    (line,) = cli("db", "list", "--json").lines
    assert (line["state"], line["shapes"]) == ("damaged", problem["shapes"]) and "damaged" in cli("db", "list").out
    assert tiletune.lookup(problem).source == "rule"
    for problems in (None, [problem]):
        assert "damaged" in tiletune.export(problems, format="csv", out=tmp_path / "t.csv")[0].error
    assert not tiletune.tune(problem).cached
    assert [line["state"] for line in cli("db", "list", "--json").lines] == ["current"]
    assert tiletune.lookup(problem).tiling == best


def test_the_first_format_is_read_untouched_and_migrated_whole(cli, data, problem):
    db = data / "first_format.db"
    before, listed = db.read_bytes(), cli("db", "list", "--db", db, "--json").lines
    assert {line["op"]: line["state"] for line in listed} == {"Add": "stale", "Pow": "damaged", "SwiGlu": "unknown"}
    assert tiletune.lookup(problem, db).source == "rule"
    assert db.read_bytes() == before
    with Store(db) as store:
        records = list(read_records(store.location))
        store.put(records[0])
        assert list(read_records(store.location)) == records
    assert db.read_bytes() != before and cli("db", "list", "--db", db, "--json").lines == listed
    assert len(cli("db", "remove", "--state", "damaged", "--yes", "--db", db, "--json").lines) == 1


def test_a_record_under_a_former_key_is_still_served(data):
    row = {"op": "Add", "shapes": [[100000], [100000]], "dtype": "bfloat16", "platform": "Ascend910B2"}
    found = tiletune.lookup(row, data / "first_format.db")
    assert (found.source, found.stale) == ("tuned", True)


def test_a_merge_files_a_record_under_todays_key(cli, data):
    document = export_document(read_entries(data / "first_format.db"))
    (add,) = (record | {"kind": "2 B x,x"} for record in document["records"] if record["op"] == "Add")
    (data / "old.json").write_text(json.dumps(document | {"records": [add]}))
    assert cli("db", "merge", data / "old.json").status == 0
    assert [record.key.kind for record in read_records(None)] == ["bfloat16 x,x"]


def test_remove_takes_problems_contexts_and_filters(cli, jsonl, problem):
    other = problem | {"shapes": [[1000], []]}
    tiletune.tune([row | {"context": context} for row in (problem, other) for context in ("isolated", "in model")])

    def left(*words):
        assert cli("db", "remove", *words).status == 0
        return sorted((line["shapes"][0][0], line["context"]) for line in cli("db", "list", "--json").lines)

    assert cli("db", "remove", "--yes").status == 2
    assert cli("db", "remove", jsonl(problem, "{"), "--yes").status == 2
    assert len(left(jsonl(problem))) == len(left(jsonl(problem), "--evidence", "measured", "--yes")) == 4
    assert left(jsonl(problem), "--yes") == [(1000, "in model"), (1000, "isolated")]
    flags = "--op", "Pow", "--shape", 1000, "--shape", "", "--dtype", "float32", "--platform", problem["platform"]
    assert left(*flags, "--context", "in model", "--yes") == [(1000, "isolated")]
    assert left("--platform", problem["platform"], "--yes") == []
