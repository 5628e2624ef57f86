"""Choose among timed finalists: the fastest that is safe, beats the margin, and still wins if our constants are wrong."""

from typing import NamedTuple

from ..db.record import Verified
from ..kernels.check import harm
from ..kernels.perturb import Variant, variants
from ..tiling.errors import ProblemError
from ..tiling.operator import Tiling
from .options import Options
from .search.finalists import Finalists

_REPLAY_SECONDS_PER_ELEMENT = 4e-8  # generous; it only decides whether a replay fits a timeout
_GRACE_SECONDS = 0.05  # retiming a small problem is too quick to be worth cutting short


class Choice(NamedTuple):
    tiling: Tiling
    speedup_range: tuple[float, float]
    verified: Verified
    rule_harm: str | None
    passed_over: str | None  # why a faster finalist was not chosen


class _Retimer:
    def __init__(self, finalists: Finalists) -> None:
        self.finalists, self.rule = finalists, finalists.schedule(finalists.case.rule)
        self.rule_times_us: dict[str, float] = {}
        self.lost_on = ""

    def speedups(self, tiling: Tiling, must_win: bool) -> list[float] | None:
        """On each perturbed chip. With `must_win`, None as soon as it loses on one or time runs out."""
        finalists, schedule = self.finalists, self.finalists.schedule(tiling)
        chips = variants(finalists.case.platform, schedule.work_done() | self.rule.work_done())
        found = [finalists.rule_time_us / finalists.times_us[tiling]]
        for chip in sorted(chips, key=lambda chip: chip.name != self.lost_on):  # the likeliest loss first
            if not finalists.has_time_for(3 * finalists.run_seconds - _GRACE_SECONDS):
                self.lost_on = ""
                return None if must_win else found
            found.append(self._rule_time_us(chip) / schedule.run(chip.platform, chip.dirty_l2).time_us)
            if must_win and found[-1] < 1:
                self.lost_on = chip.name
                return None
        return found

    def _rule_time_us(self, chip: Variant) -> float:
        if chip.name not in self.rule_times_us:
            self.rule_times_us[chip.name] = self.rule.run(chip.platform, chip.dirty_l2).time_us
        return self.rule_times_us[chip.name]


def choose(finalists: Finalists, options: Options) -> Choice:
    case, retimer = finalists.case, _Retimer(finalists)
    rule_harm, passed_over = finalists.address_harm(case.rule), None
    cautious = options.min_gain > 0 and not rule_harm  # any safe tiling is better than an unsafe one
    for tiling in finalists.ranked():
        gain = finalists.rule_time_us / finalists.times_us[tiling] - 1
        speedups: list[float] | None = [1.0]
        if tiling != case.rule:
            if cautious and gain * 100 < options.min_gain:
                passed_over = (
                    passed_over or f"the best gain found, {gain:.1%}, is under the {options.min_gain:g}% margin"
                )
                continue
            if cautious and passed_over and not finalists.has_time_for(4 * finalists.run_seconds - _GRACE_SECONDS):
                continue
            speedups = retimer.speedups(tiling, must_win=cautious)
        if speedups is None:
            fate = f"turns into a loss with {retimer.lost_on}" if retimer.lost_on else "could not be retimed in time"
            passed_over = passed_over or f"a gain of {gain:.0%} {fate}"
            continue
        verified = options.verification(case.form)
        replay_seconds = case.form.output_elements * _REPLAY_SECONDS_PER_ELEMENT - _GRACE_SECONDS
        if options.verify is None and verified == "data" and not finalists.has_time_for(replay_seconds):
            verified = "addresses"
        fault = harm(case, tiling, "data") if verified == "data" else finalists.address_harm(tiling)
        if not fault:
            return Choice(tiling, (min(speedups), max(speedups)), verified, rule_harm, passed_over)
        if tiling == case.rule:
            rule_harm, cautious = fault, False
    raise ProblemError(f"no safe tiling was found, and the vendor's is unsafe: {rule_harm}")
