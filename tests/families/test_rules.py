"""Families, formulas and trees, apart from any learning."""

import itertools
import json
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tiletune.autotune.distil import shapes
from tiletune.autotune.distil.tidy import tidy
from tiletune.autotune.distil.tree import features, fit
from tiletune.autotune.families import rule as rules
from tiletune.autotune.families.family import Family, Sweep
from tiletune.autotune.families.finding import find_families
from tiletune.autotune.families.formula import text
from tiletune.autotune.families.rule import Branch, Recipe, Rule, choose
from tiletune.autotune.families.text import lines
from tiletune.tiling.case import resolve
from tiletune.tiling.errors import ProblemError
from tiletune.tiling.problem import Problem

CHIP = {"dtype": "float16", "platform": "Ascend950PR_9599"}


def matrices(rows, columns):
    return Family.parse({"op": "Transpose", "shapes": [[rows, columns]], "attrs": {"perm": [1, 0]}, **CHIP})


def case(op, *sizes, **more):
    return resolve(Problem.parse({"op": op, "shapes": sizes, **CHIP, **more}))


SMALL = matrices("m=1..9", "n=2..20+3")
FORMULAS = st.recursive(
    st.sampled_from(["m", "n"]) | st.integers(1, 12),
    lambda parts: (
        st.tuples(st.sampled_from(["+", "*", "cdiv", "up", "min", "max"]), parts, parts)
        | st.tuples(st.just("+"), st.just(1), st.tuples(st.sampled_from(["/", "%", "down"]), parts, parts))
    ),
    max_leaves=5,
)
TESTS = st.builds(rules.Test, st.sampled_from(["m", "n", ("*", "m", "n"), ("%", "n", 2)]), st.integers(0, 20))
TREES = st.recursive(
    st.none() | FORMULAS.map(lambda formula: Recipe("small", (("cores", formula),))),
    lambda trees: st.builds(Branch, TESTS, trees, trees),
    max_leaves=6,
)


def decisions(tree):
    places = (shapes.values_at(SMALL, point) for point in shapes.every(SMALL))
    return [(recipe := choose(tree, values)) and recipe.knobs(values)["cores"] for values in places]


def test_a_sweep_knows_its_sizes_without_listing_them():
    sweep, sizes = Sweep.parse("40..50+4|1..20*3|7"), [1, 3, 7, 9, 40, 44, 48]
    assert [size for size in range(60) if sweep.holds(size)] == sweep.sizes() == sizes
    assert [(sweep.at_most(size), sweep.at_least(size)) for size in (0, 9, 41, 99)] == [
        (1, 1),
        (9, 9),
        (40, 44),
        (48, 48),
    ]
    assert Sweep.parse(str(sweep)) == sweep
    assert matrices("1..1000000", "1..1000000").count == 10**12


def test_a_family_holds_its_own_shapes_only_and_has_one_key_for_any_names():
    assert SMALL.values_of(case("Transpose", [3, 5], attrs={"perm": [1, 0]}, dtype="bfloat16")) == {"m": 3, "n": 5}
    for sizes, changes in (
        ([3, 6], {}),
        ([10, 5], {}),
        ([3, 5], {"dtype": "float32"}),
        ([3, 5], {"attrs": {"perm": [0, 1]}}),
        ([3, 5], {"platform": "Ascend950PR_9579"}),
    ):
        assert SMALL.values_of(case("Transpose", sizes, **{"attrs": {"perm": [1, 0]}} | changes)) is None
    assert matrices("1..9", "width=2..21+3").key == SMALL.key != matrices("1..9", "2..20").key


