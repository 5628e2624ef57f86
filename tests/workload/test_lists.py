import csv
import io
from pathlib import Path

import pytest

from tiletune.autotune.workload import read
from tiletune.autotune.workload.columns import Columns
from tiletune.autotune.workload.op_basic_info import op_basic_info_us
from tiletune.autotune.workload.rows import named_row
from tiletune.tiling.errors import InputError

SHEET = [
    ["name", "op", "shapes", "dtype", "perm", "exponent", "calls"],
    ["归一化", "Pow", "4096,768;", "float16", "", "0.5", "12000"],
    ["heads", "Transpose", "8x16", "bf16", "1,0", "", ""],
]
EXPECTED = [
    ("归一化", "Pow", ((4096, 768), ()), "float16", {"exponent": 0.5}, 12000),
    ("heads", "Transpose", ((8, 16),), "bfloat16", {"perm": [1, 0]}, None),
]
TTK = ["testcase_name", "op_name", "input_shapes", "input_dtypes", "attributes", "input_data_ranges", "is_enabled"]
TIMING = "Op Name,Op Type,Task Duration(us),Block Dim,Current Freq,\n"


def table(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


def found(workload):
    problems = [entry.problem for entry in workload.entries]
    return [p and (p.name, p.op, p.shapes, p.dtype, p.attrs, p.calls) for p in problems]


SAVED = {
    "clean": table(SHEET),
    **{encoding: table(SHEET).encode(encoding) for encoding in ("utf-8-sig", "utf-16", "gbk")},
    "tabs": table(SHEET, "\t"),
    "semicolons": table(SHEET, ";"),
    "european": table(SHEET, ";").replace("0.5", "0,5").replace("12000", "12.000"),
    "grouped digits": table(SHEET).replace("12000", "12\xa0000"),
    "full width": table(SHEET).replace("0.5", "\uff10\uff0e\uff15"),
    "title and gaps": table([["Shapes, by layer"], [], SHEET[0], [""] * 7, SHEET[1], [], SHEET[2]]),
    "header again": table([*SHEET[:2], SHEET[0], SHEET[2]]),
    "upper case": table([[title.upper() for title in SHEET[0]], *SHEET[1:]]),
    "padded": table([["", *(f" {cell} " for cell in row), ""] for row in SHEET]),
    "short rows": table([*SHEET[:2], SHEET[2][:5]]),
    "long remark": table([[*row, "remark\n" * place] for place, row in enumerate(SHEET)]),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_sheet_reads_the_same_however_it_was_saved(load, way):
    assert found(load(SAVED[way])) == EXPECTED


def test_numbered_shape_columns_attrs_and_sweeps(load):
    workload = load("Operator,Shape 2,Shape 1,Data Type,attrs,owner\nPow,[],2|4x8,half,exponent=2,me\nAbs,,5,half,,me")
    assert [entry.problem.describe() for entry in workload.entries] == [
        "[2,8] [] float16 exponent=2",
        "[4,8] [] float16 exponent=2",
        "[5] float16",
    ]
    assert workload.summaries[0].lines()[1:] == ["  columns not used: owner"]


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("Abs,half,4096,768", "4 cells where the header has 3"),
        ('Abs,half,"4096,7', "quote is not closed"),
        ("Abs,half," + "[" * 200_000, "far too long"),
        ("Abs,half," + "9" * 5000, "cannot read the axis"),
        ("Abs,half,", "no shape is given"),
        ("Abs,half;float,4", "share one dtype"),
    ],
    ids=range(6),
)
def test_a_bad_row_costs_only_itself(load, line, cause, place):
    lines = ['Abs,half,"4,8"'] * 2
    lines.insert(place, line)
    entries = load("\n".join(["op,dtype,shape", *lines])).entries
    assert [entry.problem is None for entry in entries] == [number == place for number in range(3)]
    assert cause in entries[place].error
    assert [entry.where[-2:] for entry in entries] == [":2", ":3", ":4"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Shapes of my model\nop,shapes\nAbs,4", "input:2: the header has no column for dtype"),
        ("op,shapes,dtype\n\n", "no rows below the header"),
        ("op,shapes,dtype,dtype\nAbs,4,half,float", "column dtype twice"),
        (TIMING + "kernel,vector,1.5,48,1800,", "a timing from `msprof op`, not a workload"),
    ],
)
def test_a_table_that_is_no_workload_is_refused(load, text, cause):
    with pytest.raises(InputError, match=cause):
        load(text)


def test_cann_bench(load):
    header = ["operator", "case_id", "input_shape", "dtype", "attrs", "value_range", "note"]
    row = ["Transpose", "3", "[[20, 30]]", '["float32"]', '{"perm": [1, 0]}', "[-1, 1]", "矩阵"]
    assert (
        found(load(table([header, row, row])))
        == [("3", "Transpose", ((20, 30),), "float32", {"perm": [1, 0]}, None)] * 2
    )


