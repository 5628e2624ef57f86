from dataclasses import replace
from itertools import count

import numpy as np
import pytest

import tiletune
from tiletune.autotune.evaluate import evaluator
from tiletune.autotune.evaluate.port import PortEvaluator
from tiletune.autotune.options import Options
from tiletune.autotune.search import budget, gain
from tiletune.autotune.search import choose as choice
from tiletune.autotune.search.finalists import Finalists
from tiletune.autotune.search.tune import tune_case
from tiletune.kernels.sim.perturb import Variant
from tiletune.tiling.case import resolve
from tiletune.tiling.operator import GainPolicy

POW = {"op": "Pow", "shapes": [[300000], []], "dtype": "float32", "platform": "Ascend950PR_9599"}
STURDY = POW | {"shapes": [[40000], [40000]], "dtype": "float16"}  # it gains in every context, as POW does not


def rope(batch, heads, length, positions):
    shapes = [[batch, heads, length, 64], *[[batch, 1, positions, 64]] * 2]
    return {"op": "InterleaveRope", "shapes": shapes, "dtype": "bfloat16", "platform": "Ascend910B2"}


def case_of(problem):
    return resolve(tiletune.Problem.parse(problem))


def test_a_rope_that_the_vendor_runs_on_one_core_gets_ten_times_faster():
    result = tiletune.tune(rope(1, 128, 256, 256))
    assert result.speedup >= 10 and result.speedup_range[0] >= 8.5
    assert result.reason.startswith("1 of 48 cores busy, now 43")
    assert (result.evidence, result.verified) == ("simulated", "data")
    assert "key 4000" in result.unconfirmed[0]


def test_same_key_keeps_the_vendors_key_and_has_a_record_of_its_own():
    problem = rope(1, 128, 256, 256)
    free, kept = tiletune.tune(problem), tiletune.tune(problem, same_key=True)
    assert (free.best.key, kept.best.key, kept.cached) == (4000, 3000, False)
    assert tiletune.lookup(problem).tiling == free.best
    assert tiletune.lookup(problem, same_key=True).tiling == kept.best


def test_the_default_search_finds_the_best_of_every_tiling():
    problem = rope(50, 16, 1, 1)
    case = case_of(problem)
    every = Finalists(case)
    for layout in case.layouts:
        for values in np.array(np.meshgrid(*(knob.values for knob in layout.knobs))).reshape(len(layout.knobs), -1).T:
            knobs = dict(zip((knob.name for knob in layout.knobs), values.tolist()))
            every.time(case.tiling(layout.template, layout.fixed | knobs))
    result = tiletune.tune(problem, min_gain=0)
    assert result.time_us <= 1.01 * min(every.times_us.values())
    assert result.simulations <= 64 < len(every.times_us)


def test_no_seed_is_stuck_in_a_valley_of_a_space_too_large_to_enumerate():
    transpose = {"op": "Transpose", "shapes": [[5, 128, 26, 6, 13]], "attrs": {"perm": [0, 2, 4, 1, 3]}}
    case = case_of(POW | transpose | {"platform": "Ascend950DT_9588"})
    times_us = [tune_case(case, Options(seed=seed, verify="addresses")).time_us for seed in range(4)]
    assert max(times_us) <= 1.01 * min(times_us)


@pytest.mark.parametrize(
    ("change", "knobs"),
    [
        pytest.param(
            {"shapes": [[1, 13512], [23, 1]], "dtype": "float16"},
            {"template": "broadcast", "knobs": {"axis": 1, "factor": 1964, "cores": 56}},
            id="among like predictions",
        ),
        pytest.param(
            {"shapes": [[587456], []], "dtype": "uint8"},
            {"template": "scalar", "knobs": {"tile": 10496, "cores": 56}},
            id="in a narrow valley",
        ),
        pytest.param(
            {"op": "Transpose", "shapes": [[1431709, 13]], "attrs": {"perm": [1, 0]}, "dtype": "int8"},
            {"template": "gather", "knobs": {"in_axes": 2, "out_axes": 1, "grid_order": 1, "in_factor": 1023}},
            id="beside a round size",
        ),
    ],
)
def test_the_search_matches_a_tiling_that_is_easy_to_miss(change, knobs):
    problem = POW | {"platform": "Ascend950PR_9579"} | change
    found = [tune_case(case_of(problem), Options(seed=seed, min_gain=0, verify="addresses")) for seed in range(3)]
    assert max(each.time_us for each in found) <= 1.005 * tiletune.simulate(problem, **knobs).time_us


@pytest.mark.parametrize("sampler", ["screen", "tpe", "random", "exhaustive"])
def test_every_sampler_gains_and_repeats_itself_for_a_seed(sampler):
    first, again = (tune_case(case_of(rope(16, 128, 1, 1)), Options(3, 40, sampler=sampler)) for _ in range(2))
    assert first.time_us < first.rule_time_us / 1.5
    assert (first.data, first.time_us, first.details) == (again.data, again.time_us, again.details)


def test_a_gain_under_the_margin_keeps_the_vendors_tiling():
    speedup = tiletune.tune(POW, min_gain=0).speedup
    kept = tiletune.tune(POW, min_gain=100 * speedup - 99)
    assert speedup > 1.1
    assert (kept.best, kept.speedup) == (kept.rule, 1)
    assert "margin" in kept.reason


