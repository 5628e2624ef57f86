"""One-instruction kernels, timed on the machine to learn what a unit of work costs."""

from collections.abc import Callable

from ..tiling.operator import Form
from ..tiling.platform import Platform
from .kernel import Kernel
from .program import Unrolled
from .timing import Schedule

_STEPS = 64


def _cycles_per_step(platform: Platform, body: Callable[[Kernel], None]) -> float:
    """The difference between a short loop and a long one, which cancels the launch."""
    quiet, times = platform.with_timing({"loop_step": 0}), []  # else loop control would hide the instruction
    for steps in (_STEPS, 2 * _STEPS):
        program = Unrolled(Form("micro", (), 1, (1,), 1), quiet, 0, 1)
        program.cores(1)
        program.steps(steps)
        body(program)
        program.finish()
        times.append(Schedule(program).run(quiet).time_us)
    return (times[1] - times[0]) * platform.mhz / _STEPS


def cycles_per_unit(platform: Platform, work: str) -> float:
    return round(_cycles_per_step(platform, lambda k: k.vector({work: 1})), 9)


def least_transfer_cycles(platform: Platform) -> float:
    return _cycles_per_step(platform, lambda k: k.copy(k.queue("one", 1).at(), k.inputs[0].at(), [1]))
