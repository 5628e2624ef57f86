"""A job's bookkeeping, with a stand-in for the search."""

import os
from dataclasses import replace

import pytest

from tiletune.autotune.evaluate.port import PortEvaluator
from tiletune.autotune.jobs import Progress, run_job, workers
from tiletune.autotune.options import Options
from tiletune.autotune.records import key_of
from tiletune.autotune.results import Failure, Result
from tiletune.db.reader import Reader
from tiletune.db.store import Store
from tiletune.tiling.errors import InputError, ProblemError, StoreError


def run(items, db, progress=None, **options):
    return list(run_job(items, Options(**options), db, jobs=1, progress=progress))


def test_each_result_is_stored_and_yielded_before_the_next_search(search, sweep, db):
    cases = sweep(3)
    for count, (case, result) in enumerate(zip(cases, run_job(cases, Options(), db, jobs=1)), 1):
        with Reader(db) as reader:
            assert len(reader.get(key_of(case))) == 1
        assert (result.problem, result.cached, result.simulations) == (case.problem, False, 7)
        assert len(search.asked) == count


def test_heaviest_is_tuned_first_and_outcomes_keep_input_order(search, case, db):
    cases = [
        case(1000),
        case(2000, calls=1),
        case(3000, calls=10),
        case(500, calls=2, profile_us=9.0),
        case(4000),
        case(2500, calls=7),
        case(2500, calls=7),
    ]
    assert [result.problem for result in run(cases, db)] == [case.problem for case in cases]
    assert search.asked == [500, 2500, 3000, 2000, 1000, 4000]


def test_a_second_run_tunes_only_what_is_missing_unless_forced(search, sweep, db):
    run(sweep(2), db)
    assert [result.cached for result in run(sweep(3), db)] == [True, True, False]
    assert [result.cached for result in run(sweep(3), db, force=True)] == [False] * 3
    assert len(search.asked) == 6


def test_a_stale_record_is_tuned_again(search, case, db):
    record = search(case(1000), Options(), [], None)
    with Store(db) as store:
        store.put(replace(record, stamp=record.stamp._replace(simulator="0"), time_us=1.0))
    (result,) = run([case(1000)], db)
    assert (result.cached, result.time_us) == (False, 10.0)


def test_one_key_is_tuned_once_and_keeps_each_calls_fields(search, case, db):
    row = {"op": "SimThreadExponential", "shapes": [[4096]], "platform": "Ascend910B2"}
    cases = [case(0, **row, attrs={"seed": seed}) for seed in (1, 2)]
    results = run(cases, db, force=True)
    assert [result.cached for result in results] == [False, True]
    assert [result.best.data for result in results] == [case.rule.data for case in cases]
    assert results[0].best.data != results[1].best.data


def test_two_calibrations_of_one_chip_are_both_tuned(search, case, db, monkeypatch):
    monkeypatch.setattr(PortEvaluator, "model", None)
    first = case(1000)
    name, value = next(iter(first.platform.timing.items()))
    second = replace(first, platform=first.platform.with_timing({name: value + 1}))
    assert key_of(first) == key_of(second)
    assert [result.cached for result in run([first, second], db)] == [False, False]


def test_the_result_is_the_record_that_stands(search, case, db):
    search.time_us = 5.0
    run([case(1000)], db)
    search.time_us = 8.0
    assert run([case(1000)], db, force=True)[0].time_us == 5.0


@pytest.mark.parametrize(("hurried_us", "finished_us"), [(10.0, 10.0), (8.0, 8.0), (8.0, 7.0), (8.0, 9.0)])
def test_a_finished_search_settles_one_that_timed_out(search, case, db, hurried_us, finished_us):
    search.time_us, search.timed_out = hurried_us, True
    assert run([case(1000)], db, timeout=1)[0].timed_out
    search.time_us, search.timed_out = finished_us, False
    (result,) = run([case(1000)], db)
    assert (result.cached, result.timed_out) == (False, False)
    assert result.time_us == min(hurried_us, finished_us)
    assert (result.speedup == 1) == (hurried_us == 10.0)
    assert run([case(1000)], db)[0].cached


def test_failures_cost_only_their_problem_and_are_counted(search, case, db):
    run([case(1000)], db)
    search.errors = {2000: ProblemError("too big"), 3000: KeyError("tile")}
    unread, seen = Failure({"op": "Pwo"}, "unknown operator"), []
    outcomes = run([unread, case(1000), case(2000), case(2000, name="twin"), case(3000), case(4000)], db, seen.append)
    errors = [getattr(outcome, "error", None) for outcome in outcomes]
    assert errors == ["unknown operator", None, "too big", "too big", "KeyError: 'tile'", None]
    assert outcomes[0] is unread and outcomes[3].problem["name"] == "twin"
    assert seen == [Progress(2, 6, 1, 1), Progress(4, 6, 1, 3), Progress(5, 6, 1, 4), Progress(6, 6, 1, 4)]


