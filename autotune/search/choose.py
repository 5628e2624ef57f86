"""Choose among timed finalists: the fastest that is safe, beats the margin, and wins even if our constants are off."""

from collections.abc import Iterator
from typing import NamedTuple

from ...costmodel.model import CostModel
from ...db.record import Verified
from ...kernels.check import harm
from ...kernels.perturb import Variant, variants
from ...kernels.timing import Schedule
from ...tiling.errors import ProblemError
from ...tiling.operator import Tiling
from ..options import Options
from .finalists import Finalists
from .hedge import hedge

_REPLAY_SECONDS_PER_ELEMENT = 4e-8  # generous; it only decides whether a replay fits a timeout
_WORTH_HEDGING = 0.08  # a fragile gain of this size is worth a second look for a sturdier one


class Choice(NamedTuple):
    tiling: Tiling
    speedup_range: tuple[float, float]
    verified: Verified
    rule_harm: str | None
    passed_over: str | None  # why a faster finalist was not chosen


class _Retimer:
    def __init__(self, finalists: Finalists) -> None:
        self.finalists, self.rule = finalists, finalists.case.rule
        self.rule_times_us: dict[str, float] = {}
        self.lost_on: Variant | None = None

    def speedups(self, tiling: Tiling, must_win: bool) -> list[float] | None:
        """On each perturbed chip. With `must_win`, None as soon as it loses on one or time runs out."""
        finalists, found = self.finalists, [self.finalists.rule_time_us / self.finalists.times_us[tiling]]
        if not self._has_time():
            return None if must_win else found
        rule, schedule = finalists.schedule(self.rule), finalists.schedule(tiling)
        chips = variants(finalists.case.platform, schedule.work_done() | rule.work_done())
        for chip in sorted(chips, key=lambda chip: chip is not self.lost_on):  # the likeliest loss first
            if not self._has_time():
                return None if must_win else found
            if chip.name not in self.rule_times_us:
                self.rule_times_us[chip.name] = self._time_us(self.rule, rule, chip)
            found.append(self.rule_times_us[chip.name] / self._time_us(tiling, schedule, chip))
            if must_win and found[-1] < 1:
                self.lost_on = chip
                return None
        return found

    def _has_time(self) -> bool:
        enough = self.finalists.has_time_for(3 * self.finalists.run_seconds)
        self.lost_on = self.lost_on if enough else None
        return enough

    def _time_us(self, tiling: Tiling, schedule: Schedule, chip: Variant) -> float:
        if chip.shift_us is not None:
            return self.finalists.times_us[tiling] + chip.shift_us
        return schedule.run(chip.platform, chip.dirty_l2).time_us


def _fastest_first(finalists: Finalists) -> Iterator[Tiling]:
    """Takes in finalists that are added on the way."""
    seen: set[Tiling] = set()
    known = 0
    while known < len(finalists.times_us):
        known = len(finalists.times_us)
        for tiling in (tiling for tiling in finalists.ranked() if tiling not in seen):
            seen.add(tiling)
            yield tiling
            if known < len(finalists.times_us):
                break


def _verification(finalists: Finalists, options: Options) -> Verified:
    """A replay that nobody asked for gives way to a timeout."""
    form = finalists.case.form
    if options.verify is None and options.verification(form) == "data":
        seconds = form.output_elements * _REPLAY_SECONDS_PER_ELEMENT
        return "data" if finalists.has_time_for(seconds) else "addresses"
    return options.verification(form)


def choose(finalists: Finalists, options: Options, model: CostModel) -> Choice:
    case, retimer, hedged = finalists.case, _Retimer(finalists), False
    rule_harm, passed_over = finalists.address_harm(case.rule), None
    for tiling in _fastest_first(finalists):
        cautious = options.min_gain > 0 and not rule_harm  # any safe tiling is better than an unsafe one
        gain = finalists.rule_time_us / finalists.times_us[tiling] - 1
        if tiling != case.rule and cautious and gain * 100 < options.min_gain:
            passed_over = passed_over or f"the best gain found, {gain:.1%}, is under the {options.min_gain:g}% margin"
            continue
        speedups = [1.0] if tiling == case.rule else retimer.speedups(tiling, must_win=cautious)
        if speedups is None:
            chip = retimer.lost_on
            fate = f"turns into a loss with {chip.name}" if chip else "could not be retimed in time"
            passed_over = passed_over or f"a gain of {gain:.0%} {fate}"
            if chip and chip.work and gain > _WORTH_HEDGING and not hedged:
                hedged = True
                hedge(finalists, chip, model, options.same_key)
            continue
        verified = _verification(finalists, options)
        fault = harm(case, tiling, "data") if verified == "data" else finalists.address_harm(tiling)
        if not fault:
            return Choice(tiling, (min(speedups), max(speedups)), verified, rule_harm, passed_over)
        if tiling == case.rule:
            rule_harm = fault
    raise ProblemError(f"no safe tiling was found, and the vendor's is unsafe: {rule_harm}")
