"""What changes to the kernel itself, or to its host, would gain. They are only timed, never checked."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ...kernels.lang.device import device_for
from ...kernels.lang.program import Program, unroll
from ...kernels.sim.programs import schedule_program
from ...tiling.case import Case
from ...tiling.operator import Tiling
from . import KernelChange


def kernel_changes(case: Case, winner: Tiling, nearby: Iterable[Tiling]) -> Iterator[KernelChange]:
    """`nearby` are legal tilings to try too, since a second buffer may only fit beside a smaller tile."""
    program = unroll(case, winner)
    schedule = schedule_program(program)
    now_us = schedule.run(case.platform).time_us
    if doubled := _doubled(program, unroll(case, winner, second_buffers=True)):
        timed = ((_with_second_buffers_us(case, tiling), tiling) for tiling in dict.fromkeys([winner, *nearby]))
        if fitting := [(us, tiling) for us, tiling in timed if us is not None]:
            time_us, tiling = min(fitting, key=lambda pair: pair[0])
            names = ", ".join(dict.fromkeys(name.removeprefix("the ").removesuffix(" buffer") for name in doubled))
            yield KernelChange(f"a second buffer for {names}", time_us, now_us / time_us, dict(tiling.knobs))
    if work := {name for _, each in program.instructions() if each.pipe == "vector" for name in each.work}:
        time_us = schedule.run(
            case.platform.with_timing({name: case.platform.timing[name] / 2 for name in work})
        ).time_us
        yield KernelChange("half the vector work", time_us, now_us / time_us, dict(winner.knobs))
    for change, fields in device_for(case).host_changes(winner.fields).items():
        changed = replace(winner, data=winner.struct.pack(fields))
        if (time_us := schedule_program(unroll(case, changed)).run(case.platform).time_us) < now_us:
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