@pytest.mark.parametrize("error", [StopIteration(), KeyError("tile")])
@pytest.mark.parametrize("method", ["canonical", "rule"])
@pytest.mark.parametrize("command", ["tune", "compare", "rule"])
def test_an_exception_in_an_operator_s_code_costs_one_line(case, cli, jsonl, monkeypatch, command, method, error):
    cases = [case(size) for size in (1001, 2002, 3003)]
    usual = getattr(type(cases[0].operator), method)

    def faulty(operator, problem_or_form, *rest):
        if "2002" in repr(problem_or_form):
            raise error
        return usual(operator, problem_or_form, *rest)

    monkeypatch.setattr(type(cases[0].operator), method, faulty)
    done = cli(command, jsonl(*(case.problem.to_json() for case in cases)), "--json")
    assert done.status == 1 and len(done.lines) == 3
    assert [type(error).__name__ in line["error"] for line in done.lines if "error" in line] == [True]


def test_an_unusable_record_is_replaced_however_fast_it_claims_to_be(search, case, db):
    with Store(db) as store:
        store.put(replace(search(case(1000), Options(), [], None), data=b"\0", time_us=1.0))
    (result,) = run([case(1000)], db)
    assert (result.cached, result.time_us, result.best) == (False, 10.0, case(1000).rule)


def test_a_record_that_is_not_json_fails_only_its_problem(search, case, db):
    plain = case(1000)
    odd, whole = run([replace(plain, problem=replace(plain.problem, attrs={"axes": {1}})), case(2000)], db)
    assert "not JSON serializable" in odd.error and isinstance(whole, Result)


def wrapped_by_numba():
    error = SystemError("returned a result with an exception set")
    error.__cause__ = KeyboardInterrupt()
    return error


@pytest.mark.parametrize(
    ("error", "raised"),
    [
        (StoreError("full"), StoreError),
        (KeyboardInterrupt(), KeyboardInterrupt),
        (wrapped_by_numba(), KeyboardInterrupt),
    ],
)
def test_a_stopped_job_resumes(search, case, db, error, raised):
    cases, search.errors = [case(1000), case(2000, calls=1), case(3000)], {1000: error}
    with pytest.raises(raised):
        run(cases, db)
    search.errors = {}
    assert [result.cached for result in run(cases, db)] == [False, True, False]


def test_wrong_calls_are_refused_before_any_work(search, sweep, db):
    with pytest.raises(InputError, match="at least 1"):
        run_job(sweep(1), Options(), db, jobs=0)
    with pytest.raises(InputError, match="cannot run on a cluster"):
        run_job(sweep(1), Options(), db, cluster="tcp://127.0.0.1:1", tuner=search)
    db.write_text("not a database\n" * 100)
    with pytest.raises(StoreError):
        run_job(sweep(1), Options(), db)
    assert not search.asked


def test_a_cached_job_writes_nothing(search, sweep, db):
    run(sweep(2), db)
    before = db.read_bytes()
    db.chmod(0o444)
    db.parent.chmod(0o555)
    try:
        assert [result.cached for result in run(sweep(2), db)] == [True, True]
    finally:
        db.parent.chmod(0o755)
    assert db.read_bytes() == before


def test_a_device_tuner_runs_here_and_reuses_only_measured_records(search, sweep, db):
    run(sweep(2), db)
    search.evidence = "measured"
    for cached in (False, True):
        results = run_job(sweep(2), Options(), db, jobs=2, tuner=search)
        assert [(result.evidence, result.cached) for result in results] == [("measured", cached)] * 2
    assert len(search.asked) == 4


def test_a_sweep_starts_from_its_own_shapes_and_from_the_stores(search, case, db):
    run([case(size) for size in (1000, 2000, 3000, 4000, 5000)], db)
    assert search.hints == [[], [], [(1000,)], [(1000,)], [(2000,), (1000,)]]
    run([case(4400)], db)
    assert search.hints[-1] == [(4000,), (5000,), (3000,)]


def test_the_callers_cases_do_not_grow(sweep, db):
    cases = sweep(1)
    before = set(vars(cases[0]))
    assert run(cases, db)[0].simulations > 1
    assert set(vars(cases[0])) == before


def test_workers_start_only_where_they_pay(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2, 3}, raising=False)
    assert [workers.default_jobs(count, Options()) for count in (1, 30, 50, 1000)] == [1, 1, 2, 4]
    assert workers.default_jobs(3, Options(sampler="tpe")) == 3
