"""Encodings, packed and database profiles, our own files, and what fills in for a row."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tiletune.autotune.present.report import write_reports
from tiletune.autotune.results import Comparison, Failure
from tiletune.autotune.workload import from_flags, read, sources
from tiletune.tiling.errors import InputError

CHIP, OTHER = "Ascend950PR_9599", "Ascend950PR_9579"
FAULTS = Path(__file__).with_name("faults")
ROW = {"op": "Pow", "shapes": [[300], []], "dtype": "float32"}
LATE_GBK = ("name,op,shapes,dtype\n" + "plain,Abs,8,half\n" * 5000 + "注意力,Abs,8\u00d716,half\n").encode("gbk")


def said(workload):
    return "\n".join(line for summary in workload.summaries for line in summary.lines())


def problems(workload):
    return [entry.problem for entry in workload.entries]


def test_an_encoding_other_than_utf_8_is_read_and_named(load):
    late, western = load(LATE_GBK), read([FAULTS / "cp1252.csv"], CHIP)
    assert (problems(late)[-1].name, problems(late)[-1].shapes) == ("注意力", ((8, 16),))
    assert [problem.name for problem in problems(western)] == ["café", "Größe", "Résumé tête"]
    assert "GBK" in said(late) and "Windows-1252" in said(western)
    assert "the encoding" not in said(load(LATE_GBK.decode("gbk")))


@pytest.mark.parametrize("encoding", ["utf_8", "gbk", "utf_16"])
@pytest.mark.parametrize("name", ["蹭令畴帮", "幂", "第3层_旋转"])
@pytest.mark.parametrize("rows", [1, 3, 40])
def test_a_short_table_keeps_its_chinese_names(load, name, encoding, rows):
    workload = load(("name,op,shapes,dtype\n" + f"{name},Abs,64,float16\n" * rows).encode(encoding))
    assert problems(workload)[0].name == name


def test_an_encoding_that_changes_after_the_sample_is_refused(load, monkeypatch):
    monkeypatch.setattr(sources, "SAMPLE_BYTES", 1000)
    with pytest.raises(InputError, match="starts as UTF-8, but is not in that encoding"):
        load(LATE_GBK)


def test_stray_keys_are_read():
    first, second, third = problems(read([FAULTS / "stray_keys.jsonl"], CHIP))
    assert (first.attrs, second.attrs, third.platform) == ({"exponent": 2}, {"exponent": 2}, OTHER)


def test_a_shape_that_lost_its_quotes_is_refused(load):
    entry = read([FAULTS / "unquoted_shape.csv"], CHIP).entries[0]
    assert entry.problem is None and 'write "4096,768" in quotes, or [4096]' in entry.error
    assert problems(load("op,dtype,shapes,name\nAbs,half,[4096],768"))[0].shapes == ((4096,),)


@pytest.mark.parametrize(("cell", "shapes"), [("4{},8", ((4, 8),)), ("[4]{}x", None), ("4{}8", None)])
def test_a_cell_with_100_000_spaces_is_answered(load, cell, shapes):
    (entry,) = load(f'op,dtype,shapes\nAbs,half,"{cell.format(" " * 100_000)}"').entries
    assert (entry.problem and entry.problem.shapes) == shapes


def test_gzip_reads_as_the_plain_file_does(load):
    plain = (FAULTS / "profile.csv").read_bytes()
    assert problems(load(gzip.compress(plain))) == problems(load(plain))
    assert [problem.op for problem in problems(load(plain))] == ["Transpose", "Pow", "MatrixDiag"]
    with pytest.raises(InputError, match="gzip file is damaged or cut short"):
        load(gzip.compress(plain)[:-20])


def database(path, blocks="blockDim"):
    """Two launches of the Pow that the `profile` fixture has, a copy that is no kernel, and an all-reduce."""
    texts = ["aclnn_Pow", "Pow", "AI_VECTOR_CORE", '"64,8;"', "FLOAT;FLOAT", "ND;ND", '"64,8"', "hcom_allReduce"]
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(f"""
            CREATE TABLE STRING_IDS (id INTEGER PRIMARY KEY, value);
            CREATE TABLE TASK (startNs, endNs, globalTaskId);
            CREATE TABLE COMPUTE_TASK_INFO (globalTaskId, {blocks}, name, opType, taskType,
                inputShapes, inputDataTypes, inputFormats, outputShapes);
            CREATE TABLE COMMUNICATION_OP (opName, startNs, endNs);
            INSERT INTO TASK VALUES (1000000, 1002000, 1), (1001000, 1005000, 2), (0, 9000, 3);
            INSERT INTO COMPUTE_TASK_INFO VALUES (1, 48, 0, 1, 2, 3, 4, 5, 6), (2, 48, 0, 1, 2, 3, 4, 5, 6);
            INSERT INTO COMMUNICATION_OP VALUES (7, 0, 14000);
        """)
        db.executemany("INSERT INTO STRING_IDS VALUES (?, ?)", enumerate(texts))
    return path


@pytest.mark.parametrize("blocks", ["blockDim", "blockNum"])
def test_a_database_reads_as_its_csv_does(load, profile, tmp_path, blocks):
    workload = read([path := database(tmp_path / "run #1?" / "any name", blocks)], CHIP)
    assert workload.entries[0].row == load(profile([{"us": 2}, {"us": 4}])).entries[0].row
    assert "skipped 1 row, 70.0% of the time: communication" in said(workload)
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("db", "csv", "start"),
    [
        ("ASCEND_PROFILER_OUTPUT/ascend_pytorch_profiler_0.db", "ASCEND_PROFILER_OUTPUT/kernel_details.csv", 5),
        ("PROF_1/msprof_1.db", "PROF_1/mindstudio_profiler_output/op_summary.csv", 5),
        ("msprof_1.db", "copied.csv.gz", 1000),
    ],
)
def test_a_folder_with_both_forms_counts_each_launch_once(save, profile, tmp_path, db, csv, start):
    database(tmp_path / db)
    assert problems(read([tmp_path], CHIP))[0].calls == 2
    text = profile([{}] * 3, start=start).encode()
    save(gzip.compress(text) if csv.endswith(".gz") else text, csv)
    assert problems(read([tmp_path], CHIP))[0].calls == 3


def test_files_that_are_easily_mistaken_for_a_profile_say_what_to_give(load, tmp_path):
    with closing(sqlite3.connect(tmp_path / "store.db")) as db:
        db.execute("CREATE TABLE records (id)")
    with pytest.raises(InputError, match="a store goes after --db"):
        read([tmp_path / "store.db"], CHIP)
    with pytest.raises(InputError, match="op_summary or kernel_details beside it"):
        load("Device_id,OP Type,Core Type,Count,Total Time(us)\n0,Pow,AI_CORE,3,9")


def test_our_reports_and_exports_are_not_read_back(save, tmp_path):
    save(json.dumps(ROW), "mine.jsonl")
    write_reports(Comparison.of([Failure(ROW, "failed")]), csv=tmp_path / "report.csv")
    save(json.dumps({"format": "tiletune-records", "records": [{"problem": ROW}]}), "records.json")
    save(json.dumps({"format": "tiletune-manifest", "problems": [ROW]}), "out/manifest.json")
    results = save(json.dumps(ROW | {"best": {}, "speedup": 1}), "tuned.jsonl")
    assert len(read([results], CHIP).entries) == 1
    workload = read([tmp_path], CHIP)
    assert len(workload.entries) == 1 and "skipped 4 files: written by tiletune" in said(workload)
    with pytest.raises(InputError, match="a table that tiletune wrote"):
        read([tmp_path / "report.csv"], CHIP)


@pytest.mark.parametrize(
    ("flag", "contexts"),
    [(None, ["isolated", "back to back", "in model"]), ("In-Model", ["in model", "back to back", "in model"])],
)
def test_the_context_fills_in_and_a_profile_is_in_model(save, profile, flag, contexts):
    paths = [save("op,shapes,dtype,Context\nAbs,4,half,\nAbs,4,half,back_to_back", "a"), save(profile([{}]), "b")]
    assert [problem.context for problem in problems(read(paths, CHIP, flag))] == contexts
    assert problems(read(paths[1:], CHIP, "isolated"))[0].context == "isolated"
    with pytest.raises(InputError, match="context must be"):
        read(paths, CHIP, "warm")


def test_a_problem_that_names_no_chip_is_asked_for_each(save, profile):
    paths = [save(f"{json.dumps(ROW)}\n{json.dumps(ROW | {'platform': 'own'})}\n{{", "a"), save(profile([{}]), "b")]
    workload = read(paths, [CHIP, OTHER, CHIP])
    assert [problem and problem.platform for problem in problems(workload)] == [CHIP, OTHER, "own", None, CHIP, OTHER]
    assert [(summary.platform, summary.profile_us) for summary in workload.summaries] == [(CHIP, 2), (OTHER, 2)]


def test_a_family_keeps_its_sweeps():
    (entry,) = from_flags("Abs", ["n=2..4096,m=3..4096"], "half", [], CHIP, "in model", expand=False)
    assert (entry.row["shapes"], entry.problem.shapes) == ([["n=2..4096", "m=3..4096"]], ((2, 3),))
    assert (entry.row["platform"], entry.row["context"]) == (CHIP, "in model")


def test_a_profile_gives_median_times_and_counters(load):
    header = "Name,Type,Duration(us),Block Num,Input Shapes,Input Data Types,aiv_mte2_time(us),aic_mac_time(us)\n"
    rows = [f"d,RealDiv,{us},40,8;8,FLOAT;FLOAT,{load_us},0\n" for us, load_us in [(90, "N/A"), (4, 1), (5, 3)] * 100]
    (entry,) = load(header + "".join(rows)).entries
    assert (entry.problem.op, entry.problem.profile_us, entry.row["time_us"], entry.row["block_dim"]) == (
        "Div",
        33,
        5,
        40,
    )
    assert list(entry.row["counters"]) == ["aiv_mte2_time"] and 1 <= entry.row["counters"]["aiv_mte2_time"] <= 3


def test_a_toml_file_with_a_huge_integer_is_refused_in_one_line(cli, save):
    chip = save(f'name = "mine"\nvector_cores = {"9" * 5000}\n', "chip.toml")
    done = cli("rule", "--op", "Abs", "--shape", 4, "--dtype", "half", "--platform", chip)
    assert done.status == 2 and len(done.err.splitlines()) == 1 and "chip.toml" in done.err


def test_ctrl_c_while_a_command_loads_is_one_line(cli, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("tiletune.autotune.cli.app.import_module", interrupted)
    assert tuple(cli("problems")) == (130, "", "stopped\n")
