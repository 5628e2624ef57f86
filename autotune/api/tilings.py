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
from ...tiling.ops.declared.base import Declared
from ...tiling.writing import claim, write_file
from ..evaluate import evaluator
from ..options import CHECK_REPLAY_BYTES
from ..results import Simulation, Verdict

_TRACE_OPENING = '{"traceEvents": [{"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "'


def check_row(case: Case, row: Mapping[str, Any], verify: Verified | None = None) -> Verdict:
    verified = verify or ("data" if case.form.replay_bytes <= CHECK_REPLAY_BYTES else "addresses")
    try:
        fault = evaluator(case).violation(case.parse_tiling(row), verified)
    except UnknownKey as error:
        fault = str(error)
    # A declaration says what a kernel moves and costs, not what it computes, so its replay runs a stand-in.
    proven = "each meets the right inputs" if isinstance(case.operator, Declared) else "the replay equals NumPy"
    replayed = proven if verified == "data" else "not replayed on data"
    return Verdict(case.problem, not fault, fault or f"in bounds, every element written once, {replayed}", verified)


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
    times = timeline.run.time_us, sum(terms.values()), own.bound_us()
    return Simulation(case.problem, tiling, *times, not fault_found, fault_found, timeline.breakdown(), terms)
