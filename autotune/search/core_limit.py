"""How much of a winner's gain a limit on the vector cores gives, which needs no patch and no rebuild."""

import math
from dataclasses import replace

from ...db.record import Details
from ...tiling.errors import ProblemError
from ..options import Options
from .choose import Choice, choose
from .finalists import Finalists

_HOPELESS = 1.5  # times the baseline's time; with still fewer cores, a tiling only gets slower


def best_core_limit(finalists: Finalists, options: Options, winner: Choice) -> Choice | None:
    """What `--cores-only` would choose. None if there is no gain to keep, or no host that a limit could steer."""
    case, options = finalists.case, replace(options, cores_only=True)
    is_real_gain = case.operator.author in ("vendor", "source") and finalists.speedup(winner.tiling) > 1
    if (
        not is_real_gain
        or winner.rule_violation
        or case.operator.deployment.bank
        or not options.admits(case, case.rule)
    ):
        return None
    for tiling in case.core_limits:
        if finalists.budget.out_of_time():
            return None
        if _HOPELESS * finalists.rule_time_us < finalists.time(tiling) < math.inf:
            break
    try:
        return choose(finalists, options)
    except ProblemError:  # a replay has shown that the baseline is wrong, and every limit too
        return None


def note_core_limit(details: Details, finalists: Finalists, choice: Choice) -> None:
    details["core_limit"] = finalists.case.core_limits[choice.tiling]
    details["core_limit_speedups"] = [finalists.speedup(choice.tiling), *choice.speedup_range]
