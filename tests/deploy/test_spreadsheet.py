"""CSV that is safe to open in a spreadsheet."""

import csv
import re

import pytest

from tiletune.autotune.spreadsheet import csv_text
from tiletune.tiling.writing import write_file


def written(folder, value):
    write_file(folder / "t.csv", csv_text([{"a": value, "unlisted": 1}], ["a", "missing"]))
    with (folder / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert list(row) == ["a", "missing"] and row["missing"] == ""
    return row["a"]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "  =1", "\t=1", "\uff1d1", "a;=1", "a\n=1"])
def test_text_never_starts_a_formula(tmp_path, text):
    cell = written(tmp_path, text)
    assert cell.replace("'", "") == text
    assert not any(piece.strip().startswith(tuple("=+-@\uff1d")) for piece in re.split("[;\t\n]", cell))


@pytest.mark.parametrize("value", [100000001000100, "0100000000000000", "12e4", "4096,768", "1-2"])
def test_long_keys_and_text_that_looks_like_a_number_stay_text(tmp_path, value):
    assert written(tmp_path, value) == f"{value}\t"


@pytest.mark.parametrize(
    ("value", "cell"),
    [(-1.5, "-1.5"), (72, "72"), (True, "true"), (None, ""), ([[4, 8]], "[[4,8]]"), ("层, 1", "层, 1")],
)
def test_ordinary_values_are_left_alone(tmp_path, value, cell):
    assert written(tmp_path, value) == cell
    assert (tmp_path / "t.csv").read_bytes().startswith(b"\xef\xbb\xbf")
