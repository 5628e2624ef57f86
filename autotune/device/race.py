"""Decide from noisy runs whether any candidate beats the baseline.

Heats time every tiling in shuffled rounds, and only nominate a leader: the lowest of several noisy medians is
partly luck. A final then times the leader against the baseline afresh, and only its runs are judged and reported.
"""

import random
from collections.abc import Callable, Sequence
from statistics import median
from typing import Generic, NamedTuple, TypeVar

from .process import RunFailed

T = TypeVar("T")

LEAST_PAIRS = 8  # the fewest with which one stray run does not cost a real gain. A kit's run.sh has the same number
_CHANCE = 0.01  # that a tiling which is no faster wins
_EXACT_PAIRS = 20


class RaceResult(NamedTuple, Generic[T]):
    winner: T
    times_us: dict[T, float]  # medians of all that never failed, the baseline first
    speedup_range: tuple[float, float]  # over the pairs of the final
    passed_over: str | None  # why the baseline stays


class Race(Generic[T]):
    """`run` times an entrant once. `drop` hears of each candidate that fails; the baseline's failure is raised."""

    def __init__(self, baseline: T, run: Callable[[T], float], drop: Callable[[T, RunFailed], None]) -> None:
        self.baseline, self._run, self._drop = baseline, run, drop
        self.runs_us: dict[T, list[float]] = {}
        self.failures: dict[T, RunFailed] = {}
        self._has_run = False

    def decide(self, candidates: Sequence[T], repeats: int, min_gain: float | None, seed: int) -> RaceResult[T]:
        """`min_gain` is a percentage, or None if the baseline must not win."""
        self._heats(candidates, repeats, random.Random(seed))
        leaders = sorted((entrant for entrant in self.runs_us if entrant != self.baseline), key=self._median_us)
        for leader in leaders:
            if min_gain is not None and self._gain(leader) <= 0:
                return self._kept("nothing was faster on the device")
            if outcome := self._final(leader, max(repeats, LEAST_PAIRS), min_gain):
                return outcome
        return self._kept("no other tiling could be measured" if candidates else "no other safe tiling was found")

    def _heats(self, candidates: Sequence[T], repeats: int, rng: random.Random) -> None:
        order = [self.baseline, *candidates]  # the baseline opens, so that a broken command costs one run
        self.runs_us = {entrant: [] for entrant in order}
        for _ in range(repeats):
            order = [entrant for entrant in order if self._time(entrant)]
            rng.shuffle(order)

    def _final(self, leader: T, pairs: int, min_gain: float | None) -> RaceResult[T] | None:
        """None if the leader fails."""
        heats_us = self.runs_us[self.baseline]
        old, new = self.runs_us[self.baseline], self.runs_us[leader] = list[float](), list[float]()
        for pair in range(pairs):
            order = (leader, self.baseline) if pair % 2 else (self.baseline, leader)
            if not all(self._time(entrant) for entrant in order):
                self.runs_us[self.baseline] = heats_us
                return None
        if min_gain is not None:
            gain = self._gain(leader)
            if gain <= 0:
                return self._kept("the best tiling's lead vanished when it was measured again")
            if gain * 100 < min_gain:
                return self._kept(f"the best gain measured, {gain:.1%}, is under the {min_gain:g}% margin")
            if not _surely_slower(old, new):
                return self._kept(f"a gain of {gain:.1%} is within the noise of the measurements")
        speedups = [before / after for before, after in zip(old, new)]
        return RaceResult(leader, self._medians_us(), (min(speedups), max(speedups)), None)

    def _time(self, entrant: T) -> bool:
        runs_us = self.runs_us[entrant]
        try:
            runs_us.append(self._run(entrant))
        except RunFailed as failure:
            if entrant != self.baseline:
                del self.runs_us[entrant]
                self.failures[entrant] = failure
                self._drop(entrant, failure)
                return False
            if not self._has_run:
                raise
            runs_us.append(self._run(entrant))  # it has run before; another's crash may have upset the device
        self._has_run = True
        return True

    def _median_us(self, entrant: T) -> float:
        return median(self.runs_us[entrant])

    def _medians_us(self) -> dict[T, float]:
        return {entrant: self._median_us(entrant) for entrant in self.runs_us}

    def _gain(self, entrant: T) -> float:
        return self._median_us(self.baseline) / self._median_us(entrant) - 1

    def _kept(self, why: str) -> RaceResult[T]:
        return RaceResult(self.baseline, self._medians_us(), (1.0, 1.0), why)


def _surely_slower(old_us: Sequence[float], new_us: Sequence[float]) -> bool:
    """A rank test, since a device's times have a long tail."""
    from scipy.stats import mannwhitneyu

    method = "exact" if len(old_us) <= _EXACT_PAIRS else "asymptotic"
    return bool(mannwhitneyu(old_us, new_us, alternative="greater", method=method).pvalue <= _CHANCE)
