"""Each kind of fault is found at its line, which is marked `// !`, and its harmless twin raises no alarm."""

import numpy as np
import pytest

from tiletune.kernels.source.findings import new_hazards

N = 256
START = """auto x = Take<float>(pipe, 1024), y = Take<float>(pipe, 1024), z = Take<float>(pipe, 1024);
auto in = Global<float>(a), result = Global<float>(out), shared = Global<float>(workspace); int me = GetBlockIdx();
"""
LOAD = "DataCopy(x, in, 256); Fence<HardEvent::MTE2_V>();\n"
STORE = "\nPipeBarrier<PIPE_ALL>(); if (me == 0) DataCopy(result, z, 256);"
QUEUE = "TQue<TPosition::VECIN, 1> queue; pipe.InitBuffer(queue, 1, 1024);\n"
GATHERED = "if (me == 0) { DataCopy(z, shared, 256); // !\nPipeBarrier<PIPE_ALL>(); DataCopy(result, z, 256); }"
HALVES = "DataCopy(x, in[128 * me], 128); PipeBarrier<PIPE_ALL>();\n"
ADDING = "SetAtomicAdd<float>();\nDataCopy(result, x, 256); // !\nSetAtomicNone();"
TABLE = "static const __gm__ float table[16] = {9, 9, 9, 9, 9, 9, 9, 9, 4, 0.25f};\n"
PADDED = "DataCopyPad(x, in, {1, 20, 0, 0, 0}, {}); Fence<HardEvent::MTE2_V>(); Duplicate(z, 0.0f, 256);\n"

