"""The guard of distilled rules against the full check, on knobs in and around every template's layouts."""

import random
from collections import Counter

import pytest

from tiletune.autotune.evaluate import evaluator
from tiletune.autotune.families.rule import Recipe, guarded_tiling
from tiletune.tiling.case import resolve_on
from tiletune.tiling.chips import find_platform
from tiletune.tiling.errors import ProblemError
from tiletune.tiling.ops import built_in

CHIPS = {"c220": "Ascend910B2", "c310": "Ascend950PR_9599"}
OPERATORS = [
    operator for operator in built_in() if operator.author == "vendor" and operator.deployment.route == "header"
]


def drawn(operator, rng):
    row = operator.example(rng, round(10 ** rng.uniform(1.5, 5.3)))
    return resolve_on(operator, find_platform(CHIPS[operator.archs[0]]), row)


def is_safe(case, template, knobs):
    try:
        return not evaluator(case).violation(
            case.tiling(template, knobs), "data" if case.form.output_elements < 5000 else "addresses"
        )
    except ProblemError:
        return False


@pytest.mark.parametrize("operator", OPERATORS, ids=lambda operator: operator.name)
def test_the_guard_passes_nothing_unsafe_and_refuses_nothing_safe_that_a_search_could_find(operator, problems=16):
    rng, passed = random.Random(0), Counter()
    for _ in range(problems):
        case, other = drawn(operator, rng), drawn(operator, rng)
        for layout in (rng.choice(each.layouts) for each in (case, case, case, other, other) if each.layouts):
            knobs = {knob.name: int(rng.choice([knob.values[-1], rng.choice(knob.values)])) for knob in layout.knobs}
            if rng.random() < 0.5:
                name = rng.choice(list(knobs))
                knobs[name] = rng.choice(
                    [knobs[name] + 1, max(0, knobs[name] - 1), 2 * knobs[name], rng.randint(1, 40)]
                )
            offered = layout in case.layouts and all(knobs[knob.name] in knob.values for knob in layout.knobs)
            knobs |= layout.fixed
            passes = guarded_tiling(case, Recipe(layout.template, tuple(knobs.items())), {}) is not None
            if passes or offered:
                assert passes == is_safe(case, layout.template, knobs), (case.problem, layout.template, knobs)
            passed[passes] += 1
    assert passed[True] and passed[False]
