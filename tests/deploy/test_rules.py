"""Random rules for every template of every vector operator: the compiled header must launch what Python does."""

import random
import runpy
from collections import Counter
from dataclasses import replace

import pytest

from tiletune.autotune.families.family import Family, Sweep
from tiletune.autotune.families.rule import Branch, Recipe, Rule
from tiletune.autotune.families.rule import Test as AtMost
from tiletune.tiling.case import resolve_on
from tiletune.tiling.chips import find_platform
from tiletune.tiling.errors import ProblemError
from tiletune.tiling.ops import built_in, load_built_in, load_declaration

CHIPS = {"c220": "Ascend910B2", "c310": "Ascend950PR_9599"}
EVIDENCE = {"speedup": 1.5, "checked": "made up"}


def vector_operators(root):
    vendors = [
        operator for operator in built_in() if operator.author == "vendor" and operator.deployment.route == "header"
    ]
    plug_in = runpy.run_path(root / "examples/plugin/flip_rows.py")["OPERATOR"]
    return [*vendors, load_built_in("add"), load_declaration(str(root / "examples/softmax.toml")), plug_in]


def family_around(case, rng):
    """Up to two of the case's sizes become variables, wherever they stand."""
    sizes = sorted({size for shape in case.problem.shapes for size in shape})
    family = Family(case, case.problem.shapes, {})
    for size in rng.sample(sizes, len(sizes)):
        name = f"size{len(family.sweeps)}"
        shapes = tuple(tuple(name if axis == size else axis for axis in shape) for shape in family.shapes)
        sweep = Sweep.parse(rng.choice([f"1..{2 * size + 8}", f"{size}..{3 * size + 8}", f"{size}..{size + 40}+2|1"]))
        wider = replace(family, shapes=shapes, sweeps={**family.sweeps, name: sweep})
        try:
            wider = replace(wider, case=wider.case_at({name: each.high for name, each in wider.sweeps.items()}))
        except ProblemError:
            continue
        family = wider if len(wider.sweeps) <= 2 else family
    return family


def random_tree(family, layout, rng):
    """Leaves with knobs of the layout, some of them scaled by a variable, one that can be 0, and one left empty."""
    names = list(family.sweeps)

    def leaf(wild):
        knobs = {knob.name: int(rng.choice([knob.values[-1], rng.choice(knob.values)])) for knob in layout.knobs}
        if wild:
            knob, name = rng.choice(list(knobs)), rng.choice(names)
            knobs[knob] = rng.choice(
                [("%", name, 7), ("cdiv", name, 3), ("min", name, knobs[knob]), ("*", name, 2**40)]
            )
        return Recipe(layout.template, tuple((layout.fixed | knobs).items()))

    tree, mixed = None, ("%", ("+", names[0], names[-1]), 13)
    for most in range(11, 0, -2):
        tree = Branch(AtMost(mixed, most), leaf(wild=most > 7), tree)
    return tree


def members(family, rng, count):
    """Shapes of the family and a few just outside it."""
    for _ in range(count):
        ends = {name: (sweep.low, sweep.high) for name, sweep in family.sweeps.items()}
        values = {
            n: rng.choice([low, high, high + 1, *(rng.randint(low, high) for _ in range(9))])
            for n, (low, high) in ends.items()
        }
        try:
            yield family.case_at(values)
        except ProblemError:
            continue


def random_rule(operator, template, rng, taken):
    """With shapes to ask it for. Its family shares none of them with the rules `taken`."""
    for _ in range(2000):
        row = operator.example(rng, round(10 ** rng.uniform(2, 6.3)))
        row["attrs"] = {name: value for name, value in row.get("attrs", {}).items() if name != "exponent"}
        case = resolve_on(operator, find_platform(CHIPS[operator.archs[0]]), row)
        layouts = [layout for layout in case.layouts if layout.template == template.name]
        family = family_around(case, rng) if layouts else None
        if not (family and family.sweeps):
            continue
        cases = [case, *members(family, rng, 40)]
        keys = tuple({each.rule.key for each in cases[:10]})
        rule = Rule(family, random_tree(family, rng.choice(layouts), rng), keys, rng.random() < 0.1, EVIDENCE)
        apart = not any(other.family.match(each.problem.shapes)[0] for other in taken for each in cases)
        if apart and sum(rule.tiling(each) not in (None, each.rule) for each in cases) >= 3:
            return rule, cases
    raise AssertionError(f"no example of {operator.name} suits the template {template.name}")


@pytest.mark.parametrize("seed", [0])
def test_the_header_launches_what_python_does(root, host_type, tmp_path, monkeypatch, seed):
    monkeypatch.syspath_prepend(root / "examples/plugin")
    rng, rules, asked = random.Random(seed), [], []
    for operator in vector_operators(root):
        own = []
        for template in operator.templates:
            rule, cases = random_rule(operator, template, rng, own)
            own.append(rule)
            asked += [(case, rule.tiling(case)) for case in cases]
        rules += own

    host, seen = host_type(tmp_path, rules), Counter()
    for (case, tiling), launched in zip(asked, host.run([host.call(case) for case, _ in asked]), strict=True):
        vendors = host.launch(case, case.rule)
        wanted = host.launch(case, tiling) if tiling else vendors
        assert (vendors if launched == "vendor" else launched) == wanted, f"{case.problem.op} {case.problem.describe()}"
        seen["outside" if tiling is None else "kept" if tiling == case.rule else "tuned"] += 1
    assert min(seen[outcome] for outcome in ("outside", "kept", "tuned")) > len(asked) / 10