# By name: the kind, the number of blocks, whether a trace without data finds it too, and the body.
FAULTS = {
    "store past the end": (
        "out of bounds",
        1,
        True,
        LOAD + "PipeBarrier<PIPE_ALL>(); DataCopy(result, x, 256);\nDataCopy(result[252], x, 8); // !",
    ),
    "store far away": ("out of bounds", 1, True, LOAD + "DataCopy(result[uint32_t(n - 1)], x, 8); // !"),
    "scalar store past the end": (
        "out of bounds",
        1,
        True,
        LOAD + "Abs(z, x, 256);\nresult.SetValue(256, 1); // !" + STORE,
    ),
    "load from an absent tensor": ("out of bounds", 1, True, "DataCopy(x, Global<float>(b), 8); // !"),
    "store into a table": (
        "out of bounds",
        1,
        True,
        TABLE + LOAD + "DataCopy(Global<float>((GM_ADDR)table), x, 8); // !",
    ),
    "load past the end": ("out of bounds", 1, False, "DataCopy(z, in[8], 256); // !" + STORE),
    "past the workspace": (
        "out of bounds",
        1,
        True,
        LOAD + "DataCopy(Global<float>(GetUserWorkspace(workspace)), x, 8); // !",
    ),
    "outside UB": ("outside UB", 1, True, "Duplicate(x[49100], 0.0f, 256); // !"),
    "too much is reserved and used": (
        "outside UB",
        1,
        True,
        "TBuf<> large;\npipe.InitBuffer(large, 1 << 18); // !\nDuplicate(large.Get<float>(), 0.0f, 1 << 16); // !",
    ),
    "a buffer is too small": (
        "overrun",
        1,
        False,
        LOAD + "Abs(y, x, 256);\nDuplicate(x, 0.0f, 264); // !\nAbs(z, y, 256); // !" + STORE,
    ),
    "a negative count": ("outside UB", 1, True, LOAD + "Abs(z, x, n - 1); // !"),
    "no buffer": ("outside UB", 1, True, "TBuf<> none;\nDuplicate(none.Get<float>(), 0.0f, 8); // !"),
    "a wild gather": (
        "outside UB",
        1,
        False,
        LOAD + "Gather(z, x, x.ReinterpretCast<uint32_t>(), 0, 256); // !" + STORE,
    ),
    "misaligned source": ("misaligned", 1, True, LOAD + "Abs(z, x, 256);\nAbs(z, x[3], 8); // !" + STORE),
    "misaligned sequence": ("misaligned", 1, True, "DataCopy(z, in, 256);\nArange(y[3], 0.f, 1.f, 9); // !" + STORE),
    "misaligned load": ("misaligned", 1, True, "DataCopy(z, in, 256);\nDataCopy(y[1], in, 8); // !" + STORE),
    "too many rows": ("too many rows", 1, True, "DataCopyPad(x, shared, {4096, 4, 0, 0, 0}, {}); // !"),
    "a tail is dropped": (
        "output unwritten",
        1,
        True,
        LOAD + "PipeBarrier<PIPE_ALL>();\nDataCopy(result, x, 255); // !",
    ),
    "nothing is stored": ("output unwritten", 1, True, LOAD),
    "a sum is not cleared": ("never written", 1, False, LOAD + "Abs(y, y, 256);\nAdd(z, z, x, 256); // !" + STORE),
    "garbage times zero": ("never written", 1, False, "Muls(z, z, 0.0f, 256); // !" + STORE),
    "a maximum of garbage": ("never written", 1, False, LOAD + "Max(z, x, y, 256); // !" + STORE),
    "a scalar is never set": (
        "never written",
        1,
        False,
        "float scale = y.GetValue(0); // !\n" + LOAD + "Muls(z, x, scale, 256);" + STORE,
    ),
    "padding is summed": ("never written", 1, False, PADDED + "ReduceSum(z, x, y, 8); // !" + STORE),
    "the workspace is not cleared": ("never written", 1, False, GATHERED),
    "atomics on garbage": ("never written", 2, False, LOAD + "PipeBarrier<PIPE_ALL>();\n" + ADDING),
    "read before the load": ("race", 1, True, "DataCopy(x, in, 256); // !\nAbs(z, x, 256); // !" + STORE),
    "load over a source": ("race", 1, True, LOAD + "Abs(z, x, 256); // !\nDataCopy(x, in, 256); // !" + STORE),
    "store before the result": ("race", 1, True, LOAD + "Abs(z, x, 256); // !\nDataCopy(result, z, 256); // !"),
    "result over a store": (
        "race",
        1,
        False,
        LOAD + "Abs(z, x, 256); Fence<HardEvent::V_MTE3>();\nDataCopy(result, z, 256); // !\nExp(z, x, 8); // !",
    ),
    "the wrong flag": (
        "race",
        1,
        True,
        "DataCopy(x, in, 256); // !\nFence<HardEvent::V_MTE2>();\nAbs(z, x, 256); // !" + STORE,
    ),
    "freed too early": (
        "race",
        1,
        True,
        QUEUE
        + """for (int i = 0; i < 2; ++i) {
        auto t = queue.AllocTensor<float>();
        DataCopy(t, in, 256); // !
        queue.EnQue(t); t = queue.DeQue<float>(); queue.FreeTensor(t);
        Abs(z, t, 256); // !
    }"""
        + STORE,
    ),
    "load before the store": (
        "race",
        1,
        False,
        LOAD + "PipeBarrier<PIPE_ALL>();\nDataCopy(shared, x, 256); // !\n" + GATHERED,
    ),
    "cores overwrite": (
        "cores overwrite",
        2,
        False,
        HALVES + "DataCopy(result[128 * me], x, 128 - 0 * me); DataCopy(result[128], x, 8); // !",
    ),
    "cleared with no barrier": (
        "cores overwrite",
        2,
        True,
        LOAD + "if (me == 0) InitGlobalMemory(result, 256, 0.0f); // !\nPipeBarrier<PIPE_ALL>();\n" + ADDING,
    ),
    "no SyncAll": (
        "cores race",
        2,
        False,
        HALVES + "DataCopy(shared[128 * me], x, 128); // !\nPipeBarrier<PIPE_ALL>();\n" + GATHERED,
    ),
    "a lost update": (
        "cores race",
        2,
        False,
        """if (me == 0) InitGlobalMemory(shared, 256, 1.0f);
        SyncAll();
        DataCopy(x, shared[128 * (1 - me)], 128); // !
        PipeBarrier<PIPE_ALL>(); Adds(x, x, 1.0f, 128); PipeBarrier<PIPE_ALL>();
        DataCopy(shared[128 * me], x, 128); // !
        DataCopy(result[128 * me], x, 128);""",
    ),
    "never freed": ("deadlock", 1, True, QUEUE + "queue.AllocTensor<float>(); // !\nqueue.AllocTensor<float>(); // !"),
    "never set": ("deadlock", 1, True, "WaitFlag<HardEvent::MTE2_V>(EVENT_ID1); // !"),
    "a core leaves early": ("deadlock", 3, True, "if (me == 1) return;\nSyncAll(); // !"),
    "more blocks than cores": ("deadlock", 49, True, "SyncAll(); // !"),
    "an empty queue": ("queue", 1, True, QUEUE + "queue.DeQue<float>(); // !"),
    "a shallow queue": (
        "queue",
        1,
        True,
        """TQue<TPosition::VECIN, 1> queue; pipe.InitBuffer(queue, 2, 32);
        for (int i = 0; i < 2; ++i) queue.EnQue(queue.AllocTensor<float>()); // !
        for (int i = 0; i < 2; ++i) queue.DeQue<float>(); // !""",
    ),
    "an assertion": ("crash", 1, True, 'assert(n > 0, "n is %d", n); // !'),
    "a step of zero": ("endless loop", 1, True, "for (int i = 0; i < 8; i += n)\nDuplicate(z, 0.0f, 8); // !"),
    "a narrow counter": ("endless loop", 1, True, "for (uint8_t i = 0; i < 300 + n; ++i)\nDuplicate(z, 0.0f, 8); // !"),
    "a null pointer": ("crash", 1, True, "z.SetValue(0, *reinterpret_cast<float*>(b)); // !"),
    "a trap": ("crash", 1, True, "Trap(); // !"),
    "a cube flag": ("not modelled", 1, True, "SetFlag<HardEvent::M_MTE1>(0); // !"),
}
# By name: the number of blocks, and a body whose output is the magnitude of its input.
RIGHT = {
    "padding is computed on": (
        1,
        "DataCopy(x, in, 256); Fence<HardEvent::MTE2_V>(); Abs(z, x, 320 - 64); Exp(y, y, 256);" + STORE,
    ),
    "padding is selected away": (
        1,
        LOAD
        + """auto bits = Take<uint8_t>(pipe, 32); Duplicate(bits.ReinterpretCast<int>(), -1, 8);
        Abs(x, x, 256); Select(z, bits, x, y, SELMODE::VSEL_TENSOR_TENSOR_MODE, 256);"""
        + STORE,
    ),
    "a maximum of padding": (
        1,
        PADDED + "ReduceMax(y, x, y, 8); ReduceMax(z, x, z, 5); float none = y.GetValue(0) - z.GetValue(0); "
        "PipeBarrier<PIPE_ALL>();" + LOAD + "Abs(z, x, 256); Adds(z, z, none, 256);" + STORE,
    ),
    "an overrun of what is dead, or is written again": (
        1,
        LOAD
        + "Abs(y, x, 256); Adds<float, float>(x, x, 0, 264); Exp(z, y, 8); Abs(y, x, 256); Abs(z, y, 256);"
        + STORE,
    ),
    "two buffers are used as one": (
        1,
        LOAD + "for (int i = 0; i < 2; ++i) { Abs(y[256], x, 256); Abs(x, z, 256); } Abs(y[256], x, 256);" + STORE,
    ),
    "a load runs over the end": (1, "DataCopy(x, in, 264); Fence<HardEvent::MTE2_V>(); Abs(z, x, 256);" + STORE),
    "the scalar unit needs no flag": (
        1,
        "DataCopy(x, in, 256); for (int i = 0; i < 256; ++i) z.SetValue(i, abs(x.GetValue(i))); "
        "DataCopy(result, z, 256);",
    ),
    "order through the scalar unit": (1, LOAD + "Abs(z, x, 256); Fence<HardEvent::V_S>(); DataCopy(result, z, 256);"),
    "a store's source is rewritten as it was": (
        1,
        LOAD + "Abs(z, x, 256); Fence<HardEvent::V_MTE3>(); DataCopy(result, z, 256); Abs(z, z, 256);",
    ),
    "a wait before its set": (
        1,
        "DataCopy(x, in, 256); WaitFlag<HardEvent::MTE2_V>(0); SetFlag<HardEvent::MTE2_V>(0); Abs(z, x, 256);" + STORE,
    ),
    "cores write the same values": (2, LOAD + "Abs(z, x, 256); Fence<HardEvent::V_MTE3>(); DataCopy(result, z, 256);"),
    "a barrier": (
        2,
        HALVES
        + "Abs(x, x, 128); Fence<HardEvent::V_MTE3>(); DataCopy(shared[128 * me], x, 128); SyncAll();\n"
        + GATHERED,
    ),
    "a signal": (
        2,
        HALVES
        + """Abs(x, x, 128); Fence<HardEvent::V_MTE3>(); DataCopy(shared[128 * me], x, 128); PipeBarrier<PIPE_ALL>();
        if (me == 1) IBSet({}, {}, 1, 0); else IBWait({}, {}, 1, 0);\n"""
        + GATHERED,
    ),
    "atomics after a barrier": (
        2,
        LOAD
        + "Abs(x, x, 256); Muls(x, x, 0.5f, 256); if (me == 0) InitGlobalMemory(result, 256, 0.0f); SyncAll();\n"
        + ADDING,
    ),
    "an atomic maximum": (
        2,
        LOAD + "Muls(x, x, me ? 1.0f : -1.0f, 256); if (me == 0) InitOutput(result, 256, 0.0f); SyncAll(); "
        "SetAtomicMax<float>(); DataCopy(result, x, 256);",
    ),
    "a constant table": (
        1,
        TABLE
        + "auto factors = Global<float>((GM_ADDR)table); DataCopy(y, factors[8], 8);"
        + LOAD
        + "Abs(z, x, 256); Muls(z, z, y.GetValue(0), 256); Muls(z, z, factors.GetValue(9), 256);"
        + STORE,
    ),
    "a short sequence needs no alignment": (
        1,
        LOAD + "Arange(y[3], -1.0f, 0.5f, 5); Abs(z, x, 256); Muls(z, z, y.GetValue(7), 256);" + STORE,
    ),
    "raw pointers": (1, "for (int i = 0; i < 256; ++i) ((float*)out)[i] = abs(((float*)a)[i]);"),
    "too much is reserved": (1, "Take<float>(pipe, 1 << 20);\n" + LOAD + "Abs(z, x, 256);" + STORE),
}
WARNINGS = {
    "past a buffer": "Duplicate(x, 0.0f, 264); // !",
    "loads past a tensor": "DataCopy(x, in[8], 256); // !",
    "UB reserved": "TBuf<> large;\npipe.InitBuffer(large, 1 << 20); // !",
    "flag": "SetFlag<HardEvent::V_S>(0); // !",
    "overlapping transfers": "DataCopy(x, in, 16); // !\nDataCopy(x[8], in, 16); // !",
    "shared cache line": "result.SetValue(me, 1); // !",
    "no such cast": LOAD + "Cast(z.ReinterpretCast<bfloat16_t>(), x, RoundMode::CAST_NONE, 8); // !",
    "borrowed UB": """auto all = Take<float>(pipe, 188 * 1024);
        Duplicate(all, 0.0f, all.GetSize()); // !
        Select(z, all, all, 0.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, 8); // !""",
    "little scratch": "TBuf<> all; pipe.InitBuffer(all, 188 * 1024);\n" + LOAD + "Sigmoid(z, x, 8); // !",
}
OTHERS = {
    "a loop that reads": "for (int i = 0; i < 8; i += n) Duplicate(z, in.GetValue(i), 8);",
    "a counter in UB": "for (y.SetValue(0, 0); y.GetValue(0) < 2e4f;) Adds(y, y, 1.0f, 1);\n"
    + LOAD
    + "Abs(z, x, 256);"
    + STORE,
    "a counter in GM": "for (shared(0) = 0; shared(0) < 2e4f;) shared(0) += 1;\n" + LOAD + "Abs(z, x, 256);" + STORE,
    "polling": "if (me == 1) shared.SetValue(0, 1); else while (shared.GetValue(0) != 1) {}",
    "quiet loop": "volatile int spin = 1;\nwhile (spin) {} // !",
    "a part": "DataCopy(x, in, n); Fence<HardEvent::MTE2_V>(); Duplicate(z, 0.0f, 256); ReduceSum(z, x, y, n);" + STORE,
    "in place": LOAD + "Abs(z, x, 256); PipeBarrier<PIPE_ALL>(); DataCopy(in, z, 256); Muls(z, z, 1.0f, 0);" + STORE,
}
BODIES = {name: START + entry[-1] for name, entry in (FAULTS | RIGHT).items()}
BODIES |= {name: START + body for name, body in (WARNINGS | OTHERS).items()}
VALUES = np.random.default_rng(0).normal(size=N).astype("f4")


