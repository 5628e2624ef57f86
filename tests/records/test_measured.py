"""A device's latest word is the truth, in every store and every context."""

import itertools
from dataclasses import replace

import pytest

import tiletune
from tiletune.autotune.device import lineup
from tiletune.db.interchange import read_records
from tiletune.db.store import Store


@pytest.fixture
def problem():
    return {"op": "Pow", "shapes": [[70000], []], "dtype": "float32", "platform": "Ascend950PR_9599"}


def served(problem, db=None):
    return tiletune.lookup(problem, db).tiling.data.hex()


@pytest.mark.parametrize("flags", [["--force"], ["--min-gain", 1]], ids=["the same policy", "another"])
def test_a_new_measurement_replaces_a_faster_one(measure, problem, tmp_path, flags):
    assert measure(25, 2).lines[0]["speedup"] == 12.5
    (again,) = measure(10, 14, *flags).lines
    assert (again["speedup"], again["evidence"], again["cached"]) == (1, "measured", False)
    assert tiletune.lookup(problem).tiling == tiletune.rule(problem)
    assert [each.speedup for each in tiletune.export(format="csv", out=tmp_path / "t.csv")] == [1]


def test_a_new_measurement_replaces_one_from_a_clock_that_is_ahead(measure):
    measure(25, 2)
    with Store() as store:
        store.put(replace(next(read_records(store.location)), created="2999-01-01T00:00:00+00:00"))
    assert measure(10, 14, "--force").lines[0]["speedup"] == 1


def test_a_run_that_timed_no_candidate_is_an_error_and_no_verdict(measure):
    done = measure(10, None)
    assert done.status == 1 and "failed on the device" in done.lines[0]["error"]
    with Store() as store:
        assert list(read_records(store.location)) == []
    assert measure(10, 8).lines[0]["speedup"] == 1.25


def test_a_rule_s_tiling_is_measured_and_nothing_is_served_after_all_failed(measure, monkeypatch):
    member = {"op": "RmsNorm", "shapes": [[20, 8, 128], [128]], "dtype": "bfloat16", "platform": "Ascend910B2"}
    tiletune.distil(member | {"shapes": [["n=19..21", 8, 128], [128]]})
    distilled, vendors, seen = served(member), tiletune.rule(member).data.hex(), []
    assert distilled != vendors
    monkeypatch.setattr(lineup, "shortlist", lambda finalists, options, model, incumbents: list(incumbents))
    assert measure(80, seen.append, row=member).status == 1
    assert (seen, served(member)) == ([distilled], vendors)


def test_no_neighbour_s_tiling_is_served_after_all_failed(measure, problem):
    tiletune.tune(problem | {"shapes": [[70032], []]})
    assert tiletune.lookup(problem).source == "nearest"
    assert measure(10, None).status == 1
    assert tiletune.lookup(problem).tiling == tiletune.rule(problem)


def test_a_winner_that_now_fails_is_withdrawn_everywhere_until_it_is_cleared(measure, problem, cli, tmp_path):
    tiletune.tune(problem | {"shapes": [[70032], []]})  # lends the very knobs that fail
    winner = tiletune.tune(problem).best.data.hex()
    assert measure(6, lambda data: 2 if data == winner else 3).lines[0]["best"]["bytes"] == winner

    assert measure(6, None, "--force").status == 1
    assert "withdrawn" in tiletune.lookup(problem).notes[-1]
    assert len(cli("db", "list", "--state", "withdrawn", "--json").lines) == 2
    for format in ("json", "csv", "bin"):
        (exported,) = tiletune.export([problem], format=format, out=tmp_path / format)
        assert exported.tiling == tiletune.rule(problem) and "withdrawn" in exported.note
    assert winner not in (tmp_path / "json").read_text()
    for row in (problem, problem | {"context": "in model"}):
        assert winner not in (served(row), tiletune.tune(row).best.data.hex(), served(row))
    assert tiletune.tune(problem).cached

    assert measure(6, lambda data: 2 if data == winner else 3).lines[0]["best"]["bytes"] == winner
    assert served(problem) == winner


def test_measuring_again_includes_a_winner_that_the_search_would_not_propose(measure):
    odd = measure(10, 5, "--pin", "tile=1024").lines[0]["best"]["bytes"]
    assert measure(10, lambda data: 2 if data == odd else 5).lines[0]["best"]["bytes"] == odd


def test_a_withdrawal_outlasts_the_removal_of_its_record(measure, problem, cli):
    winner = tiletune.tune(problem).best.data.hex()
    done = measure(6, lambda data: None if data == winner else 7)
    assert done.status == 0 and "withdrew the stored winner" in done.err
    cli("db", "remove", "--op", "pow", "--yes")
    assert tiletune.tune(problem).best.data.hex() != winner


def test_stores_agree_on_a_withdrawal_in_any_order_of_merging(measure, problem, cli, tmp_path):
    found, withdrawn, cleared = (tmp_path / name for name in ("found.db", "withdrawn.json", "cleared.db"))
    winner = measure(6, 2, "--db", found).lines[0]["best"]["bytes"]
    cli("db", "merge", found)
    measure(6, None, "--force")
    tiletune.export(format="json", out=withdrawn)
    measure(6, 2, "--db", cleared)  # on a host that never heard of the failure
    orders = [*itertools.permutations([found, withdrawn]), [found, withdrawn, cleared], [cleared, withdrawn, found]]
    for number, order in enumerate(orders):
        assert cli("db", "merge", *order, "--db", tmp_path / f"{number}.db").status == 0
        assert (served(problem, tmp_path / f"{number}.db") == winner) == (cleared in order)


def test_each_context_has_its_record_and_a_measured_one_outranks_them(measure, problem, tmp_path):
    in_model = problem | {"context": "in model"}
    isolated = tiletune.tune(problem)
    assert tiletune.lookup(in_model).notes == ("simulated in the context 'isolated', not 'in model'",)
    own = tiletune.tune(in_model)
    assert not own.cached and own.time_us != isolated.time_us
    assert (tiletune.lookup(in_model).speedup, tiletune.lookup(problem).speedup) == (own.speedup, isolated.speedup)
    for problems in (None, [problem]):
        assert [each.time_us for each in tiletune.export(problems, format="cpp", out=tmp_path / "t.h")] == [own.time_us]
    measure(10, 8, row=problem | {"context": "back to back"})
    found = tiletune.lookup(in_model)
    assert (found.evidence, found.speedup) == ("measured", 1.25)
    assert "'back to back'" in found.notes[-2] and "not compared" in found.notes[-1]


def test_one_command_lists_what_another_cann_release_measured(measure, problem, cli, tmp_path, monkeypatch):
    (tmp_path / "version.info").write_text("Version=8.3.RC1\nversion_dir=cann\n")
    monkeypatch.setenv("ASCEND_OPP_PATH", str(tmp_path))
    monkeypatch.delenv("TILETUNE_CANN", raising=False)
    tiletune.tune(problem)
    measure(10, 8)
    assert cli("db", "list", "--not-cann", "8.3.rc1", "--json").lines == []
    (line,) = cli("db", "list", "--not-cann", "8.5.0", "--json").lines
    assert line["cann"] == "8.3.RC1"
    monkeypatch.setenv("TILETUNE_CANN", "8.5.0")
    measure(10, 8, "--force", row=line)
    assert cli("db", "list", "--not-cann", "8.5.0", "--json").lines == []
