"""Limits narrow the search and not the baseline, and a user's own tiling is tried like any other."""

import pytest

import tiletune

POW = {"op": "Pow", "shapes": [[300000], []], "dtype": "float32", "platform": "Ascend950PR_9599"}
ROPE = {
    "op": "InterleaveRope",
    "shapes": [[1, 128, 256, 64], [1, 1, 256, 64], [1, 1, 256, 64]],
    "dtype": "bfloat16",
    "platform": "Ascend910B2",
}
GOOD = {"tile": 4224, "cores": 72}


def stop_after_the_offers(study, trial):
    if trial.user_attrs["origin"] == "offer":
        study.stop()


def test_max_cores_narrows_the_search_and_has_a_record_of_its_own():
    free, few = tiletune.tune(ROPE), tiletune.tune(ROPE, max_cores=24)
    assert 1 < few.best.block_dim <= 24 < free.best.block_dim
    assert (few.rule, few.rule_time_us, few.cached) == (free.rule, free.rule_time_us, False)
    assert tiletune.lookup(ROPE).tiling == free.best
    assert tiletune.lookup(ROPE, max_cores=24).tiling == few.best


def test_a_limit_holds_even_if_the_vendors_tiling_is_faster():
    result = tiletune.tune(POW, max_cores=4)
    assert result.best.block_dim <= 4 < result.rule.block_dim
    assert result.speedup < 1
    assert "--max-cores 4" in result.reason


def test_a_pinned_knob_is_kept_and_the_others_are_searched():
    result = tiletune.tune(POW, pins={"tile": 2176}, min_gain=0)
    every = [tiletune.simulate(POW, knobs={"tile": 2176, "cores": cores}).time_us for cores in range(8, 73, 8)]
    assert result.best.knobs["tile"] == 2176
    assert result.time_us <= 1.01 * min(every)


@pytest.mark.parametrize(("pins", "cause"), [({"tiles": 64}, "it has cores, tile"), ({"cores": 99}, "nearest is")])
def test_a_pin_that_cannot_hold_says_what_could(pins, cause):
    with pytest.raises(tiletune.ProblemError, match=cause):
        tiletune.tune(POW, pins=pins)


def test_a_pin_narrows_a_search_for_a_core_limit():
    norm = ROPE | {"op": "RmsNorm", "shapes": [[96, 5120], [5120]]}
    assert tiletune.tune(norm, cores_only=True, pins={"cores": 8}).core_limit == 8
    with pytest.raises(tiletune.ProblemError, match="it has cores, tile"):
        tiletune.tune(POW, cores_only=True, pins={"tiles": 64})


def test_an_offer_wins_if_nothing_beats_it_and_is_stored():
    result = tiletune.tune(POW, offers=[{"knobs": GOOD}], min_gain=0, callbacks=[stop_after_the_offers])
    assert (dict(result.best.knobs), result.offers) == (GOOD, ("it won",))
    assert tiletune.lookup(POW).tiling == result.best


def test_an_offer_is_tried_on_a_stored_problem_and_is_told_why_it_lost(cli, jsonl):
    stored = tiletune.tune(POW)
    done = cli("tune", jsonl(POW), "--offer", "tile=1024, cores=8")
    assert f"{tiletune.simulate(POW, knobs={'tile': 1024, 'cores': 8}).time_us:.2f} µs simulated" in done.err
    assert "more than the winner" in done.err
    assert tiletune.lookup(POW).tiling == stored.best


def test_a_fast_offer_that_skips_work_never_wins(cli, jsonl):
    lazy = tiletune.rule(POW).to_json() | {"block_dim": 1}
    (line,) = cli("tune", jsonl(POW), "--offer", jsonl(POW | lazy, name="offers.jsonl"), "--json").lines
    assert line["offers"][0].startswith("it is unsafe")
    assert tiletune.check(POW, line["best"]).ok


def test_offers_for_other_problems_or_without_a_tiling_are_refused(cli, jsonl):
    for row, cause in ((POW | {"shapes": [[64], []], "knobs": GOOD}, "not among those given"), (POW, "needs knobs")):
        done = cli("tune", jsonl(POW), "--offer", jsonl(row, name="offers.jsonl"))
        assert (done.status, cause in done.err) == (2, True)