@pytest.fixture
def runner(bodies):
    return bodies.runner(VALUES, None, VALUES)


def places(finding):
    return {finding.place, finding.other_place} - {None}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_found_at_its_line(bodies, runner, name):
    kind, blocks, shows_in_trace, _ = FAULTS[name]
    tiling = bodies.tiling(name, blocks)
    found = [error for error in runner.check(tiling).errors if error.kind == kind]
    assert set().union(*map(places, found)) == bodies.marked[name]
    assert found
    assert all(place in str(error) for error in found for place in places(error))
    assert (kind in [error.kind for error in runner.trace(tiling).errors]) == shows_in_trace


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_kernel_raises_no_alarm(bodies, runner, name):
    tiling = bodies.tiling(name, RIGHT[name][0])
    checked = runner.check(tiling)
    assert checked.errors == runner.trace(tiling).errors == []
    np.testing.assert_array_equal(checked.outputs[0], np.abs(VALUES))


def test_a_loop_that_calls_nothing_is_ended_and_the_next_launch_is_served(bodies, runner):
    (error,) = runner.trace(bodies.tiling("quiet loop")).errors
    assert (error.kind, {error.place}) == ("endless loop", bodies.marked["quiet loop"])
    assert not runner.check(bodies.tiling("raw pointers")).errors


