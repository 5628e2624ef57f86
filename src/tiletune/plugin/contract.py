"""The tests that every operator must pass. Subclass `OperatorContract` in a pytest module:

class TestMine(OperatorContract):
    operator = MyOperator()
"""

import random
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import cycle
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..autotune.evaluate import evaluator
from ..costmodel.library import model_for
from ..kernels.check.addresses import LongerOverrun, check_addresses
from ..kernels.lang.isa import Fault
from ..kernels.lang.program import unroll
from ..tiling.case import Case, resolve_on
from ..tiling.chips import chip_names, find_platform
from ..tiling.errors import ProblemError
from ..tiling.operator import Operator, Tiling
from ..tiling.problem import CONTEXTS
from ..tiling.sampling import Lattice, Points
from ..tiling.space import Layout
from ..tiling.splits import is_column

_MOST_STEPS, _MOST_LAYOUTS, _MOST_FURTHER_PROBLEMS = 2000, 3, 1000


class _Draw(NamedTuple):
    """A few random legal candidates of one layout."""

    case: Case
    lattice: Lattice
    points: Points

    def tilings(self) -> list[Tiling]:
        return [self.case.tiling(self.lattice.layout.template, self.lattice.knobs(point)) for point in self.points.T]


def _some_of_each_template(layouts: list[Layout], rng: random.Random) -> list[Layout]:
    templates = dict.fromkeys(each.template for each in layouts)
    by_template = ([each for each in layouts if each.template == name] for name in templates)
    return [layout for some in by_template for layout in rng.sample(some, min(len(some), _MOST_LAYOUTS))]


def _cases(operator: Operator[Any], rng: random.Random) -> Iterator[Case]:
    chips = [name for arch in operator.archs for name in chip_names(arch)]
    for context in cycle(CONTEXTS):
        platform = find_platform(rng.choice(chips))
        problem = operator.example(rng, int(2 ** rng.uniform(3, 18)))
        yield resolve_on(operator, platform, problem | {"context": context})


@cache
def _draws(operator: Operator[Any], problems: int, keys: frozenset[int]) -> list[_Draw]:
    """All that the first problems give, and of further ones only what reaches one of `keys` for the first time."""
    rng, generator, draws, missing = random.Random(7), np.random.default_rng(7), [], set(keys)
    for number, case in zip(range(problems + _MOST_FURTHER_PROBLEMS), _cases(operator, rng)):
        if number >= problems and not missing:
            break
        for layout in _some_of_each_template(case.layouts, rng):
            lattice = Lattice(layout)
            points = generator.permutation(lattice.draw(generator, 24), axis=1)
            key = case.launch(layout.template, lattice.knobs(points))[0]
            if number >= problems and key not in missing:
                continue
            scores = model_for(case.platform).score(case, layout.template, lattice.knobs(points))
            legal = points[:, scores.legal & (scores.steps <= _MOST_STEPS)][:, :2]
            if legal.size:
                draws.append(_Draw(case, lattice, legal))
                missing.discard(key)
    return draws


@cache
def _times(operator: Operator[Any], problems: int, keys: frozenset[int]) -> list[tuple[Case, Tiling, float, float]]:
    """Each tiling with its predicted and its simulated time."""
    tilings = ((draw.case, tiling) for draw in _draws(operator, problems, keys) for tiling in draw.tilings())
    return [
        (case, each, sum(model_for(case.platform).explain(case, each).values()), evaluator(case).time_us(each))
        for case, each in tilings
    ]


