"""Decide whether a tiling is safe, by running its kernel."""

from typing import Literal

import numpy as np

from ..tiling.case import Case
from ..tiling.errors import ProblemError
from ..tiling.operator import Tiling
from .addresses import check_addresses
from .device import device_for
from .isa import Fault
from .program import Unrolled, unroll
from .replay import replay

MAX_REPLAY_BYTES = 2**30  # a replay and its reference take about ten times the output in memory
_TINY_ELEMENTS, _TINY_ROUNDS = 4096, 4  # a few wrong bytes can match by chance, so tiny problems are replayed again


def harm(
    case: Case, tiling: Tiling, verify: Literal["addresses", "data"], program: Unrolled | None = None
) -> str | None:
    """What the tiling would do wrong, or None if it is safe. `program` spares unrolling it again."""
    if verify == "data" and case.form.output_bytes > MAX_REPLAY_BYTES:
        raise ProblemError(f"replay on data takes outputs up to {MAX_REPLAY_BYTES >> 30} GiB; use --verify addresses")
    try:
        program = program or unroll(case, tiling)
        check_addresses(case, program)
        if verify == "data":
            _check_data(case, program)
    except Fault as fault:
        return str(fault)
    for name, value in case.operator.call_fields(case.problem).items():
        if tiling.fields[name] != value:
            return f"wrong output: {name} is {tiling.fields[name]}, and this call's attributes give {value}"
    return None


def _check_data(case: Case, program: Unrolled) -> None:
    device, rng = device_for(case), np.random.default_rng(0)
    for _ in range(_TINY_ROUNDS if case.form.output_elements < _TINY_ELEMENTS else 1):
        inputs = device.inputs(rng)
        got, wanted = replay(program, inputs), device.reference(inputs).reshape(-1)
        differing = np.flatnonzero(got != wanted)
        if device.ulps:
            differing = differing[abs(got[differing].astype(np.int64) - wanted[differing]) > device.ulps]
        if len(differing):
            raise Fault(
                f"wrong output: {len(differing):,} of {len(got):,} elements differ from NumPy's, "
                f"the first at {differing[0]:,}"
            )
