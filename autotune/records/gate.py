"""Whether a tiling may go out. Lookups, headers, patches, banks and files all ask here.

A tiling goes out only if it keeps to the request's limits, has not failed on a device, and is slower than the request's
baseline in no context. Its time does not count where the baseline is unsafe, or breaks those limits itself.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ...db.record import Record
from ...tiling.case import Case
from ...tiling.operator import Tiling
from ...tiling.problem import CONTEXTS, Context
from ..evaluate import bit_change, evaluator
from ..options import OTHER_BITS, Options
from . import staleness

if TYPE_CHECKING:
    from ...kernels.sim.timing import Schedule

TIE = 0.9995  # a speed-up from here to 1 is no loss: the simulator's thinning of long loops errs by more
Speedups = Mapping[Context, float]


def objection(case: Case, tiling: Tiling, wanted: Options) -> str | None:
    """Why a tiling may not be launched for a problem that has no record of it, such as another size of a bank key.

    It is checked and simulated afresh. `wanted.withdrawn` must hold what a device has refuted for this problem.
    """
    if found := wanted.objection(case, tiling):
        return found
    if tiling == case.rule:
        return None
    if violation := evaluator(case).violation(tiling):
        return f"is unsafe: {violation}"
    slower = _slowdown(_simulated(case, tiling))
    return slower if slower and _baseline_may_stay(case, wanted) else None


def record_objection(
    case: Case, record: Record, tiling: Tiling, wanted: Options, stale: bool, deploying: bool
) -> str | None:
    """The same for a record that is known to be safe. The simulator loads only if its own evidence does not apply.

    `--min-gain 0` asks for the best tiling of one context. Such a record answers a lookup in any context where it is
    no slower, but is deployed only if it is slower in none.
    """
    details, measured = record.details, record.stamp.evidence == "measured"
    same_baseline = record.stamp.baseline == case.form.baseline
    if limit := wanted.broken_limit(case, tiling):
        return limit
    if wanted.same_bits and record_bit_change(case, record, tiling):
        return OTHER_BITS
    if same_baseline and details["rule_harm"]:
        return None
    known = details.get("context_speedups") if same_baseline and not stale and record.admission == "checked" else None
    speedups = known or _simulated(case, tiling)
    if measured and same_baseline:
        slower = _slowdown({record.stamp.context: record.speedup}) or loss_elsewhere(speedups, record.stamp.context)
    elif deploying or record.policy.min_gain:
        slower = _slowdown(speedups)
    else:
        slower = _slowdown({case.problem.context: speedups[case.problem.context]})
    if not slower and record.policy.is_limited and details["speedup_range"][0] < TIE:
        slower = "was tuned under --max-cores or --pin, and may be slower than the baseline"
    return slower if slower and _baseline_may_stay(case, wanted) else None


def record_bit_change(case: Case, record: Record, tiling: Tiling) -> str | None:
    """From the record where it can be, which spares an exact hit the baseline."""
    is_known = record.admission == "checked" and record.stamp.baseline == case.form.baseline
    if case.operator.author == "source":  # another model of the API, or vendor library, may add in another order
        is_known = is_known and not staleness(case, record)
    if is_known and "bit_change" in record.details:
        return record.details["bit_change"]
    return bit_change(case, tiling)


def context_speedups(case: Case, baseline: "Schedule", ours: "Schedule") -> dict[Context, float]:
    """Simulated."""

    def time_us(schedule: "Schedule", context: Context) -> float:
        return schedule.in_context(context).run(case.platform).time_us

    return {context: time_us(baseline, context) / time_us(ours, context) for context in CONTEXTS}


def loss_elsewhere(speedups: Speedups, own: Context) -> str | None:
    """For a tiling that a device judges in the context `own`. The simulator has only the others to speak for.

    Where it finds the tiling slower in `own` too, the device overrules it, unless another context is far worse still.
    """
    overruled = speedups[own] < TIE
    return _slowdown({at: each for at, each in speedups.items() if not overruled or each < 0.9 * speedups[own]})


def _slowdown(speedups: Speedups) -> str | None:
    context = min(speedups, key=speedups.__getitem__, default=None)
    if context is None or speedups[context] >= TIE:
        return None
    return f"takes {1 / speedups[context] - 1:.1%} longer than the baseline in the context '{context}'"


def _simulated(case: Case, tiling: Tiling) -> Speedups:
    if tiling == case.rule:
        return dict.fromkeys(CONTEXTS, 1.0)
    own = evaluator(case)
    return context_speedups(case, own.schedule(case.rule), own.schedule(tiling))


def _baseline_may_stay(case: Case, wanted: Options) -> bool:
    return wanted.admits(case, case.rule) and not evaluator(case).violation(case.rule)