class OperatorContract:
    operator: ClassVar[Operator[Any]]
    problems: ClassVar[int] = 40  # drawn from `operator.example`; more follow until every key is reached
    keys_not_searched: ClassVar[tuple[int, ...]] = ()  # that only the rule or a user can choose
    most_p90_error: ClassVar[float] = 0.15  # of the cost model against the simulator

    def _keys(self) -> frozenset[int]:
        keys = frozenset(key for template in self.operator.templates for key in template.keys)
        return keys.difference(self.keys_not_searched)

    def _tilings(self) -> Iterator[tuple[Case, Tiling]]:
        draws = _draws(self.operator, self.problems, self._keys())
        return ((draw.case, tiling) for draw in draws for tiling in draw.tilings())

    def test_random_legal_knobs_replay_equal_to_numpy_under_every_key(self) -> None:
        untested = set(self._keys())
        for case, tiling in self._tilings():
            fault = evaluator(case).violation(tiling, "data")
            if fault is None:
                untested.discard(tiling.key)
            else:  # only running a tiling shows how far it passes a tensor's end, so a space may hold such tilings
                assert _overruns_further(case, tiling), f"{case.problem} {tiling}: {fault}"
        assert not untested, f"no example reached the keys {sorted(untested)}"

    def test_batch_and_scalar_derivation_agree(self) -> None:
        for draw in _draws(self.operator, self.problems, self._keys()):
            key, block_dim, fields = draw.case.launch(draw.lattice.layout.template, draw.lattice.knobs(draw.points))
            for place, tiling in enumerate(draw.tilings()):
                data = tiling.struct.pack({name: _pick(value, place) for name, value in fields.items()})
                batched = key, _pick(block_dim, place), data
                assert batched == (tiling.key, tiling.block_dim, tiling.data), f"{draw.case.problem} {tiling}"

    def test_a_damaged_tiling_is_refused(self) -> None:
        """Too few blocks must be refused without data, unless the remaining cores do take over the work.

        Damage to a field must be refused or be harmless, and never crash.
        """
        rng, refused = random.Random(7), set()
        for case, tiling in self._tilings():
            fewer = replace(tiling, block_dim=tiling.block_dim // 2)
            violation = evaluator(case).violation
            assert violation(fewer) or not violation(fewer, "data"), f"{case.problem} {tiling}"
            for _ in range(3 if tiling.template in refused else 10):
                damaged = _damaged(tiling, rng)
                if damaged and violation(damaged, "data"):
                    refused.add(tiling.template)
        assert refused == {template.name for template in self.operator.templates}

    def test_the_cost_model_follows_the_simulator_and_nothing_beats_the_bound(self) -> None:
        errors = []
        for case, tiling, predicted, simulated in _times(self.operator, self.problems, self._keys()):
            assert simulated >= evaluator(case).bound_us(), f"{case.problem} {tiling}"
            errors.append(abs(predicted / simulated - 1))
        advice = "mark what makes steps differ with the masks of a step"
        assert np.median(errors) < 0.05, advice
        assert np.quantile(errors, 0.9) < self.most_p90_error, advice

    def test_the_cost_models_favourite_is_nearly_the_fastest(self) -> None:
        by_problem: dict[int, list[tuple[float, float]]] = {}
        for case, _, predicted, simulated in _times(self.operator, self.problems, self._keys()):
            by_problem.setdefault(id(case), []).append((predicted, simulated))
        regrets = [min(pairs)[1] / min(simulated for _, simulated in pairs) - 1 for pairs in by_problem.values()]
        assert np.quantile(regrets, 0.9) < self.most_p90_error / 3


def _overruns_further(case: Case, tiling: Tiling) -> bool:
    try:
        check_addresses(unroll(case, tiling))
    except Fault as fault:
        return isinstance(fault, LongerOverrun)
    return False


def _pick(value: Any, place: int) -> Any:
    if isinstance(value, list):
        return [_pick(entry, place) for entry in value]
    return value[place] if is_column(value) else value


def _damaged(tiling: Tiling, rng: random.Random) -> Tiling | None:
    """One field that is in use, changed a little or absurdly. None if the new value does not fit the field."""
    fields = tiling.struct.unpack(tiling.data)
    slots: list[tuple[Any, Any]] = [(fields, name) for name, value in fields.items() if not isinstance(value, list)]
    slots += [(value, place) for value in fields.values() if isinstance(value, list) for place in range(len(value))]
    holder, slot = rng.choice([(holder, slot) for holder, slot in slots if holder[slot]])
    old = holder[slot]
    holder[slot] = rng.choice([old + 1, old - 1, old * 2, 0, -old, 2**31 - 1, 2**62])
    try:
        return replace(tiling, data=tiling.struct.pack(fields))
    except ProblemError:
        return None
