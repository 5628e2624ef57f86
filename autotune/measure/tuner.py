"""Tune one problem with a device as the judge, and write the result up as a measured record. Touches no store."""

from collections.abc import Callable, Sequence

from ...costmodel.library import model_for
from ...costmodel.model import CostModel
from ...db.record import Policy, Record
from ...kernels.check import harm
from ...tiling.case import Case
from ...tiling.errors import ProblemError
from ...tiling.operator import Tiling
from ..options import Options
from ..records import Hint, make_record
from ..search.choose import Choice
from ..search.tune import describe, find_finalists
from .command import Command
from .folder import case_folder
from .process import RunFailed
from .race import Race
from .shortlist import shortlist


def measure_case(
    case: Case,
    options: Options,
    hints: Sequence[Hint],
    model: CostModel | None,
    command: Command,
    repeats: int,
    warn: Callable[[str], None],
) -> Record:
    finalists = find_finalists(case, options, hints, model)
    verified = options.verification(case.form)
    rule_harm = harm(case, case.rule, verified)
    candidates = shortlist(finalists, options, model or model_for(case.platform))
    title = f"{case.operator.name} {case.problem.describe()}"
    if rule_harm and not candidates:
        raise ProblemError(f"no safe tiling was found, and the vendor's is unsafe: {rule_harm}")
    if rule_harm:
        # It is the very launch that the installed operator makes, and no other baseline would be honest.
        warn(f"{title}: the vendor's tiling is unsafe ({rule_harm}); it is run as the baseline, and cannot win")

    def run(tiling: Tiling) -> float:
        with case_folder(case, tiling, rule_harm if tiling == case.rule else None) as folder:
            return command.time_us(folder)

    def drop(tiling: Tiling, failure: RunFailed) -> None:
        knobs = "".join(f", {name} {value}" for name, value in tiling.knobs.items())
        warn(f"{title}: dropped key {tiling.key}, block dim {tiling.block_dim}{knobs}: the command {failure}")

    try:
        outcome = Race(case.rule, run, drop).decide(
            candidates, repeats, None if rule_harm else options.min_gain, options.seed
        )
    except RunFailed as failure:
        advice = f". It is unsafe ({rule_harm}); tune without --measure to replace it" if rule_harm else ""
        raise ProblemError(f"the vendor's tiling could not be measured: the command {failure}{advice}") from None
    if rule_harm and outcome.winner == case.rule:
        raise ProblemError(f"no safe tiling could be measured, and the vendor's is unsafe: {rule_harm}")

    details = describe(
        finalists, Choice(outcome.winner, outcome.speedup_range, verified, rule_harm, outcome.passed_over)
    )
    details["measurements"] = [
        {"tiling_key": tiling.key, "block_dim": tiling.block_dim, "bytes": tiling.data.hex(), "time_us": time_us}
        for tiling, time_us in outcome.times_us.items()
    ]
    policy = Policy(options.same_key, float(options.min_gain), verified)
    times_us = outcome.times_us[outcome.winner], outcome.times_us[case.rule]
    return make_record(case, policy, "measured", outcome.winner, times_us, details)
