"""The tilings of one problem that have been timed on the machine, and the budget for timing more."""

import math
import time

from ...kernels.check import harm
from ...kernels.isa import Fault
from ...kernels.program import unroll
from ...kernels.timing import Schedule
from ...tiling.case import Case
from ...tiling.errors import ProblemError
from ...tiling.operator import Tiling

# A large problem gets fewer simulations, each being slow. Counting instructions, not seconds, keeps runs repeatable.
_INSTRUCTION_BUDGET = 800_000
_LEAST_SIMULATIONS = 3
_KEPT_INSTRUCTIONS = 500_000  # past this, only the rule's, the best and the latest schedule are kept for retiming
_GRACE_SECONDS = 0.05  # finishing a small problem is too quick to be worth cutting short
_FINISHING_RUNS = 20  # the time to set aside for retiming and checking a winner, in simulations of the rule


class Finalists:
    """The vendor's tiling is always the first."""

    def __init__(self, case: Case, timeout: float | None = None) -> None:
        self.case, self.times_us = case, dict[Tiling, float]()
        self.instructions, self._schedules = 0, dict[Tiling, Schedule]()
        self._harms: dict[Tiling, str | None] = {}
        self._best = case.rule
        self.timed_out, started = False, time.monotonic()
        self.deadline = started + (timeout or math.inf)
        try:
            self.rule_time_us = self.times_us[case.rule] = self.schedule(case.rule).run(case.platform).time_us
        except Fault as fault:
            raise ProblemError(f"the vendor's tiling cannot be simulated: {fault}") from None
        self.run_seconds = time.monotonic() - started
        self._search_deadline = max(self.deadline - _FINISHING_RUNS * self.run_seconds, started + (timeout or 0) / 4)
        self.best_time_us = math.inf if self.address_harm(case.rule) else self.rule_time_us

    def schedule(self, tiling: Tiling) -> Schedule:
        if tiling in self._schedules:
            return self._schedules[tiling]
        schedule = Schedule(unroll(self.case, tiling))
        self.instructions += schedule.size
        if self.instructions > _KEPT_INSTRUCTIONS:
            self._schedules = {
                kept: self._schedules[kept] for kept in (self.case.rule, self._best) if kept in self._schedules
            }
        self._schedules[tiling] = schedule
        return schedule

    def time(self, tiling: Tiling) -> float:
        """Simulated microseconds; infinite for a tiling that cannot run."""
        if tiling not in self.times_us:
            try:
                schedule = self.schedule(tiling)
                # The cost model has screened every limit but how far a kernel runs past a tensor's end.
                unsafe = schedule.overruns and self.address_harm(tiling)
                self.times_us[tiling] = math.inf if unsafe else schedule.run(self.case.platform).time_us
            except Fault:
                self.times_us[tiling] = math.inf
            if self.times_us[tiling] < self.best_time_us:
                self._best, self.best_time_us = tiling, self.times_us[tiling]
        return self.times_us[tiling]

    def address_harm(self, tiling: Tiling) -> str | None:
        if tiling not in self._harms:
            self._harms[tiling] = harm(self.case, tiling, "addresses")
        return self._harms[tiling]

    def ranked(self) -> list[Tiling]:
        """Fastest first; of equals, the earlier."""
        return sorted((tiling for tiling, us in self.times_us.items() if us < math.inf), key=self.times_us.__getitem__)

    def out_of_time(self) -> bool:
        """Whether searching must stop, to leave time for checking the winner."""
        self.timed_out = self.timed_out or time.monotonic() > self._search_deadline
        return self.timed_out

    def has_time_for(self, seconds: float) -> bool:
        enough = time.monotonic() + seconds < self.deadline + _GRACE_SECONDS
        self.timed_out = self.timed_out or not enough
        return enough

    def spent(self) -> bool:
        return self.instructions > _INSTRUCTION_BUDGET and len(self.times_us) >= _LEAST_SIMULATIONS