@settings(max_examples=60)
@given(TREES)
def test_tidying_storing_and_printing_keep_every_decision(tree):
    stored = json.loads(json.dumps(Rule(SMALL, tree, (10001,)).to_json()))
    assert decisions(tidy(SMALL, tree)) == decisions(Rule.parse(stored).tree) == decisions(tree)

    program = (
        "\n".join(lines(tree)).replace("small: ", "").replace("keep the vendor's", "cores = None").replace("/", "//")
    )
    helpers = {"cdiv": lambda a, b: -(-a // b), "up": lambda a, b: -(-a // b) * b, "down": lambda a, b: a - a % b}
    printed, code = [], compile(program, "rule", "exec")
    for m, n in shapes.every(SMALL):
        exec(code, names := helpers | {"m": m, "n": n})
        printed.append(names["cores"])
    assert printed == decisions(tree)


def test_tidying_drops_what_cannot_act():
    recipe = Recipe("small", (("cores", ("min", "m", ("max", 1, ("cdiv", "n", 4)))),))
    tidied = tidy(SMALL, Branch(rules.Test("m", 4), None, recipe))
    assert text(tidied.no.formulas[0][1]) == "cdiv(n, 4)"


def test_tidying_joins_neighbouring_ranges_that_do_the_same():
    one, two = (Recipe("small", (("cores", cores),)) for cores in (1, 2))
    low, high = Branch(rules.Test("m", 2), one, None), Branch(rules.Test("m", 7), None, two)
    assert tidy(SMALL, Branch(rules.Test("m", 4), low, high)) == Branch(low.test, one, high)


@pytest.mark.parametrize("formula", [["**", 2, "n"], "q", -1, 1.5, ["+", 1], None])
def test_a_damaged_rule_is_refused(formula):
    body = Rule(SMALL, None, ()).to_json() | {"tree": {"template": "small", "knobs": {"cores": formula}}}
    with pytest.raises(ProblemError, match="no formula"):
        Rule.parse(body)


def test_the_vendors_tiling_stands_where_a_limit_fails_or_its_key_is_new():
    family = Family.parse({"op": "Pow", "shapes": [["n=1..100", 1000], []], **CHIP})
    recipe = Recipe("scalar", (("tile", ("*", 500, "n")), ("cores", 2)))
    fits, overruns = family.case_at({"n": 4}), family.case_at({"n": 100})
    rule = Rule(family, recipe, (fits.rule.key,))
    assert rule.tiling(fits).knobs == {"tile": 2000, "cores": 2}
    assert rule.tiling(overruns) == overruns.rule
    assert Rule(family, recipe, (7,)).tiling(fits) == fits.rule


def test_the_tree_loses_least_and_finds_a_range_that_no_threshold_shows():
    family = matrices("m=1..100", 8)
    points = shapes.every(family)
    sizes = np.array(points)[:, 0]
    # Column 1 wins nearly everywhere by a hair and loses badly once; column 2 wins in the middle only.
    losses = np.column_stack(
        [0 * sizes, np.where(sizes == 90, 5, -0.001), np.where((sizes > 40) & (sizes <= 48), -1, 2)]
    )
    node = fit(losses, features(family, points), price=0.5)
    assert node.columns(np.arange(100), 100).tolist() == [1] * 40 + [2] * 8 + [0] * 52


def test_the_edges_of_every_branch_are_found_in_a_large_family():
    family, recipe = matrices("m=2..100000", "n=2..100000"), Recipe("small", ())
    tree = Branch(rules.Test("m", 777), recipe, Branch(rules.Test(("*", "m", "n"), 10**6), None, recipe))
    found = shapes.edges(family, tree, rng := random.Random(0), shapes.varied(family, rng, 100), 2)
    assert {777, 778} <= {m for m, _ in found} and set(itertools.product((2, 100000), repeat=2)) <= set(found)
    assert any(m > 777 and m * n <= 10**6 < m * (n + 1) and (m, n + 1) in found for m, n in found)


def test_families_are_found_among_plain_problems():
    def rope(batch, length):
        table = [batch, 1, length, 64]
        return case("InterleaveRope", [batch, 16, length, 64], table, table, platform="Ascend910B2")

    cases = [
        *(case("Pow", [tokens, width], []) for tokens in (3, 50, 700) for width in (1536, 4096)),
        *(rope(batch, length) for batch, length in ((1, 9), (2, 100), (5, 31), (3, 77))),
        case("Pow", [3, 1536], [], dtype="float32"),
        *(case("MatMulV3", [tokens, 256], [256, 512], platform="Ascend910B3") for tokens in (3, 50)),
    ]
    *homes, lone, product, other_product = find_families(cases)
    assert list(dict.fromkeys(home.describe() for home in homes)) == [
        "[n=1..1024,1536] [] float16",
        "[n=1..1024,4096] [] float16",
        "[n=1..8,16,m=1..128,64] [n,1,m,64] [n,1,m,64] float16",
    ]
    assert [lone, product, other_product] == cases[-3:]
