import random
from collections import Counter
from statistics import mean

import pytest

from tiletune.autotune.device.process import RunFailed
from tiletune.autotune.device.race import Race


def race(time_us, candidates="abc", repeats=5, min_gain=3.0):
    """`time_us(entrant, nth run)` plays the device, and None is a failure. The baseline is "-"."""
    runs, dropped = [], []

    def run(entrant):
        runs.append(entrant)
        if (us := time_us(entrant, runs.count(entrant))) is None:
            raise RunFailed("crashed")
        return us

    outcome = Race("-", run, lambda entrant, _: dropped.append(entrant)).decide(candidates, repeats, min_gain, seed=0)
    return outcome, "".join(runs), dropped


def test_runs_are_repeated_and_interleaved():
    outcome, runs, _ = race(lambda entrant, _: {"-": 10, "a": 9, "b": 5, "c": 20}[entrant], repeats=3)
    assert outcome == ("b", {"-": 10, "a": 9, "b": 5, "c": 20}, (2, 2), None)
    assert [sorted(runs[at : at + 4]) for at in (0, 4, 8)] == [list("-abc")] * 3
    assert runs[12:] == "-bb-" * 4


@pytest.mark.parametrize(("min_gain", "winner"), [(3, "-"), (1, "a"), (0, "a")])
def test_a_gain_must_beat_the_margin(min_gain, winner):
    outcome, *_ = race(lambda entrant, _: 9.8 if entrant == "a" else 10, min_gain=min_gain)
    assert outcome.winner == winner
    assert outcome.passed_over == ("the best gain measured, 2.0%, is under the 3% margin" if winner == "-" else None)


@pytest.mark.parametrize("repeats", [1, 5])
def test_noise_alone_hardly_ever_wins(repeats):
    rng = random.Random(0)
    outcomes = [race(lambda *_: rng.uniform(8, 12), "abcdef", repeats, min_gain=0)[0] for _ in range(300)]
    assert sum(outcome.winner != "-" for outcome in outcomes) <= 6
    assert any("within the noise" in (outcome.passed_over or "") for outcome in outcomes)


def test_a_real_gain_is_found_and_not_inflated_by_the_choice():
    rng = random.Random(0)
    outcomes = [race(lambda entrant, _: rng.gauss(10 if entrant == "-" else 8, 0.4), "abcdef")[0] for _ in range(100)]
    assert all(outcome.winner != "-" for outcome in outcomes)
    # The best of six medians would average 7.7.
    assert mean(outcome.times_us[outcome.winner] for outcome in outcomes) == pytest.approx(8, abs=0.07)
    for winner, times_us, (low, high), _ in outcomes:
        assert low <= times_us["-"] / times_us[winner] <= high


def test_a_device_that_warms_up_crowns_nothing():
    clock = iter(range(1000))
    assert race(lambda *_: 100 * 0.98 ** next(clock), min_gain=0)[0].winner == "-"


def test_one_stray_run_does_not_cost_a_gain():
    outcome, *_ = race(lambda entrant, nth: 10 if entrant != "a" else 50 if nth == 7 else 5)
    assert (outcome.winner, outcome.times_us["a"]) == ("a", 5)


@pytest.mark.parametrize("failing_run", [1, 3, 7])
def test_a_failure_costs_one_candidate(failing_run):
    times_us = {"-": 10, "a": 5, "b": 8, "c": 9}
    outcome, runs, dropped = race(
        lambda entrant, nth: None if (entrant, nth) == ("a", failing_run) else times_us[entrant]
    )
    assert (outcome.winner, dropped, Counter(runs)["a"]) == ("b", ["a"], failing_run)
    assert "a" not in outcome.times_us


def test_a_baseline_that_has_run_before_gets_one_more_try():
    assert race(lambda entrant, nth: None if (entrant, nth) == ("-", 6) else 9 + (entrant == "-"), "a")[0].winner == "a"
    for failing in ({1}, {3, 4}):
        with pytest.raises(RunFailed):
            race(lambda entrant, nth, failing=failing: None if entrant == "-" and nth in failing else 10)
