"""Judge a source kernel by the NumPy reference of its port, where the baseline is wrong and so cannot be the judge."""

import numpy as np

from ...kernels.lang.device import device_for
from ...kernels.lang.values import from_bits
from ...kernels.source.runner import Runner
from ...tiling.case import Case
from ...tiling.operator import Tiling
from ...tiling.source.case import SourceCase
from ...tiling.source.operator import present
from .baseline import joined, kernel_of
from .samples import disagreement, readable, stored

_REFERENCE_SLACK = 4  # NumPy rounds at other points than any kernel


def against_port(port: Case, case: SourceCase, tiling: Tiling) -> str | None:
    """What the tiling does wrong. `case` is the same call as `port`, of the operator's own source."""
    device, call = device_for(port), case.form.invocation
    bits = device.inputs(np.random.default_rng(0))
    inputs = [
        stored(from_bits(each, operand.dtype), operand.dtype) for each, operand in zip(bits, present(call.inputs))
    ]
    runner = Runner(kernel_of(case.operator, case.form), call, inputs)
    checked = runner.check(case.operator.launch_of(case.form, tiling))
    if checked.errors:
        return joined(checked.errors)
    reference = device.reference(bits)
    outputs = ((each, got) for each, got in zip(present(call.outputs), checked.outputs) if each.elements)
    for (operand, got), right in zip(outputs, [reference] if isinstance(reference, np.ndarray) else reference):
        numbers = right if right.dtype == np.float64 else from_bits(right, operand.dtype)
        if found := disagreement(operand, readable(got, operand.dtype), numbers.reshape(-1), None, _REFERENCE_SLACK):
            return f"wrong output, against the port's reference: {found}"
    return None