def test_a_loop_that_reads_data_is_ended_early_only_if_it_changes_none(bodies, runner):
    stuck = runner.check(bodies.tiling("a loop that reads"))
    assert [error.kind for error in stuck.errors] == ["endless loop"] and stuck.trace.calls < 100_000
    for name in ("a counter in UB", "a counter in GM"):
        assert not runner.check(bodies.tiling(name)).errors


def test_a_loop_that_may_poll_for_another_block_says_that_this_is_not_modelled(bodies, runner):
    (polling,) = runner.check(bodies.tiling("polling", blocks=2)).errors
    (counting,) = runner.check(bodies.tiling("a narrow counter", blocks=2)).errors
    assert "polls for another block" in polling.message and "polls" not in counting.message


def test_an_endless_loop_is_named(bodies, runner):
    (error,) = runner.check(bodies.tiling("a narrow counter")).errors
    file, _, line = error.place.partition(":")
    assert error.message.endswith(f"within the loop at {file}:{int(line) - 1}")


@pytest.mark.parametrize("kind", WARNINGS)
def test_a_hazard_is_a_warning(bodies, runner, kind):
    found = [each for each in runner.check(bodies.tiling(kind, blocks=2)).findings if each.kind == kind]
    assert [each.is_error for each in found] == [False]
    assert places(found[0]) == bodies.marked[kind]


