"""The tilings of one problem that have been simulated."""

import math
from functools import cached_property

from ...kernels.lang.isa import Fault
from ...kernels.sim.timing import Schedule
from ...tiling.case import Case
from ...tiling.errors import ProblemError
from ...tiling.operator import Tiling
from ...tiling.problem import Context
from ..evaluate import evaluator
from .budget import Budget
from .gain import Condition, other_contexts

_KEPT_INSTRUCTIONS = 500_000  # past this, only the rule's, the fastest and the latest schedule are kept for retiming


class Finalists:
    """The rule's tiling is always the first. Nothing is simulated or checked twice."""

    def __init__(self, case: Case, timeout: float | None = None, only_rivals: bool = True) -> None:
        """`only_rivals` gives up a tiling that is plainly far slower than the baseline."""
        self.case, self.evaluator = case, evaluator(case)
        self._schedule_of = self.evaluator.rival_schedule if only_rivals else self.evaluator.schedule
        self.budget = Budget(timeout, self.evaluator.model is not None)
        self.times_us: dict[Tiling, float] = {}
        self._schedules: dict[Tiling, Schedule] = {}
        self._violations: dict[Tiling, str | None] = {}
        self._retimed_us: dict[tuple[Tiling, str], float] = {}
        try:
            self.rule_time_us = self.times_us[case.rule] = self._simulate(case.rule)
        except Fault as fault:
            raise ProblemError(f"{case.baseline_name} cannot be simulated: {fault}") from None

    def time(self, tiling: Tiling) -> float:
        """Simulated microseconds; infinite for a tiling that cannot run."""
        if tiling not in self.times_us:
            try:
                # The cost model has screened every limit but how far a kernel runs past a tensor's end.
                unsafe = self.schedule(tiling).overruns and self.violation(tiling)
                self.times_us[tiling] = math.inf if unsafe else self._simulate(tiling)
            except Fault as fault:
                self.times_us[tiling], self._violations[tiling] = math.inf, str(fault)
        return self.times_us[tiling]

    def time_under(self, tiling: Tiling, condition: Condition) -> float:
        """A finalist's time on a perturbed chip, or in another context."""
        if condition.chip.shift_us is not None:
            return self.times_us[tiling] + condition.chip.shift_us
        if (tiling, condition.name) not in self._retimed_us:
            self._retimed_us[tiling, condition.name] = condition.time_us(self.schedule(tiling))
        return self._retimed_us[tiling, condition.name]

    def is_timed_under(self, tiling: Tiling, condition: Condition) -> bool:
        return condition.chip.shift_us is not None or (tiling, condition.name) in self._retimed_us

    def speedup(self, tiling: Tiling, condition: Condition | None = None) -> float:
        if condition is None:
            return self.rule_time_us / self.times_us[tiling]
        if tiling == self.case.rule:
            return 1.0
        return self.time_under(self.case.rule, condition) / self.time_under(tiling, condition)

    def context_speedups(self, tiling: Tiling) -> dict[Context, float]:
        others = {each.context: self.speedup(tiling, each) for each in other_contexts(self.case)}
        return {self.case.problem.context: self.speedup(tiling), **others}

    def respell(self, tiling: Tiling) -> None:
        """List a finalist under these knobs, where other knobs gave the same bytes before."""
        self.times_us = {tiling if known == tiling else known: us for known, us in self.times_us.items()}

    def schedule(self, tiling: Tiling) -> Schedule:
        if tiling not in self._schedules:
            if self.budget.instructions > _KEPT_INSTRUCTIONS:
                kept = self.case.rule, self.ranked()[0]
                self._schedules = {known: each for known, each in self._schedules.items() if known in kept}
            self._schedules[tiling] = self._schedule_of(tiling)
        return self._schedules[tiling]

    def violation(self, tiling: Tiling) -> str | None:
        if tiling not in self._violations:
            self._violations[tiling] = self.evaluator.violation(tiling)
        return self._violations[tiling]

    @cached_property
    def rule_violation(self) -> str | None:
        if self.case.form.always_replayed:
            return self.evaluator.violation(self.case.rule, "data")
        return self.violation(self.case.rule)

    def ranked(self) -> list[Tiling]:
        """Fastest first; of equals, the earlier."""
        return sorted((tiling for tiling, us in self.times_us.items() if us < math.inf), key=self.times_us.__getitem__)

    def _simulate(self, tiling: Tiling) -> float:
        schedule = self.schedule(tiling)
        simulated_us = schedule.run(self.case.platform).time_us
        self.budget.charge(schedule.size)
        return simulated_us
