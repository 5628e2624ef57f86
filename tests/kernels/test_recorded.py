"""A recorded launch takes the time of the same program in the kernel language."""

import numpy as np
import pytest

from tiletune.kernels.lang.isa import Copy
from tiletune.kernels.lang.program import unroll
from tiletune.kernels.sim.programs import schedule_program
from tiletune.kernels.sim.recorded import NO_TENSOR, Events, Instructions, Recording, schedule_recording
from tiletune.kernels.sim.timeline import Timeline
from tiletune.tiling.chips import find_platform

CHIP, STEPS, ROWS, ROW, STRIDE = find_platform("910B2"), 5, 4, 100, 160
LOAD, VECTOR, STORE, SCALAR = range(4)
INSTRUCTIONS = Instructions(
    pipe=np.array([LOAD, VECTOR, STORE, SCALAR]),
    repeats={"exp": np.array([0, 70, 0, 0])},
    work={"loop_step": np.array([0, 0, 0, 1])},
    tensor=np.array([0, NO_TENSOR, 1, NO_TENSOR]),
    rows=np.array([ROWS, 0, 1, 0]),
    row_bytes=np.array([ROW, 0, 512, 0]),
    stride_bytes=np.array([STRIDE, 0, 0, 0]),
)


def events(blocks):
    """Two buffers on each side of the vector pipe. The blocks' events interleave."""
    own = []
    for step in range(STEPS):
        own += [(SCALAR, [0, 0, 0, 0]), (LOAD, [0, step - 1, 0, 0])]
        own += [(VECTOR, [step + 1, 0, step - 1, 0]), (STORE, [0, step + 1, 0, 0])]
    instruction, awaits = (np.repeat(column, blocks, axis=0) for column in zip(*own))
    return Events(np.tile(np.arange(blocks), len(own)), instruction, np.maximum(awaits, 0))


@pytest.fixture
def both(sketch):
    def schedules(blocks, phases=1, queue_count=2):
        def run(k, t):
            for _ in range(phases):
                for step in k.loop(STEPS, k.cores(blocks) * STEPS):
                    x, y = (k.queue(name, 512, 2) for name in "xy")
                    k.copy(x.at(0, [128, 1]), k.inputs[0].at(step.index * ROWS * STRIDE, [STRIDE, 1]), [ROWS, ROW])
                    k.vector({"vector_call": 1, "exp": 70}, Copy(y.at(), x.at(), [512]))
                    k.copy(k.outputs[0].at(step.index * 512), y.at(), [512])
                k.sync_all()

        tensors = [("x", blocks * STEPS * ROWS * STRIDE, "uint8"), ("y", blocks * STEPS * 512, "uint8", "output")]
        case, tiling = sketch(run, tensors, blocks, CHIP)
        recording = Recording(blocks, INSTRUCTIONS, [events(blocks)] * phases, case.form.tensors, queue_count)
        return schedule_program(unroll(case, tiling)), schedule_recording(case, recording), case, recording

    return schedules


@pytest.mark.parametrize(("blocks", "phases"), [(1, 1), (7, 2), (130, 1)])
def test_a_recording_runs_as_its_program_does(both, blocks, phases):
    program, recorded, *_ = both(blocks, phases)
    assert Timeline(recorded, CHIP).breakdown() == pytest.approx(Timeline(program, CHIP).breakdown())
    slow = CHIP.with_timing({"ragged_row": 400})
    times = [each.in_context("back to back").run(slow).time_us for each in (program, recorded)]
    assert times[0] == pytest.approx(times[1])
    assert recorded.main.written_bytes_by_block().tolist() == [STEPS * 512] * blocks
    assert {"exp", "ragged_row", "loop_step"} <= recorded.work_done()


@pytest.mark.parametrize("context", ["in model", "isolated"])
def test_a_kernel_with_more_queues_starts_later(both, context):
    none, two, three, six = (both(40, queue_count=n)[1].in_context(context).start_ns(CHIP) for n in (0, 2, 3, 6))
    assert none < two < three == six


def test_awaiting_a_later_instruction_is_an_error(both):
    *_, case, recording = both(1)
    recording.phases[0].awaits[1, STORE] = 1
    with pytest.raises(ValueError, match="not issued yet"):
        schedule_recording(case, recording)
