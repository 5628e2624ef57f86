import csv
import re
from dataclasses import replace

import numpy as np
import pytest

from tiletune.autotune.report import charts, summary, write_csv, write_html
from tiletune.autotune.results import Comparison, Failure
from tiletune.kernels.timeline import Timeline
from tiletune.kernels.timing import time_us
from tiletune.tiling.case import resolve
from tiletune.tiling.errors import InputError


def levels(strip):
    return [ord(letter) - ord("a") for letter, length in re.findall(r"([a-z])(\d+)", strip) for _ in range(int(length))]


def test_the_csv_has_ranked_results_and_then_failures(result, tmp_path):
    outcomes = [
        Failure({"op": "Nope", "shapes": "what"}, "no such operator"),
        result("=SUM(A1)", notes=("a guess",)),
        result('层, "two"', calls=3, evidence="measured"),
    ]
    write_csv(Comparison.of(outcomes), tmp_path / "report.csv")
    with (tmp_path / "report.csv").open(encoding="utf-8-sig", newline="") as file:
        first, second, failed = csv.DictReader(file)
    assert [first[column] for column in ("name", "evidence", "speedup", "saved_us", "error")] == [
        *('层, "two"', "measured", "2.0", "15.0", "")
    ]
    assert (second["name"], second["notes"]) == ("'=SUM(A1)", "a guess")
    assert (failed["op"], failed["speedup"], failed["error"]) == ("Nope", "", "no such operator")


@pytest.mark.parametrize("write", [write_csv, write_html])
def test_an_unwritable_path_is_named(write, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot write"):
        write(Comparison.of([]), tmp_path / "file" / "report")


@pytest.mark.parametrize(
    ("spans", "strip"),
    [
        ([], "a4"),
        ([(1, 3)], "a1i2a1"),
        ([(0, 0.25), (0.5, 0.75), (3.5, 4)], "e1a2e1"),
        ([(0, 3), (0.5, 1), (1, 2)], "i3a1"),
        ([(2, 2.001)], "a2b1a1"),
    ],
)
def test_a_strip_shows_how_busy_each_slice_is(spans, strip):
    assert charts.strip(*np.array(spans, float).reshape(-1, 2).T, np.arange(5.0)) == strip


def test_both_runs_share_the_slower_one_s_axis(tuned):
    case, chart = resolve(tuned.problem), charts.charts([tuned])[0]
    assert chart["span_us"] == tuned.rule_time_us
    for run, tiling in zip(chart["runs"], (tuned.rule, tuned.best), strict=True):
        cores = np.array([levels(strip) for strip in run["cores"]])
        assert cores.shape == (case.platform.vector_cores, charts.BINS)
        assert cores.any(axis=1).sum() == run["busy_cores"] == Timeline.of(case, tiling).breakdown()["busy_cores"]
        end = np.flatnonzero(cores.any(axis=0))[-1] + 1
        assert end == pytest.approx(charts.BINS * time_us(case, tiling) / chart["span_us"], abs=1)


def test_a_long_timeline_makes_a_small_page(tuned, tmp_path):
    case = resolve(replace(tuned.problem, shapes=((2**30,), ())))
    assert Timeline.of(case, case.rule).schedule.main.steps_by_block.sum() > 100_000
    write_html(Comparison.of([replace(tuned, problem=case.problem, rule=case.rule, best=case.rule)]), tmp_path / "page")
    assert '"runs"' in (page := (tmp_path / "page").read_text(encoding="utf-8"))
    assert len(page) < 40_000


def test_changed_tilings_are_drawn_first_and_simulation_is_bounded(result, tuned, monkeypatch):
    monkeypatch.setattr(charts, "_MOST_INSTRUCTIONS", 1)
    assert list(charts.charts([result("kept", best=tuned.rule), result("first"), result("second")])) == [1]


def test_a_long_list_of_failures_is_cut_and_says_so():
    text = summary.failures([Failure({"op": "x" * 5000}, "unknown")] * 2000)
    assert "2,000 problems failed" in text and f"The first {summary.MOST_FAILURES} are listed" in text
    assert len(text) < 300_000
