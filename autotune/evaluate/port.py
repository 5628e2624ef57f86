"""The evaluator of an operator whose kernel is written in the kernel language: built in, declared or plugged in."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ...costmodel.library import model_for
from ...costmodel.model import CostModel
from ...db.record import Verified
from ...kernels.check.verdict import violation
from ...kernels.lang.device import device_for
from ...kernels.lang.entries import number_kinds
from ...kernels.lang.isa import Fault
from ...kernels.lang.program import Program, refuse_oversized, unroll
from ...kernels.sim.floor import floor_us
from ...kernels.sim.programs import schedule_program
from ...kernels.sim.timing import Schedule
from ...tiling.case import Case, resolve_on
from ...tiling.errors import ProblemError
from ...tiling.operator import Tiling
from . import MAX_REPLAY_BYTES, Evaluator, KernelChange

_SKETCHED_ITEMS = 2500  # to which a sketch thins long loops
_warm: set[str] = set()


class PortEvaluator(Evaluator):
    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self._program = lru_cache(maxsize=1)(lambda tiling: unroll(case, tiling))  # a check often follows a timing

    def schedule(self, tiling: Tiling) -> Schedule:
        refuse_oversized(self.case)
        return schedule_program(self._program(tiling))

    def sketch(self, tiling: Tiling) -> Schedule:
        return schedule_program(self._program(tiling), _SKETCHED_ITEMS)

    def violation(self, tiling: Tiling, verify: Verified = "addresses") -> str | None:
        if verify == "data" and self.case.form.replay_bytes > MAX_REPLAY_BYTES:
            most = f"{MAX_REPLAY_BYTES >> 30} GiB"
            raise ProblemError(f"replay on data takes up to the work of {most} of output; use --verify addresses")
        try:
            return violation(self._program(tiling), on_data=verify == "data")
        except Fault as fault:
            return str(fault)

    def checked(self, tiling: Tiling, verify: Verified) -> str:
        # A declaration says what a kernel moves and costs, not what it computes, so its replay runs a stand-in.
        proven = "the replay equals NumPy" if self.case.operator.author == "vendor" else "each meets the right inputs"
        return f"in bounds, every element written once, {proven if verify == 'data' else 'not replayed on data'}"

    def bound_us(self) -> float:
        device = device_for(self.case)
        return floor_us(self.case, device.least_read_bytes(), device.least_work())

    @property
    def model(self) -> CostModel:
        return model_for(self.case.platform)

    def warm_up(self) -> None:
        operator = self.case.operator
        if operator.kernel not in _warm:
            tiny = resolve_on(operator, self.case.platform, operator.example(random.Random(0), 4096))
            own = PortEvaluator(tiny)
            own.time_us(tiny.rule)
            own.violation(tiny.rule, "data")
            self.model.explain(tiny, tiny.rule)
            number_kinds(np.zeros(1, np.uint64))  # only long programs need it
            _warm.add(operator.kernel)

    def kernel_changes(self, winner: Tiling, nearby: Iterable[Tiling]) -> Iterator[KernelChange]:
        """The changed kernels are only timed, never checked. A second buffer may only fit beside a smaller tile."""
        case, schedule, chip = self.case, self.schedule(winner), self.case.platform
        program, now_us = self._program(winner), schedule.run(chip).time_us
        if doubled := _doubled(program, unroll(case, winner, second_buffers=True)):
            timed = ((_with_second_buffers_us(case, tiling), tiling) for tiling in dict.fromkeys([winner, *nearby]))
            if fitting := [(us, tiling) for us, tiling in timed if us is not None]:
                time_us, tiling = min(fitting, key=lambda pair: pair[0])
                names = ", ".join(dict.fromkeys(name.removeprefix("the ").removesuffix(" buffer") for name in doubled))
                yield KernelChange(f"a second buffer for {names}", time_us, now_us / time_us, dict(tiling.knobs))
        if work := {name for _, each in program.instructions() if each.pipe == "vector" for name in each.work}:
            time_us = schedule.run(chip.with_timing({name: chip.timing[name] / 2 for name in work})).time_us
            yield KernelChange("half the vector work", time_us, now_us / time_us, dict(winner.knobs))
        for change, fields in device_for(case).host_changes(winner.fields).items():
            if (time_us := self.time_us(replace(winner, data=winner.struct.pack(fields)))) < now_us:
                yield KernelChange(change, time_us, now_us / time_us, dict(winner.knobs), "a change to the host")


def _doubled(usual: Program, changed: Program) -> list[str]:
    pairs = (pair for old, new in zip(usual.phases, changed.phases) for pair in zip(old.queues, new.queues))
    return [new.name for old, new in pairs if new.depth > old.depth]


def _with_second_buffers_us(case: Case, tiling: Tiling) -> float | None:
    """None if they do not fit, or if this tiling has no single buffer."""
    usual, changed = unroll(case, tiling), unroll(case, tiling, second_buffers=True)
    for old, new in zip(usual.phases, changed.phases):
        used = dict(old.used_bytes)
        for before, after in zip(old.queues, new.queues):
            used[after.memory] = used.get(after.memory, 0) + after.nbytes * (after.depth - before.depth)
        if any(size > case.platform.capacity_bytes(memory) for memory, size in used.items()):
            return None
    return schedule_program(changed).run(case.platform).time_us if _doubled(usual, changed) else None
