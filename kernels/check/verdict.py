"""Decide whether a tiling is safe, by running its kernel."""

from typing import Any

import numpy as np

from ...tiling.case import Case
from ...tiling.errors import ProblemError
from ...tiling.operator import Tensor
from ..lang.device import Device, device_for
from ..lang.isa import Array, Fault
from ..lang.program import Program, TooManySteps, unroll
from ..lang.values import from_bits
from .addresses import check_addresses
from .replay import replay

_TINY_ELEMENTS, _TINY_ROUNDS = 4096, 4  # a few wrong bytes can match by chance, so tiny problems are replayed again


def violation(program: Program, on_data: bool) -> str | None:
    """What the program's tiling would do wrong, or None if it is safe."""
    case, tiling = program.case, program.tiling
    try:
        check_addresses(program)
        if on_data:
            _check_data(case, program)
    except Fault as fault:
        return str(fault)
    for name, value in case.operator.call_fields(case.problem).items():
        if tiling.fields[name] != value:
            return f"wrong output: {name} is {tiling.fields[name]}, and this call's attributes give {value}"
    return None


def _check_data(case: Case, program: Program) -> None:
    try:
        program = unroll(case, program.tiling, fold=False) if program.folded else program
    except TooManySteps:
        raise ProblemError("the tiling has too many steps for a replay on data; use --verify addresses") from None
    device, rng = device_for(case), np.random.default_rng(0)
    outputs = [tensor for tensor in case.form.tensors if tensor.role == "output"]
    for _ in range(_TINY_ROUNDS if case.form.output_elements < _TINY_ELEMENTS else 1):
        inputs = device.inputs(rng)
        references = device.reference(inputs)
        references = [references] if isinstance(references, np.ndarray) else references
        for tensor, got, wanted in zip(outputs, replay(program, inputs), references, strict=True):
            if len(differing := _differing(device, tensor, got, wanted.reshape(-1))):
                where = f" of {tensor.name}" if len(outputs) > 1 else ""
                raise Fault(
                    f"wrong output: {len(differing):,} of {len(got):,} elements{where} differ from NumPy's, "
                    f"the first at {differing[0]:,}"
                )


def _differing(device: Device[Any], tensor: Tensor, got: Array, wanted: Array) -> Array:
    if wanted.dtype == np.float64:
        relative, absolute = device.tolerance(tensor)
        return np.flatnonzero(~(abs(from_bits(got, tensor.dtype) - wanted) <= relative * abs(wanted) + absolute))
    differing = np.flatnonzero(got != wanted)
    if device.ulps:
        differing = differing[abs(got[differing].astype(np.int64) - wanted[differing]) > device.ulps]
    return differing
