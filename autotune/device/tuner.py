"""Tune one problem with a device as the judge, and write the result up as a measured record. Touches no store."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...costmodel.library import model_for
from ...costmodel.model import CostModel
from ...tiling.case import Case
from ...tiling.errors import ProblemError
from ...tiling.operator import Tiling
from ..evaluate import evaluator
from ..options import Options
from ..records import Hint, make_record, policy_of
from ..records.measured import Measurement
from ..search.choose import Choice
from ..search.finalists import Finalists
from ..search.tune import describe, find_finalists
from .cann import installed_release
from .command import Command
from .folder import case_folder
from .process import RunFailed
from .race import Outcome, Race
from .shortlist import shortlist


class Lineup(NamedTuple):
    """The tilings that go to a device beside the vendor's."""

    finalists: Finalists
    candidates: Sequence[Tiling]
    incumbents: Sequence[Tiling]  # the candidates that are stored winners
    rule_harm: str | None

    def margin(self, options: Options) -> float | None:
        """The percent by which a winner must beat the vendor's tiling, or None if that may not win."""
        case = self.finalists.case
        return None if self.rule_harm or not options.admits(case, case.rule) else options.min_gain


def line_up(
    case: Case, options: Options, hints: Sequence[Hint], model: CostModel | None, incumbents: Sequence[Tiling]
) -> Lineup:
    finalists = find_finalists(case, options, hints, model)
    candidates = shortlist(finalists, options, model or model_for(case.platform), incumbents)
    lineup = Lineup(
        finalists, candidates, incumbents, evaluator(case).violation(case.rule, options.verification(case.form))
    )
    if not candidates and lineup.margin(options) is None:
        raise ProblemError(f"no safe tiling was found, and {_why_not_the_vendors(lineup, options)}")
    return lineup


def measure_case(
    lineup: Lineup, options: Options, command: Command, repeats: int, warn: Callable[[str], None]
) -> Measurement:
    case, rule_harm = lineup.finalists.case, lineup.rule_harm
    title = f"{case.operator.name} {case.problem.describe()}"
    if rule_harm:
        # It is the very launch that the installed operator makes, and no other baseline would be honest.
        warn(f"{title}: the vendor's tiling is unsafe ({rule_harm}); it is run as the baseline, and cannot win")

    def run(tiling: Tiling) -> float:
        with case_folder(case, tiling, rule_harm if tiling == case.rule else None) as folder:
            return command.time_us(folder)

    def drop(tiling: Tiling, failure: RunFailed) -> None:
        knobs = "".join(f", {name} {value}" for name, value in tiling.knobs.items())
        fate = "withdrew the stored winner," if tiling in lineup.incumbents else "dropped"
        warn(f"{title}: {fate} key {tiling.key}, block dim {tiling.block_dim}{knobs}: the command {failure}")

    race = Race(case.rule, run, drop)
    try:
        outcome = race.decide(lineup.candidates, repeats, lineup.margin(options), options.seed)
    except RunFailed as failure:
        return without_baseline(lineup, race, failure)
    return conclude(lineup, options, race, outcome, installed_release())


def without_baseline(lineup: Lineup, race: Race[Tiling], failure: RunFailed) -> Measurement:
    advice = f". It is unsafe ({lineup.rule_harm}); tune without --measure to replace it" if lineup.rule_harm else ""
    return no_verdict(lineup, race, f"the vendor's tiling could not be measured: the command {failure}{advice}")


def no_verdict(lineup: Lineup, race: Race[Tiling], error: str) -> Measurement:
    """A stored winner that failed is withdrawn all the same.

    So is any other failure, unless no candidate ever gave a time: then the command is the likelier culprit.
    """
    blamed = (tiling for tiling in race.failures if race.timed_a_candidate or tiling in lineup.incumbents)
    failed = {tiling: f"the command {race.failures[tiling]}" for tiling in blamed}
    withdrawn = "; the stored winner is withdrawn" if any(tiling in failed for tiling in lineup.incumbents) else ""
    return Measurement(error + withdrawn, (), failed)


def conclude(
    lineup: Lineup, options: Options, race: Race[Tiling], outcome: Outcome[Tiling], cann: str | None
) -> Measurement:
    finalists, winner = lineup.finalists, outcome.winner
    case = finalists.case
    ran = [tiling for tiling in outcome.times_us if tiling != case.rule]
    if lineup.candidates and not ran:
        cause = f"the command {next(iter(race.failures.values()))}"
        return no_verdict(lineup, race, f"all {len(lineup.candidates)} candidates failed on the device: {cause}")

    verified = options.verification(case.form)
    finalists.time(winner)  # a stored winner may be new to this search
    objection = outcome.times_us[case.rule] < outcome.times_us[winner] and options.objection(case, case.rule)
    objections = {case.rule: f"it {objection}"} if objection else {}
    choice = Choice(winner, outcome.speedup_range, verified, lineup.rule_harm, outcome.passed_over, objections)
    details = describe(finalists, options, choice)
    details["measurements"] = [
        {"tiling_key": tiling.key, "block_dim": tiling.block_dim, "bytes": tiling.data.hex(), "time_us": time_us}
        for tiling, time_us in outcome.times_us.items()
    ]
    if cann:
        details["cann"] = cann
    times_us = outcome.times_us[winner], outcome.times_us[case.rule]
    record = make_record(case, policy_of(options, verified), "measured", winner, times_us, details)
    return Measurement(record, ran, {tiling: f"the command {why}" for tiling, why in race.failures.items()})


def _why_not_the_vendors(lineup: Lineup, options: Options) -> str:
    case = lineup.finalists.case
    fault = f"is unsafe: {lineup.rule_harm}" if lineup.rule_harm else options.objection(case, case.rule)
    return f"the vendor's {fault}"
