"""A trace holds the instructions that the source issues, and the waits that its queues and flags state."""

import numpy as np
import pytest

BODIES = {
    "pipeline": """
    TQue<TPosition::VECIN, 2> loaded; TQue<TPosition::VECOUT, 2> computed;
    pipe.InitBuffer(loaded, n, 1024); pipe.InitBuffer(computed, n, 1024);
    for (int at = 768 * GetBlockIdx(), step = 0; step < 3; ++step, at += 256) {
        auto x = loaded.AllocTensor<float>(); DataCopy(x, Global<float>(a)[at], 256); loaded.EnQue(x);
        x = loaded.DeQue<float>(); auto y = computed.AllocTensor<float>();
        Exp(y, x, 200); Adds(y, y, 1.0f, 256); loaded.FreeTensor(x); computed.EnQue(y);
        y = computed.DeQue<float>(); DataCopy(Global<float>(out)[at], y, 256); computed.FreeTensor(y);
    }""",
    "phases": """
    auto x = Take<float>(pipe, 1024);
    DataCopyPad(x, Global<float>(a), {4, 20, 12, 0, 0}, {}); SyncAll(); Abs(x, x, 5); x.GetValue(0);""",
    "routine": """
    auto x = Take<float>(pipe, 6144); auto scratch = Take<uint8_t>(pipe, n);
    DataCopy(x, Global<float>(a), 1536); Fence<HardEvent::MTE2_V>(); Sigmoid(x, x, scratch, 1536);
    Fence<HardEvent::V_MTE3>(); DataCopy(Global<float>(out), x, 1536);""",
}
LOAD, VECTOR, STORE, SCALAR = range(4)
VALUES = np.ones(1536, "f4")


@pytest.fixture
def runner(bodies):
    return bodies.runner(VALUES, None, VALUES)


def waits(recording, pipe, on, phase=0):
    events = recording.phases[phase]
    return events.awaits[(events.block == 1) & (recording.instructions.pipe[events.instruction] == pipe), on].tolist()


@pytest.mark.parametrize(
    ("buffers", "loads", "vectors"), [(1, [0, 2, 4], [0, 0, 1, 1, 2, 2]), (2, [0, 0, 2], [0, 0, 0, 0, 1, 1])]
)
def test_a_buffer_is_awaited_when_it_comes_round_again(bodies, runner, buffers, loads, vectors):
    recording = runner.trace(bodies.tiling("pipeline", 2, buffers)).recording()
    assert waits(recording, LOAD, on=VECTOR) == loads
    assert waits(recording, VECTOR, on=STORE) == vectors
    assert waits(recording, VECTOR, on=LOAD) == [1, 1, 2, 2, 3, 3]
    assert waits(recording, STORE, on=VECTOR) == [2, 4, 6]


def test_work_is_counted_in_repeats_and_bytes(bodies, runner):
    tiling = bodies.tiling("pipeline", 2, 2)
    trace = runner.trace(tiling)
    recording = trace.recording()
    table, ran = recording.instructions, recording.phases[0].instruction
    assert {name: counts[ran].sum() for name, counts in table.repeats.items()} == {"exp": 24, "scalar": 24}
    assert table.work["queue_call"][ran].sum() == 48
    assert (table.rows * table.row_bytes)[ran].sum() == 2 * VALUES.nbytes
    assert (
        trace.digest
        == runner.trace(tiling, with_data=True).digest
        != runner.trace(bodies.tiling("pipeline", 2, 1)).digest
    )


def test_a_barrier_starts_a_phase_and_a_scalar_read_awaits_its_writer(bodies, runner):
    recording = runner.trace(bodies.tiling("phases", 2)).recording()
    table, (load, _) = recording.instructions, recording.phases[0].instruction
    assert (table.rows[load], table.row_bytes[load], table.stride_bytes[load]) == (4, 20, 32)
    assert waits(recording, SCALAR, on=VECTOR, phase=1) == [0, 1]


@pytest.mark.parametrize(("scratch_bytes", "rounds"), [(6144, 1), (2560, 3)])
def test_a_routine_with_little_scratch_runs_in_rounds(bodies, runner, scratch_bytes, rounds):
    checked = runner.check(bodies.tiling("routine", 1, scratch_bytes))
    recording = checked.trace.recording()
    assert np.count_nonzero(recording.instructions.repeats["sigmoid"][recording.phases[0].instruction]) == rounds
    np.testing.assert_allclose(checked.outputs[0], 1 / (1 + np.exp(-VALUES)), rtol=1e-6)
