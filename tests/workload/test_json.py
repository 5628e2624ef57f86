import io
import json
import subprocess
import sys

import pytest

from tiletune.autotune.workload import read
from tiletune.tiling.errors import InputError

ROW = {"name": "归一化", "op": "Pow", "shapes": [[300], []], "dtype": "float32"}
LINE = json.dumps(ROW, ensure_ascii=False)
BAD_LINES = {
    "truncated": ('{"op": "Pow", "shapes', "not valid JSON"),
    "truncated before a value": ('{"op": "Pow", "shapes":', "not valid JSON"),
    "nested": ("[" * 100_000, "nested too deeply"),
    "words": ("my shapes, in order", "not valid JSON"),
    "array": ("[1, 2]", "must be a JSON object"),
    "number": ("7", "must be a JSON object"),
    "huge": (LINE.replace("300", "9" * 5000), "over 40 digits"),
    "nan": (LINE.replace("300", "NaN"), "whole number"),
    "nan attribute": (json.dumps(ROW | {"attrs": {"exponent": float("nan")}}), "exponent must be a finite"),
    "nested attribute": (LINE[:-1] + ', "attrs": {"a": ' + "[" * 500 + "]" * 500 + "}}", "nested too deeply"),
    "dtype": (LINE.replace("float32", "float13"), "unknown dtype"),
}


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize("fault", BAD_LINES)
def test_a_bad_line_costs_only_itself(load, fault, place):
    lines = [LINE, LINE]
    lines.insert(place, BAD_LINES[fault][0])
    entries = load("\n".join(lines)).entries
    assert [entry.problem is None for entry in entries] == [number == place for number in range(3)]
    assert BAD_LINES[fault][1] in entries[place].error
    assert entries[place].where.endswith(f"input:{place + 1}")


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        (f"{LINE}\n\n{LINE}\n", [1, 3]),
        (f"[\n{LINE},\n{LINE}\n]", ["problem 1", "problem 2"]),
        (f"[\n{LINE},\n{LINE},\n]", [2, 3]),
        (f'{{"model": "m",\n"problems": [{LINE},\n\n{LINE}]}}', ["problem 1", "problem 2"]),
        (json.dumps(ROW, indent=1), [1]),
        (json.dumps(ROW, indent=1) + "\n" + json.dumps(ROW, indent=1), [1, 12]),
        (LINE.replace('"op"', '"OP"').replace('"shapes"', '"Shapes"'), [1]),
    ],
)
def test_every_layout_gives_unmerged_problems_with_their_lines(load, text, lines):
    entries = load(text).entries
    assert [entry.where.rpartition(":")[2].strip() for entry in entries] == list(map(str, lines))
    assert {(entry.problem.shapes, entry.problem.calls) for entry in entries} == {(((300,), ()), None)}


def test_an_array_with_one_problem_to_a_line_survives_a_bad_one(load):
    entries = load(f'[\n{LINE},\n{{"op": ,\n{LINE}\n]').entries
    assert [entry.error is None for entry in entries] == [True, False, True]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_windows_files(load, encoding):
    assert load(f"{LINE}\r\n\r\n{LINE}".encode(encoding)).entries[1].problem.name == ROW["name"]


def test_the_row_keeps_other_keys_and_its_own_platform(load):
    (entry,) = load(json.dumps(ROW | {"platform": "950PR_9579", "knobs": {"Tile": 64}})).entries
    assert (entry.row["knobs"], entry.problem.platform) == ({"Tile": 64}, "950PR_9579")
    assert "--platform" in load(LINE, None).entries[0].error


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (" \n", "input: the file is empty"),
        ("[]", "holds no problems"),
        ('{"traceEvents": []}', "holds no problems"),
        ('{\n "op": "Pow"\n "shapes": []\n}', "input:3: not valid JSON"),
        ("Dear reader,\nhello", "input:1: not JSON"),
        (b"PK\x03\x04rest", "save the sheet as CSV"),
        (LINE.encode("utf-16-le"), "UTF-16 without a byte-order mark"),
    ],
)
def test_a_file_that_is_no_workload_is_refused(load, content, cause):
    with pytest.raises(InputError, match=cause):
        load(content)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"gone\.jsonl: No such file"):
        read([tmp_path / "gone.jsonl"])


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(LINE.encode("utf-16"))))
    (entry,) = read(["-"], "chip").entries
    assert (entry.where, entry.problem.op) == ("<stdin>:1", "Pow")


def test_json_loads_neither_the_readers_of_tables_nor_heavy_packages(save):
    code = "import sys; from tiletune.autotune.workload import read; read(sys.argv[1:], 'chip'); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code, save(LINE)], capture_output=True, text=True, check=True)
    assert not {"tiletune.autotune.workload.lists", "numba", "numpy", "optuna", "sqlalchemy"} & set(done.stdout.split())


@pytest.mark.parametrize(
    "keys",
    [
        {"op": "Pow", "shapes": [[300, 2], []], "dtype": "fp32", "exponent": 2, "chip": "A", "calls": "12"},
        {"Operator": "pow", "Shape 2": [], "Shape 1": [300, 2], "Data Type": ["float32"], "attr": {"exponent": 2}},
        {"op_type": "Pow", "input_shapes": "300x2;", "dtype": "float", "attributes": "exponent=2", "SoC": "A"},
    ],
)
def test_a_key_means_what_the_column_does(load, keys):
    workload = load(json.dumps(keys), None if {"chip", "SoC"} & set(keys) else "A")
    problem = workload.entries[0].problem
    assert (problem.describe(), problem.platform) == ("[300,2] [] float32 exponent=2", "A")
    assert not workload.summaries


def test_other_keys_are_named_unless_they_are_our_results(load):
    assert load(json.dumps(ROW | {"expnent": 2, "perm": [0]})).summaries[0].notes == ["keys not used: expnent, perm"]
    assert not load(json.dumps(ROW | {"bytes": "00", "source": "rule"})).summaries
