"""Race a lineup on a device's times, live or from a kit, and write the result up as a record. Touches no store."""

from collections.abc import Collection

from ...tiling.case import Case
from ...tiling.operator import Tiling
from ...tiling.problem import CONTEXTS
from ..evaluate import evaluator
from ..records import make_record, policy_of
from ..records.measured import Measurement
from ..search.choose import Choice
from ..search.tune import describe
from .lineup import Lineup
from .process import RunFailed
from .race import Race

_LEAST_SHARE_OF_FLOOR = 0.5  # leaves room for a chip that is faster than our constants allow


def floor_us(case: Case) -> float:
    """The least that any tiling takes in any context. A command may time another context than the problem's."""
    return min(evaluator(case.in_context(context)).bound_us() for context in CONTEXTS)


def believed(time_us: float, floor_us: float) -> float:
    """Raises `RunFailed` for a time that only a kernel which skipped its work can reach."""
    if time_us < _LEAST_SHARE_OF_FLOOR * floor_us:
        raise RunFailed(
            f"gave {time_us:g} µs, but no tiling can take less than {floor_us:.3g}: "
            "the kernel may lack this tiling key, or the time may not be in microseconds"
        )
    return time_us


def judge(
    lineup: Lineup, race: Race[Tiling], repeats: int, compared: Collection[Tiling], cann: str | None
) -> Measurement:
    """`compared` holds, once the race is over, the tilings whose output the command compared with a reference."""
    finalists, options, case = lineup.finalists, lineup.options, lineup.case
    try:
        outcome = race.decide(lineup.candidates, repeats, lineup.margin, options.seed)
    except RunFailed as failure:
        return without_baseline(lineup, race, failure)
    winner, ran = outcome.winner, [tiling for tiling in outcome.times_us if tiling != case.rule]
    if lineup.candidates and not ran:
        cause = f"the command {next(iter(race.failures.values()))}"
        return no_verdict(lineup, race, f"all {len(lineup.candidates)} candidates failed on the device: {cause}")

    verified = options.verification(case.form)
    finalists.time(winner)  # an incumbent may be new to this search
    times_us = outcome.times_us[winner], outcome.times_us[case.rule]
    objection = options.objection(case, case.rule)
    objections = {case.rule: f"it {objection}"} if objection and times_us[0] > times_us[1] else {}
    choice = Choice(winner, outcome.speedup_range, verified, lineup.rule_violation, outcome.passed_over, objections)
    details = describe(finalists, options, choice)
    details["output_compared"] = winner in compared
    details["measurements"] = [
        {"tiling_key": tiling.key, "block_dim": tiling.block_dim, "bytes": tiling.data.hex(), "time_us": time_us}
        for tiling, time_us in outcome.times_us.items()
    ]
    if cann:
        details["cann"] = cann
    record = make_record(case, policy_of(options, verified), "measured", winner, times_us, details)
    return Measurement(record, ran, _failures(race))


def without_baseline(lineup: Lineup, race: Race[Tiling], failure: RunFailed) -> Measurement:
    error = f"{lineup.case.baseline_name} could not be measured: the command {failure}"
    if lineup.rule_violation:
        error += f". It is unsafe ({lineup.rule_violation}); tune without --measure to replace it"
    return no_verdict(lineup, race, error)


def no_verdict(lineup: Lineup, race: Race[Tiling], error: str) -> Measurement:
    """The tilings that failed are withdrawn all the same: the command had worked for the vendor's."""
    if any(tiling in race.failures for tiling in lineup.incumbents):
        error += "; the stored winner is withdrawn"
    return Measurement(error, (), _failures(race))


def _failures(race: Race[Tiling]) -> dict[Tiling, str]:
    return {tiling: f"the command {failure}" for tiling, failure in race.failures.items()}
