"""With no flag given, nothing is served that is slower than the request's baseline, or that a weak search found."""

import pytest

import tiletune
from tiletune.autotune.options import Search
from tiletune.tiling.problem import CONTEXTS

B2 = {"dtype": "bfloat16", "platform": "Ascend910B2"}
ROPE = B2 | {"op": "InterleaveRope", "shapes": [[1, 128, 2, 64], [1, 1, 2, 64], [1, 1, 2, 64]]}
WIDE = B2 | {"op": "RmsNorm", "shapes": [[96, 5120], [5120]]}
HEADS = B2 | {"op": "RmsNorm", "shapes": [[24, 4, 128], [128]]}
POW = {"op": "Pow", "shapes": [[300000], []], "dtype": "float32", "platform": "Ascend950PR_9599"}


def worst_ratio(problem, tiling):
    asked = (problem | {"context": context} for context in CONTEXTS)
    return max(tiletune.simulate(each, tiling).time_us / tiletune.simulate(each).time_us for each in asked)


def deployed(tmp_path, **limits):
    outcomes = tiletune.export(format="cpp", out=tmp_path / "table.h", **limits)
    return [each for each in outcomes if getattr(each, "included", False)]


@pytest.mark.parametrize("problem", [ROPE, POW], ids=["rope", "pow"])
def test_a_winner_loses_in_no_context(problem, tmp_path):
    assert worst_ratio(problem, tiletune.tune(problem, tmp_path / "bold.db", min_gain=0).best) > 1.05
    assert worst_ratio(problem, tiletune.tune(problem).best) <= 1.001


def test_the_best_of_one_context_answers_only_there_and_is_never_deployed(tmp_path):
    best = tiletune.tune(POW, min_gain=0).best
    assert tiletune.lookup(POW).tiling == best
    inside = tiletune.lookup(POW | {"context": "in model"})
    assert inside.tiling == tiletune.rule(POW)
    assert "longer than the baseline in the context 'in model'" in " ".join(inside.notes)
    assert not deployed(tmp_path)


@pytest.mark.parametrize("limit", [{"max_cores": 4}, {"pins": {"cores": 2}}], ids=str)
def test_an_experiment_that_is_slower_than_the_vendor_stays_private(limit, tmp_path):
    assert tiletune.tune(WIDE, **limit).speedup < 0.6
    assert tiletune.lookup(WIDE).tiling == tiletune.rule(WIDE)
    assert not deployed(tmp_path)
    assert tiletune.lookup(WIDE, max_cores=4).tiling.block_dim <= 4
    assert len(deployed(tmp_path, max_cores=4)) == 1


def test_a_rule_that_a_limit_made_slower_stays_private(tmp_path):
    tiletune.distil(WIDE | {"shapes": [["n=94..97", 5120], [5120]]}, max_cores=12, verify="addresses")
    found = tiletune.lookup(WIDE)
    assert found.tiling == tiletune.rule(WIDE) and "--max-cores" in " ".join(found.notes)
    assert not deployed(tmp_path)
    assert tiletune.lookup(WIDE, max_cores=12).source == "distilled"


def test_no_shape_of_a_distilled_rule_loses_in_any_context():
    def rope(length):
        return ROPE | {"shapes": [[1, 16, length, 64], *[[1, 1, length, 64]] * 2]}

    tiletune.distil(ROPE | {"shapes": [[1, 16, "s=2..24", 64], *[[1, 1, "s", 64]] * 2]}, verify="addresses")
    served = {length: tiletune.lookup(rope(length)).tiling for length in range(2, 25)}
    assert any(tiling != tiletune.rule(rope(length)) for length, tiling in served.items())
    assert max(worst_ratio(rope(length), tiling) for length, tiling in served.items()) <= 1.001


def test_a_weak_search_does_not_answer_for_the_default_one_but_the_reverse_holds(tmp_path):
    weak = {"trials": 2, "sampler": "random"}
    first, later = tiletune.tune(HEADS, **weak), tiletune.tune(HEADS)
    assert not later.cached
    assert first.speedup < 0.99 * tiletune.tune(HEADS, tmp_path / "fresh.db").speedup <= later.speedup
    assert tiletune.tune(HEADS).cached and tiletune.tune(HEADS, **weak).cached


def test_a_search_that_finds_nothing_better_is_not_repeated():
    tiletune.tune(POW, trials=2)
    assert [tiletune.tune(POW).cached for _ in range(2)] == [False, True]


@pytest.mark.parametrize(
    ("stored", "asked"),
    [(("screen", 240), ("exhaustive", 20_000)), (("tpe", 300), ("screen", 240)), (("screen", 240), ("tpe", 1000))],
)
def test_a_search_covers_none_that_looks_further(stored, asked):
    assert not Search(*stored).covers(Search(*asked))
    assert Search(*asked).covers(Search(*asked))


def test_a_rule_loses_for_no_exponent_that_the_host_cannot_see():
    def power(size, **attrs):
        return POW | {"shapes": [[size, 1536], []], "attrs": attrs}

    tiletune.distil(power("n=700..720"), verify="addresses")
    for size in (700, 711, 720):
        tiling = tiletune.lookup(power(size)).tiling
        assert all(worst_ratio(power(size, exponent=exponent), tiling) <= 1.001 for exponent in (0, 2, 0.5))
