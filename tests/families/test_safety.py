"""The check before storing, given trees that are wrong on purpose."""

import random
from dataclasses import replace

import pytest

import tiletune
from tiletune.autotune.distil import safety
from tiletune.autotune.families import rule as rules
from tiletune.autotune.families.rule import Branch, Recipe, Rule, choose
from tiletune.autotune.families.stored import entry_of
from tiletune.autotune.options import Options
from tiletune.autotune.records import policy_of
from tiletune.db.store import Store

BY_BATCH = Recipe("per_batch", (("split_axis", 0), ("tile_rows", 64), ("cores", ("min", "n", 48))))
# With one head, batches fold into positions. Unless their number is even, this drops a row.
PAIRS = Recipe("per_position", (("positions", 2), ("tile_rows", 2), ("cores", 1)))
ONE_HEAD = {
    "op": "InterleaveRope",
    "shapes": [["n=2..12", 1, 1, 64], ["n", 1, 1, 64], ["n", 1, 1, 64]],
    "dtype": "float16",
    "platform": "Ascend910B2",
}


@pytest.fixture
def large(monkeypatch):
    """Every family counts as large."""
    for name, value in {"SMALL_FAMILY": 0, "RANDOM_SHAPES": 12, "_FRESH_SHAPES": 6, "_PER_LEAF": 3}.items():
        monkeypatch.setattr(safety, name, value)


@pytest.fixture
def unguarded(monkeypatch):
    """The guard lets everything through, as it may for a plug-in whose template does not say what it suits."""
    monkeypatch.setattr(rules, "guarded_launch", lambda case, recipe, values: (None, []))


def test_slower_shapes_go_back_to_the_vendor_and_the_others_keep_their_gain(spread, rope):
    few_cores = BY_BATCH._replace(formulas=(*BY_BATCH.formulas[:2], ("cores", 12)))
    checker = safety.Checker(spread(rope("30..60"), verify="addresses"), random.Random(0), few_cores)
    tree = checker.check([])
    assert [n for n in range(30, 61) if choose(tree, {"n": n})] == list(range(30, 48))
    assert checker.handed_back == 13 and len(checker.trials) == 31
    at_48 = rope(48) | {"shapes": [[48, 128, 1, 64], *[[48, 1, 1, 64]] * 2]}
    assert tiletune.simulate(at_48, knobs=few_cores.knobs({})).time_us > 1.03 * tiletune.simulate(at_48).time_us


def test_in_a_large_family_the_border_of_a_slower_region_is_searched_for(spread, rope, large):
    few_cores = BY_BATCH._replace(formulas=(*BY_BATCH.formulas[:2], ("cores", 12)))
    tree = safety.Checker(spread(rope("20..200"), verify="addresses"), random.Random(0), few_cores).check([(20,)])
    assert choose(tree, {"n": 30}) and not any(choose(tree, {"n": n}) for n in range(48, 201))


def test_harm_that_passes_the_limits_is_fenced_off_in_a_small_family(spread, unguarded):
    checker = safety.Checker(spread(ONE_HEAD, max_cores=1), random.Random(0), PAIRS)
    tree = checker.check([])
    assert [n for n in range(2, 13) if choose(tree, {"n": n})] == [2, 4, 6, 8, 10, 12]
    assert checker.replayed and all(n % 2 == 0 for (n,) in checker.replayed)


def test_in_a_large_family_it_costs_the_whole_leaf(spread, large, unguarded):
    assert safety.Checker(spread(ONE_HEAD, max_cores=1), random.Random(0), PAIRS).check([(2,)]) is None


def test_a_rule_from_another_store_is_checked(spread, unguarded):
    family = spread(ONE_HEAD).setting.family

    def fault(tree):
        return safety.fault(entry_of(Rule(family, tree, (2000,)), policy_of(Options(), "data")))

    assert "its tiling is unsafe" in fault(PAIRS)
    assert fault(Branch(rules.Test(("%", "n", 2), 0), PAIRS, None)) is None


def test_a_stale_rule_is_checked_again_before_it_is_exported(spread, unguarded, tmp_path):
    rule = Rule(spread(ONE_HEAD).setting.family, PAIRS, (2000,), evidence={"forced": False})
    entry = entry_of(rule, policy_of(Options(), "data"))
    with Store() as store:
        store.put(replace(entry, stamp=entry.stamp._replace(simulator="old")))
    (refused,) = tiletune.export(format="cpp", out=tmp_path / "tilings.h")
    assert "never written" in refused.error and "Distilled rules: 0." in (tmp_path / "tilings.h").read_text()
