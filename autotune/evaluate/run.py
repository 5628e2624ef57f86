"""Run a source operator on a user's own arrays."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ...kernels.lang.isa import Array
from ...kernels.source.runner import Runner
from ...tiling.dtypes import FLOATS
from ...tiling.errors import ProblemError
from ...tiling.operator import Tiling
from ...tiling.source.case import SourceCase
from ...tiling.source.operator import present
from ...tiling.source.values import Operand
from .baseline import joined, kernel_of, readable_results
from .output_guess import require_fitting_guess
from .samples import stored
from .source import SourceEvaluator


def run_on(case: SourceCase, tiling: Tiling, arrays: Sequence[ArrayLike]) -> list[Array]:
    operator, call = case.operator, case.form.invocation
    operands = present(call.inputs)
    if len(arrays) != len(operands):
        names = ", ".join(each.name for each in operands)
        raise ProblemError(f"{operator.name} takes {len(operands)} inputs here ({names}), not {len(arrays)}")
    inputs = list(map(_tensor, operands, arrays))
    runner, launch = Runner(kernel_of(operator, case.form), call, inputs), operator.launch_of(case.form, tiling)
    checked = runner.check(launch)
    require_fitting_guess(runner, launch, checked, lambda: inputs)
    violation = joined(checked.errors)
    if not violation and (tiling != case.rule or operator.settings.reference):  # there is something to compare it with
        violation = SourceEvaluator(case).violation(tiling, "data")
    if violation:
        raise ProblemError(f"{operator.name} is unsafe with this tiling: {violation}")
    return readable_results(present(call.outputs), checked)


def _tensor(operand: Operand, given: ArrayLike) -> Array:
    array = np.asarray(given)
    if array.shape != operand.shape:
        raise ProblemError(f"{operand.name} has the shape {list(array.shape)}, and the problem {list(operand.shape)}")
    is_float = array.dtype.kind == "f" or array.dtype.name == "bfloat16"
    if array.dtype.name != operand.dtype and not (operand.dtype == "bfloat16" and is_float):
        hint = f"convert it with astype({operand.dtype!r})" if operand.dtype in FLOATS else "see input_dtypes"
        raise ProblemError(f"{operand.name} is {array.dtype.name}, and the problem's is {operand.dtype}: {hint}")
    if operand.values is not None and not np.array_equal(
        array.reshape(-1), stored(np.array(operand.values), operand.dtype)
    ):
        raise ProblemError(f"{operand.name} differs from the values that the problem gives its host")
    return stored(array.reshape(-1), operand.dtype)
