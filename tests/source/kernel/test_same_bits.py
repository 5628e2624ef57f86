"""Tilings are told apart by how they compute, even on inputs for which their bits agree. Steering is noticed."""

import numpy as np
import pytest

N = 1024
START = f"""auto x = Take<float>(pipe, {4 * N}), y = Take<float>(pipe, {4 * N}), z = Take<float>(pipe, {4 * N});
DataCopy(x, Global<float>(a), {N}); Duplicate(z, 0.0f, {N}); PipeBarrier<PIPE_ALL>();
"""
STORE = "\nPipeBarrier<PIPE_ALL>(); DataCopy(Global<float>(out), z, 8);"
TILES = f"for (int at = 0; at < {N}; at += n)"
SUM = f"{TILES} Add(z, z, x[at], n); ReduceSum(y, z, y, n); Duplicate(z, 0.0f, 8);"
BODIES = {
    "elementwise": f"{TILES} {{ Exp(y[at], x[at], n); Mul(z[at], y[at], x[at], n); }}",
    "maximum": (
        f"Exp(x, x, {N}); Duplicate(z, -INFINITY, n); {TILES} Max(z, z, x[at], n); ReduceMax(y, z, y, n); "
        f"Duplicate(z, y.GetValue(0), 8);"
    ),
    "padded sum": f"Duplicate(y, 0.0f, {N}); Adds(y, x, 0.0f, 64); ReduceSum(z, y, y, n);",
    "sum": SUM + "Adds(z, y, 0.0f, 1);",
    "sum to int8": SUM + "auto h = x.ReinterpretCast<half>(); Cast(h, y, RoundMode::CAST_RINT, 1); "
    "Cast(z.ReinterpretCast<int8_t>(), h, RoundMode::CAST_RINT, 1);",
    "sum under a maximum": SUM + "Exp(x, x, 64); Adds(x, y, 0.0f, 1); ReduceMax(z, x, y, 64);",
    "sum on one branch": SUM + "auto bits = x.ReinterpretCast<uint8_t>(); Duplicate(y, y.GetValue(0), 64); "
    "CompareScalar(bits, y, 0.0f, CMPMODE::LT, 64); Select(z, bits, y, 0.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, 8);",
    "scalar sum": (
        f"Exp(x, x, {N}); float total = 0; {TILES} {{ float part = 0; for (int i = 0; i < n; "
        f"++i) part += x.GetValue(at + i); total += part; }} z.SetValue(0, total);"
    ),
    "scalar sum to half": (
        f"Exp(x, x, {N}); float total = 0; {TILES} {{ float part = 0; for (int i = 0; i < n; "
        f"++i) part += x.GetValue(at + i); total += part; }} z.ReinterpretCast<half>().SetValue(0, total);"
    ),
    "scales by a value": "Muls(z, x, x.GetValue(0), 8);",
    "indexes by an input": "DataCopy(z, Global<float>(a)[Global<float>(a).GetValue(0) > 0 ? 8 : 0], 8);",
    "branches on a result": "Abs(y, x, 8); if (y.GetValue(0) > 0) Exp(z, x, 8);",
}
BODIES = {name: START + body + STORE for name, body in BODIES.items()}
BODIES["atomic sum"] = (
    START
    + f"""if (GetBlockIdx() == 0) InitGlobalMemory(Global<float>(out), 8, 0.0f);
    SyncAll(); for (int at = 8 * GetBlockIdx(); at < {N}; at += 8 * GetBlockNum()) Add(z, z, x[at], 8);
    SetAtomicAdd<float>();"""
    + STORE
)
# Sums of these are exact in any order.
VALUES = np.random.default_rng(0).integers(-8, 8, N).astype("f4") / 8 + 1 / 16


@pytest.fixture
def runner(bodies):
    return bodies.runner(VALUES, None, np.empty(8, "f4"))


@pytest.mark.parametrize("name", ["elementwise", "maximum", "padded sum"])
def test_the_same_expression_has_the_same_bits(bodies, runner, name):
    assert runner.same_bits(bodies.tiling(name, n=128), bodies.tiling(name, n=256))


@pytest.mark.parametrize("name", ["sum", "sum to int8", "sum under a maximum", "sum on one branch"])
def test_a_sum_in_another_order_is_told_apart_where_its_bits_agree(bodies, runner, name):
    first, second = (bodies.tiling(name, n=n) for n in (128, 256))
    assert runner.check(first).outputs[0].tobytes() == runner.check(second).outputs[0].tobytes()
    assert not runner.same_bits(first, second)


@pytest.mark.parametrize("name", ["scalar sum", "scalar sum to half"])
def test_so_is_a_sum_on_the_scalar_unit(bodies, runner, name):
    assert not runner.same_bits(bodies.tiling(name, n=128), bodies.tiling(name, n=256))


def test_so_is_an_atomic_sum_over_other_cores(bodies, runner):
    first, second = (bodies.tiling("atomic sum", blocks) for blocks in (2, 4))
    assert runner.check(first).outputs[0].tobytes() == runner.check(second).outputs[0].tobytes()
    assert not runner.same_bits(first, second)
    assert runner.same_bits(first, bodies.tiling("atomic sum", 2, n=1))


@pytest.mark.parametrize(
    ("name", "steered", "needs_data"),
    [
        ("elementwise", False, False),
        ("scales by a value", False, False),
        ("indexes by an input", True, False),
        ("branches on a result", True, True),
    ],
)
def test_steering_is_noticed(bodies, runner, name, steered, needs_data):
    assert runner.steering(bodies.tiling(name, n=128)) == (steered, needs_data)
