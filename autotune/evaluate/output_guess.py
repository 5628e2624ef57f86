"""Tell a wrong guess of an output's shape from a kernel that leaves its output unwritten."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ...kernels.lang.isa import Array
from ...kernels.source.runner import Checked, Runner
from ...tiling.errors import ProblemError
from ...tiling.source.values import HostTiling, Invocation, Operand


def require_fitting_guess(
    runner: Runner, launch: HostTiling, checked: Checked, inputs: Callable[[], Sequence[Array]]
) -> None:
    """Raises `ProblemError` if the kernel runs clean once a guessed output loses its last axes, as a row's sum does.

    The shorter shape is not simply taken, since a record's key must follow from the problem without a run.
    """
    for call in _with_fewer_axes(runner.invocation, checked):
        if not Runner(runner.kernel, call, inputs()).check(launch).errors:
            shapes = json.dumps([_stated(group) for group in call.outputs], separators=(",", ":"))
            raise ProblemError(
                "no InferShape gives the outputs' shapes, and the kernel fills less than was assumed. "
                f"It runs clean with --attr 'output_shapes={shapes}': give that if it is right"
            )


def _with_fewer_axes(call: Invocation, checked: Checked) -> Iterator[Invocation]:
    if any(each.kind != "output unwritten" for each in checked.errors):
        return
    words = {word for each in checked.trace.reported if each.is_error for word in each.text.split()}
    unfilled = [each for group in call.outputs for each in group if each.name in words & set(call.guessed_outputs)]
    for kept in reversed(range(max((len(each.shape) for each in unfilled), default=0))):
        shorter = {each: each._replace(shape=each.shape[:kept] or (1,)) for each in unfilled}
        yield replace(call, outputs=tuple(tuple(shorter.get(each, each) for each in group) for group in call.outputs))


def _stated(group: Sequence[Operand]) -> object:
    return group[0].shape if len(group) == 1 else [each.shape for each in group]