def test_a_candidate_is_ended_at_its_budget(bodies, runner):
    assert [error.kind for error in runner.trace(bodies.tiling("a step of zero"), most_calls=50).errors] == [
        "endless loop"
    ]


def test_a_candidate_is_ended_at_its_first_error(bodies, runner):
    whole, stopped = (runner.trace(bodies.tiling("misaligned source"), most_calls=most) for most in (None, 1000))
    assert stopped.errors == whole.errors and stopped.calls < whole.calls


def test_dropping_a_part_of_a_sum_is_a_new_hazard(bodies, runner):
    whole, part = (runner.trace(bodies.tiling("a part", n=n)).findings for n in (256, 248))
    assert [str(finding) for finding in new_hazards(part, whole)] == ["input unread: input a is left partly unread"]
    assert not new_hazards(part, part)


def test_an_input_that_is_overwritten_is_a_result_and_stays_whole(bodies, runner):
    for _ in range(2):
        _, changed = runner.check(bodies.tiling("in place")).outputs
        np.testing.assert_array_equal(changed, np.abs(VALUES))
    assert runner.check(bodies.tiling("a part", n=256)).outputs[0][0] == pytest.approx(VALUES.sum(), abs=1e-4)


@pytest.mark.parametrize("blocks", [0, 70_000])
def test_a_launch_that_no_chip_takes_is_refused(bodies, runner, blocks):
    assert "block_dim" in str(runner.trace(bodies.tiling("raw pointers", blocks)).errors[0])