def test_ttk_drops_the_perm_tensor_and_disabled_rows(load):
    row = ["t", "transpose", "((6, 4), (2,), None)", "('float16', 'int32')", "{'perm': [1, 0]}", ""]
    workload = load(table([TTK, [*row, "True"], [*row, "False"], [*row, "1"]]))
    assert found(workload) == [("t", "Transpose", ((6, 4),), "float16", {"perm": [1, 0]}, None)] * 2
    assert "  skipped 1 row: disabled" in workload.summaries[0].lines()


@pytest.mark.parametrize(
    ("shapes", "ranges", "attrs"),
    [
        ("((9,), ())", "((-inf, nan), (0.5, 0.5))", {"exponent": 0.5}),
        ("((9,), (1, 1))", "((-2, -2),)", {"exponent": -2}),
        ("((9,), (9,))", "((0, 1), (2, 2))", {}),
        ("((9,), ())", "((0, 1), (2, 2, 7))", {}),
        ("((9,), ())", "((0, 1), (inf, inf))", {}),
    ],
)
def test_ttk_exponent(load, shapes, ranges, attrs):
    (entry,) = load(table([TTK, ["p", "pow", shapes, "('float32',)", "{}", ranges, "1"]])).entries
    assert entry.problem.attrs == attrs


@pytest.mark.parametrize("shapes", ["(print('ran'),)", "((2**3,), ())", "(" * 5000, "(4, 8)"], ids=range(4))
def test_ttk_cells_are_never_evaluated(load, capsys, shapes):
    (entry,) = load(table([TTK, ["p", "pow", shapes, "('float32',)", "{}", "", "1"]])).entries
    assert "shapes" in entry.error
    assert not capsys.readouterr().out


def test_ttk_products_are_served_with_the_attributes_of_the_vendor_and_of_its_test_tool(cli):
    done = cli("rule", Path(__file__).with_name("faults") / "ttk_matmul.csv", "--platform", "910B3", "--json")
    assert done.status == 0 and [len(line["shapes"]) for line in done.lines if line["bytes"]] == [3, 3]
    assert "2 problems from 2 of 2 rows" in done.err


@pytest.mark.parametrize(
    ("rows", "dtype", "attrs", "cause"),
    [
        (1024, "float16", {"offset_x": 3}, "offset_x"),
        (1024, "float16", {"opImplMode": 64}, "HF32"),
        (1024, "float16", {"enable_hf32": 1}, "HF32"),
        (1024, "float32", {"offset_x": 0.0}, "not float32"),
        (8, "float16", {}, "out of scope"),
    ],
)
def test_the_summary_counts_only_the_rows_that_are_served(cli, save, rows, dtype, attrs, cause):
    shapes, attrs = f"(({rows}, 512), (768, 512))", attrs | {"transpose_x2": True}
    listed = save(table([TTK, ["m", "mat_mul_v3", shapes, f"('{dtype}',)", attrs, "", "1"]]))
    done = cli("rule", listed, "--platform", "910B3", "--json")
    assert cause in done.lines[0]["error"] and "0 problems from 0 of 1 row" in done.err


def test_a_table_gives_measured_times(save):
    (entry,) = read([save("op;shapes;dtype;Time (us);MHz;group\nAbs;4;half;12,5;1650;a")], "910B3").entries
    assert (entry.row["time_us"], entry.row["mhz"], entry.row["group"]) == (12.5, 1650, "a")


def test_device_timing(save):
    assert op_basic_info_us(save(TIMING + "kernel,vector,12.5,48,1800,\r\n")) == 12.5
    assert op_basic_info_us(save(TIMING + "".join(f"k,vector,{us},48,1800,\n" for us in (9, 1, 2)))) == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TIMING + "k,vector,NA,48,1800,", "input:2: .* positive number"),
        (TIMING + "a,vector,1,48,1800,\nb,vector,1,48,1800,", "one kernel, not 2"),
        (TIMING, "one kernel, not 0"),
        (table(SHEET), "not an OpBasicInfo"),
    ],
)
def test_bad_device_timing(save, text, cause):
    with pytest.raises(InputError, match=cause):
        op_basic_info_us(save(text))


@pytest.mark.parametrize(
    "cells",
    [
        {"shapes": "8,4;null;4"},
        {"shapes": "[[8,4],null,[4]]"},
        {"shapes": "((8,4), None, (4,))"},
        {"shapes": [[8, 4], None, [4]]},
        {"shape1": "8x4", "shape2": None, "shape3": [4], "shape4": None},
    ],
)
def test_an_absent_input_keeps_its_place(cells):
    cells = cells | {"dtype": "half", "Input dtypes": "half; null; int32"}
    row = named_row(Columns(tuple(cells), ()), list(cells.values()))
    assert (row["shapes"], row["input_dtypes"]) == ([[8, 4], None, [4]], ["half", None, "int32"])
