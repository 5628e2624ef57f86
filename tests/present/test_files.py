import csv
from dataclasses import replace

import numpy as np
import pytest

from tiletune.autotune.evaluate import evaluator
from tiletune.autotune.present.report import charts, page, write_reports
from tiletune.autotune.results import Comparison, Failure
from tiletune.kernels.sim.timeline import Timeline
from tiletune.tiling.case import resolve
from tiletune.tiling.errors import InputError


def levels(strip):
    return [level for level, length in strip for _ in range(length)]


def test_the_csv_has_ranked_results_and_then_failures(result, tmp_path):
    outcomes = [
        Failure({"op": "Nope", "shapes": "what"}, "no such operator"),
        result("=SUM(A1)", notes=("a guess",)),
        result('层, "two"', calls=3, evidence="measured"),
    ]
    write_reports(Comparison.of(outcomes), csv=tmp_path / "report.csv")
    with (tmp_path / "report.csv").open(encoding="utf-8-sig", newline="") as file:
        first, second, failed = csv.DictReader(file)
    assert [first[column] for column in ("name", "evidence", "speedup", "saved_us", "error")] == [
        *('层, "two"', "measured", "2.0", "15.0", "")
    ]
    assert (second["name"], second["notes"]) == ("'=SUM(A1)", "a guess")
    assert (failed["op"], failed["speedup"], failed["error"]) == ("Nope", "", "no such operator")


@pytest.mark.parametrize("kind", ["csv", "html"])
def test_an_unwritable_path_is_named(kind, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot write"):
        write_reports(Comparison.of([]), **{kind: tmp_path / "file" / "report"})


@pytest.mark.parametrize(
    ("spans", "strip"),
    [
        ([], [0, 0, 0, 0]),
        ([(1, 3)], [0, 8, 8, 0]),
        ([(0, 0.25), (0.5, 0.75), (3.5, 4)], [4, 0, 0, 4]),
        ([(0, 3), (0.5, 1), (1, 2)], [8, 8, 8, 0]),
        ([(2, 2.001)], [0, 0, 1, 0]),
    ],
)
def test_a_strip_shows_how_busy_each_slice_is(spans, strip):
    assert levels(charts.strip(*np.array(spans, float).reshape(-1, 2).T, np.arange(5.0))) == strip


def test_both_runs_share_the_slower_one_s_axis(tuned):
    case, chart = resolve(tuned.problem), charts.charts([tuned])[0]
    assert chart["span_us"] == tuned.rule_time_us
    for run, tiling in zip(chart["runs"], (tuned.rule, tuned.best), strict=True):
        cores = np.array([levels(strip) for strip in run["cores"]])
        assert cores.shape == (case.platform.vector_cores, charts.BINS)
        assert (
            cores.any(axis=1).sum()
            == run["busy_cores"]
            == Timeline(evaluator(case).schedule(tiling), case.platform).breakdown()["busy_cores"]
        )
        end = np.flatnonzero(cores.any(axis=0))[-1] + 1
        assert end == pytest.approx(charts.BINS * evaluator(case).time_us(tiling) / chart["span_us"], abs=1)


def test_a_long_timeline_makes_a_small_page(tuned, tmp_path):
    case = resolve(replace(tuned.problem, shapes=((2**30,), ())))
    assert Timeline(evaluator(case).schedule(case.rule), case.platform).schedule.main.steps_by_block.sum() > 100_000
    write_reports(
        Comparison.of([replace(tuned, problem=case.problem, rule=case.rule, best=case.rule)]), tmp_path / "page"
    )
    assert '"runs"' in (text := (tmp_path / "page").read_text(encoding="utf-8"))
    assert len(text) < 50_000


def test_changed_tilings_are_drawn_first_and_simulation_is_bounded(result, tuned, monkeypatch):
    monkeypatch.setattr(charts, "_MOST_INSTRUCTIONS", 1)
    assert list(charts.charts([result("kept", best=tuned.rule), result("first"), result("second")])) == [1]


def test_a_long_list_of_failures_is_cut_and_says_so():
    text = page.render(Comparison.of([Failure({"op": "x" * 5000}, "unknown")] * 2000))
    assert "2,000 problems failed" in text and f"The first {page.MOST_FAILURES} are listed" in text
    assert len(text) < 300_000


def test_the_csv_sets_the_profile_beside_the_simulation(profiled, tmp_path):
    write_reports(Comparison.of(profiled[0]), csv=tmp_path / "report.csv")
    with (tmp_path / "report.csv").open(encoding="utf-8-sig", newline="") as file:
        power, _ = csv.DictReader(file)
    columns = ("op", "context", "profile_us", "profile_error", "disagrees", "saved_us", "projected_saved_us")
    assert [power[column] for column in columns] == ["Pow", "in model", "40.0", "-0.75", "true", "15.0", "15.0"]
    assert (power["projected_saved_low_us"], power["projected_saved_high_us"]) == ("6.0", "18.0")


@pytest.mark.parametrize("flag", ["--html", "--csv"])
@pytest.mark.parametrize("name", ["kernel_details.csv", "store.db", "notes"])
def test_a_report_spares_the_input_the_store_and_other_files(cli, profile_file, tmp_path, flag, name):
    (tmp_path / "notes").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = cli(
        "compare", profile_file, "--platform", "950PR_9599", "--db", tmp_path / "store.db", flag, tmp_path / name
    )
    assert done.status == 2 and name in done.err.splitlines()[-1]
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("kind", ["csv", "html"])
def test_a_report_replaces_an_earlier_one(kind, tmp_path):
    for name in ("first", "second"):
        write_reports(Comparison.of([Failure({"name": name}, "failed")]), **{kind: tmp_path / "report"})
    assert "second" in (tmp_path / "report").read_text(encoding="utf-8")