def test_a_gain_that_a_perturbed_chip_reverses_is_passed_over(monkeypatch):
    case = case_of(rope(1, 128, 72, 72))  # the gain comes from launching more blocks
    slow = Variant("slow dispatch", case.platform.with_timing({"dispatch_ns": 10000}))
    monkeypatch.setattr(gain, "variants", lambda *_: [slow])
    bold, careful = (tune_case(case, Options(min_gain=margin)) for margin in (0, 3))
    assert bold.details["speedup_range"][0] < 1 <= careful.details["speedup_range"][0]
    assert careful.block_dim < bold.block_dim


def test_a_fragile_winner_gives_way_to_a_sturdier_one_of_another_template(monkeypatch):
    transpose = {"op": "Transpose", "shapes": [[360, 32, 128]], "dtype": "float16", "attrs": {"perm": [1, 0, 2]}}
    case = case_of(POW | transpose)
    case = replace(case, platform=case.platform.with_timing({"store_row": 2}))
    slow = Variant("slow rows", case.platform.with_timing({"store_row": 40}), work="store_row")
    monkeypatch.setattr(gain, "variants", lambda *_: [slow])
    bold, careful = (tune_case(case, Options(min_gain=margin)) for margin in (0, 3))
    assert (bold.template, careful.template) == ("n_last", "gather")
    assert careful.details["speedup_range"][0] >= 1


def test_a_gain_is_found_where_the_fastest_tilings_lose_on_different_chips():
    """The fastest n_last tilings lose with slow rows, and the fastest gathers with slow gathering."""
    transpose = {"op": "Transpose", "shapes": [[416, 32, 128]], "dtype": "float16", "attrs": {"perm": [1, 0, 2]}}
    record = tune_case(case_of(POW | transpose), Options(verify="addresses"))
    assert record.rule_time_us / record.time_us > 1.15
    assert record.details["speedup_range"][0] >= 1
    assert record.details["simulations"] <= 64


def test_the_range_covers_a_chip_whose_latencies_are_off():
    result, usual = tiletune.tune(STURDY), case_of(STURDY).platform
    speedups = []
    for scale in (0.7, 1.3):
        chip = usual.with_timing({name: usual.timing[name] * scale for name in ("load_latency_ns", "store_latency_ns")})
        moved = replace(case_of(STURDY), platform=chip)
        speedups.append(evaluator(moved).time_us(result.rule) / evaluator(moved).time_us(result.best))
    low, high = result.speedup_range
    assert low - 1e-9 <= min(speedups) < result.speedup < max(speedups) <= high + 1e-9


def test_an_operator_can_raise_the_margin(monkeypatch):
    case = case_of(STURDY)
    free = tune_case(case, Options())
    monkeypatch.setattr(case.operator, "gain_policy", GainPolicy(100 * (free.speedup - 1) + 1))
    assert tune_case(case, Options()).data == case.rule.data != tune_case(case, Options(min_gain=0)).data


def test_a_layout_that_only_a_device_can_judge_never_wins():
    case = case_of(rope(1, 128, 256, 256))
    free = tiletune.tune(case.problem).best
    case.layouts[:] = [replace(layout, for_measuring=layout.template == free.template) for layout in case.layouts]
    offer = {"template": free.template, "knobs": dict(free.knobs)}
    assert tune_case(case, Options(offers=[offer])).template != free.template


def test_a_finalist_that_fails_the_check_never_wins(monkeypatch):
    case = case_of(POW)
    finalists = Finalists(case)
    good, bad = (case.tiling("scalar", {"tile": tile, "cores": 72}) for tile in (2112, 4224))
    assert finalists.time(bad) < finalists.time(good) < finalists.rule_time_us
    monkeypatch.setattr(PortEvaluator, "violation", lambda _, tiling, verify="": "wrong" if tiling == bad else None)
    assert choice.choose(finalists, Options(min_gain=0)).tiling == good


def test_a_timeout_returns_the_best_so_far_and_says_so(monkeypatch):
    ticks = count()
    monkeypatch.setattr(budget.time, "monotonic", lambda: next(ticks) / 100)
    record = tune_case(case_of(STURDY), Options(timeout=0.5, sampler="random", trials=10**9))
    assert record.details["timed_out"]
    assert record.time_us < record.rule_time_us


def test_large_winners_have_only_their_addresses_checked():
    assert tiletune.tune(POW | {"shapes": [[2**24 + 1], []]}).verified == "addresses"


@pytest.mark.parametrize("elements", [128, 50257, 300000, 1215488])
def test_the_control_operator_keeps_the_vendors_split(elements):
    problem = {"op": "SimThreadExponential", "shapes": [[elements]], "dtype": "float32", "platform": "Ascend910B2"}
    assert tiletune.tune(problem, min_gain=0).speedup < 1.02


def test_the_control_operator_gains_only_through_the_pass_trim():
    problem = {"op": "SimThreadExponential", "shapes": [[256 * 2497]], "dtype": "float32", "platform": "Ascend910B2"}
    result = tiletune.tune(problem)
    assert result.speedup > 1.1
    assert result.best.knobs["trim_passes"] == 1
    assert result.best.block_dim == result.rule.block_dim
