"""Check or simulate one tiling."""

import json
import math
from collections.abc import Mapping
from os import PathLike
from typing import Any

from ...db.record import Verified
from ...kernels.lang.isa import Fault
from ...kernels.sim.timeline import Timeline
from ...tiling.case import Case, UnknownKey
from ...tiling.errors import ProblemError
from ...tiling.operator import Tiling
from ...tiling.writing import claim, write_file
from ..evaluate import evaluator
from ..options import CHECK_REPLAY_BYTES
from ..results import Simulation, Verdict

_TRACE_OPENING = '{"traceEvents": [{"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "'


def check_row(case: Case, row: Mapping[str, Any], verify: Verified | None = None) -> Verdict:
    """A row without a tiling asks about the baseline."""
    verified = verify or ("data" if case.form.replay_bytes <= CHECK_REPLAY_BYTES else "addresses")
    verified = "data" if case.form.always_replayed else verified
    try:
        tiling, own = case.tiling_in(row), evaluator(case)
    except UnknownKey as error:
        return Verdict(case.problem, False, str(error), verified)
    violation = own.violation(tiling, verified)
    return Verdict(case.problem, not violation, violation or own.checked(tiling, verified), verified)


def simulate_tiling(case: Case, tiling: Tiling, trace: str | PathLike[str] | None = None) -> Simulation:
    own = evaluator(case)
    if trace is not None:
        claim(trace, _TRACE_OPENING)
    try:
        timeline = Timeline(own.schedule(tiling), case.platform)
        terms = model.explain(case, tiling) if (model := own.model) else {}
    except Fault as fault:
        raise ProblemError(f"the tiling cannot be simulated: {fault}") from None
    fault_found = own.violation(tiling)
    if not math.isfinite(sum(terms.values())):
        raise ProblemError(f"the tiling cannot be simulated: {fault_found}")
    if trace is not None:
        write_file(trace, json.dumps(timeline.trace(f"{case.operator.name} {case.problem.describe()}")))
    times = timeline.run.time_us, sum(terms.values()) if terms else None, own.bound_us()
    return Simulation(case.problem, tiling, *times, not fault_found, fault_found, timeline.breakdown(), terms)
