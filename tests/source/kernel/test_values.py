"""Each name of the API computes what NumPy does."""

from typing import NamedTuple

import numpy as np
import pytest
from scipy import special

N, BYTES = 512, 8192
CPP = {"f2": "half", "f4": "float", "bf": "bfloat16_t", "i1": "int8_t", "u1": "uint8_t", "i2": "int16_t"}
CPP |= {"u2": "uint16_t", "i4": "int32_t", "u4": "uint32_t", "i8": "int64_t"}


class Sample(NamedTuple):
    """`code` turns the tensors `x` and `y` into the start of `z`, which starts as zeros. `t` and `bits` are spare."""

    code: str
    expected: object
    dtype: str = "f4"
    result: str | None = None
    tolerance: float = 0
    low: float = -4


def widen(bits):
    return (bits.astype("u4") << 16).view("f4")


def rows(values, length):
    return values.reshape(-1, length)


def spread(column, copies=8):
    return np.repeat(column, copies)


def packed(holds):
    return np.packbits(holds, bitorder="little")


def half_away(values):
    return np.trunc(values + np.copysign(0.5, values))


def narrowed(values, dtype, mode):
    """To a 16-bit float, by a search among all of them."""
    every = np.arange(0x7C00 if dtype == "f2" else 0x7F80, dtype="u2")
    table = (every.view("f2") if dtype == "f2" else widen(every)).astype(float)
    size = np.abs(values.astype(float))
    below = np.searchsorted(table, size, "right") - 1
    inexact, excess = table[below] != size, 2 * size - table[below] - table[below + 1]
    up = {
        "RINT": (excess > 0) | ((excess == 0) & (below % 2 == 1)),
        "ROUND": excess >= 0,
        "FLOOR": values < 0,
        "CEIL": values > 0,
        "TRUNC": False,
        "ODD": below % 2 == 0,
    }[mode]
    bits = (below + (inexact & up)).astype("u2") | np.signbit(values).astype("u2") << 15
    return bits.view("f2") if dtype == "f2" else bits


def by_score(scores):
    order = np.argsort(-scores, axis=-1, kind="stable")
    return np.take_along_axis(scores, order, -1), order


def gelu(x):
    return 0.5 * x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


def layer_norm(x, y):
    table = rows(x, 64)
    return (table - table.mean(1, keepdims=True)) / np.sqrt(table.var(1, keepdims=True) + 0.01) * y[:64] + y[64:128]


LANE = np.arange(N)
UNARY = {"Abs": np.abs, "Relu": lambda x: np.maximum(x, 0), "Exp": np.exp, "Reciprocal": np.reciprocal}
OF_POSITIVE = {"Ln": np.log, "Sqrt": np.sqrt, "Rsqrt": lambda x: x**-0.5}
BINARY = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Max": np.maximum, "Min": np.minimum}
COMPARISONS = {"LT": np.less, "GT": np.greater, "EQ": np.equal, "LE": np.less_equal, "GE": np.greater_equal}
TO_WHOLE = {"RINT": np.rint, "FLOOR": np.floor, "CEIL": np.ceil, "ROUND": half_away, "TRUNC": np.trunc}
ROUTINES = {
    **{name: getattr(np, name.lower()) for name in ("Tanh", "Sin", "Cos", "Tan", "Sinh", "Cosh")},
    **{name: getattr(np, name.lower()) for name in ("Sign", "Floor", "Ceil", "Trunc")},
    **{"Sigmoid": special.expit, "Silu": lambda x: x * special.expit(x), "Erf": special.erf, "Erfc": special.erfc},
    **{"Gelu": gelu, "FasterGelu": lambda x: x * special.expit(1.702 * x), "Atan": np.arctan, "Asinh": np.arcsinh},
    **{"Round": np.rint, "Frac": lambda x: x - np.trunc(x)},
}
ROUTINES_OF_POSITIVE = {
    "Log": np.log,
    "Log2": np.log2,
    "Log10": np.log10,
    "Acosh": np.arccosh,
    "Lgamma": special.gammaln,
}
ROUTINES_WITHIN_ONE = {"Asin": np.arcsin, "Acos": np.arccos, "Atanh": np.arctanh}
SHAPE = "SoftMaxTiling{}, {8, 64, 8, 60}"
INDICES = "auto i = t.ReinterpretCast<int32_t>(); CreateVecIndex(i, 0, N); auto u = i.ReinterpretCast<uint32_t>();"
SAMPLES = {}


def add(code, expected, *rest, **options):
    sample = Sample(code, expected, *rest, **options)
    SAMPLES[f"{code} {sample.dtype} {sample.result or ''}".strip()] = sample


for dtype, close in (("f2", 1e-3), ("f4", 1e-6)):
    for table, low in ((UNARY, -4), (OF_POSITIVE, 0.1)):
        for name, function in table.items():
            add(f"{name}(z, x, N)", lambda x, y, f=function: f(x), dtype, tolerance=close, low=low)
    add("Div(z, x, y, N)", np.divide, dtype)
    add("LeakyRelu(z, x, T(0.25), N)", lambda x, y: np.where(x > 0, x, x / 4), dtype)
    add("AddRelu(z, x, y, N)", lambda x, y: np.maximum(x + y, 0), dtype)
    add("SubRelu(z, x, y, N)", lambda x, y: np.maximum(x - y, 0), dtype)
    add("Adds(z, y, T(0), N); Axpy(z, x, T(2), N)", lambda x, y: 2 * x + y, dtype)
    add("Duplicate(z, T(1), N); MulAddDst(z, x, y, N)", lambda x, y: x * y + 1, dtype, tolerance=10 * close)
    add("Duplicate(z, T(2), N); FusedMulAdd(z, x, y, N)", lambda x, y: 2 * x + y, dtype)
    add("Duplicate(z, T(2), N); FusedMulAddRelu(z, x, y, N)", lambda x, y: np.maximum(2 * x + y, 0), dtype)
    add("ReduceSum(z, x, t, 300)", lambda x, y: x[:300].sum(dtype=float), dtype, tolerance=4 * close, low=0)
    add(
        "ReduceSum(z, x, t, 50, 3, 8)",
        lambda x, y: rows(x, 256 // x.itemsize)[:3, :50].sum(dtype=float),
        dtype,
        tolerance=4 * close,
        low=0,
    )
    for name, which in (("Max", np.argmax), ("Min", np.argmin)):
        add(
            f"Reduce{name}(z, x, t, 300, true)",
            lambda x, y, f=which: [x[f(x[:300])], np.array(f(x[:300]), f"u{x.itemsize}").view(x.dtype)],
            dtype,
        )
    add(
        "Compare(bits, x, y, CMPMODE::LT, N); Select(z, bits, x, y, SELMODE::VSEL_TENSOR_TENSOR_MODE, N)",
        np.minimum,
        dtype,
    )
    add(
        "CompareScalar(bits, x, T(1), CMPMODE::GT, N); Select(z, bits, y, T(7), SELMODE::VSEL_TENSOR_SCALAR_MODE, 500)",
        lambda x, y: np.where(x > 1, y, 7)[:500],
        dtype,
    )
    add("Brcb(z, x, 3, {1, 8})", lambda x, y: spread(x[:24], 32 // x.itemsize), dtype)
    add(
        f"{INDICES} Muls(i, i, -int(sizeof(T)), N); Gather(z, x, u, (N - 1) * sizeof(T), N)",
        lambda x, y: x[::-1],
        dtype,
    )
    add(
        f"{INDICES} Sort<T, true>(t[1024], x, u, y, 4); Extract(z, u, t[1024], 4)",
        lambda x, y: by_score(x[:128])[0],
        dtype,
    )
    for table, low in ((ROUTINES, -4), (ROUTINES_OF_POSITIVE, 1.1)):
        for name, function in table.items():
            add(f"{name}(z, x, N)", lambda x, y, f=function: f(x.astype(float)), dtype, tolerance=2 * close, low=low)
    for name, function in ROUTINES_WITHIN_ONE.items():
        add(f"Muls(x, x, T(0.125), N); {name}(z, x, N)", lambda x, y, f=function: f(x / 8), dtype, tolerance=2 * close)
    add("Power(z, x, y, N)", np.power, dtype, tolerance=close, low=0.5)
    add("Power(z, x, T(3), N)", lambda x, y: x**3, dtype, tolerance=close)
    add("Power(z, T(2), y, N)", lambda x, y: 2**y, dtype, tolerance=close)
    add("SwiGLU(z, x, y, 1.0f, N)", lambda x, y: x * y * special.expit(y), dtype, tolerance=4 * close)
    add("GeGLU(z, x, y, N)", lambda x, y: x * gelu(y.astype(float)), dtype, tolerance=4 * close)
    add(
        "Sum(z, x, SumParams{4, 128, 100})",
        lambda x, y: rows(x, 128)[:, :100].sum(1, float),
        dtype,
        tolerance=4 * close,
        low=0,
    )
    add(
        "Mean<T, float>(z, x, {4, 128, 100})",
        lambda x, y: rows(x, 128)[:, :100].mean(1, float),
        dtype,
        tolerance=4 * close,
    )
    add(
        "uint32_t to[] = {5, 48}, from[] = {5, 1}; Broadcast<T, 2, 1>(z, x, to, from)",
        lambda x, y: spread(x[:5], 48),
        dtype,
    )
    add(
        "uint32_t to[] = {5, 48}, from[] = {1, 48}; Broadcast<T, 2, 0>(z, x, to, from)",
        lambda x, y: np.tile(x[:48], 5),
        dtype,
    )
    add(
        f"SoftMax<T>(t, x, {SHAPE}); for (int r = 0; r < 8; ++r) Adds(z[r * 64], t[r * 64], T(0), 60)",
        lambda x, y: np.pad(special.softmax(rows(x, 64)[:, :60].astype(float), 1), ((0, 0), (0, 4))),
        dtype,
        tolerance=2 * close,
    )
    add(f"SoftMax<T>(t, y, z, x, {SHAPE})", lambda x, y: spread(rows(x, 64)[:, :60].max(1), 32 // x.itemsize), dtype)
    add("CumSum<T>(z, t, x, {4, 128})", lambda x, y: rows(x, 128).cumsum(1, float), dtype, tolerance=4 * close, low=0)

for dtype in ("f2", "f4", "i2", "i4"):
    for name, function in BINARY.items():
        add(f"{name}(z, x, y, N)", function, dtype)
        if name != "Sub":
            add(f"{name}s(z, x, T(3), N)", lambda x, y, f=function: f(x, x.dtype.type(3)), dtype)
    add("CreateVecIndex(z, T(-5), 300)", lambda x, y: np.arange(-5, 295), dtype)
    add("ArithProgression<T>(z, T(7), T(3), 300)", lambda x, y: 7 + 3 * np.arange(300), dtype)
    add("Arange<T>(z[1], T(7), T(-3), 5)", lambda x, y: np.array([0, 7, 4, 1, -2, -5, 0]), dtype)

for dtype in ("i2", "u2", "i4"):
    add("And(z, x, y, N)", np.bitwise_and, dtype)
    add("Or(z, x, y, N)", np.bitwise_or, dtype)
    add("Not(z, x, N)", lambda x, y: ~x, dtype)
    add("ShiftLeft(z, x, T(3), N)", lambda x, y: x << 3, dtype)
    add("ShiftRight(z, x, T(3), N)", lambda x, y: x >> 3, dtype)

# Eighths make ties, and so tell the roundings apart.
EIGHTHS = (
    "Muls(x, x, T(8), N); Cast(t.ReinterpretCast<int>(), x, RoundMode::CAST_RINT, N); SetDeqScale(half(1)); "
    "Cast(x, t.ReinterpretCast<int>(), RoundMode::CAST_NONE, N); Muls(x, x, T(0.125), N);"
)
for mode, function in TO_WHOLE.items():
    for dtype, result in (("f4", "i4"), ("f4", "i8"), ("f4", "i2"), ("f4", "f4"), ("f2", "i1"), ("f2", "i2")):
        add(
            f"{EIGHTHS} Cast(z, x, RoundMode::CAST_{mode}, N)",
            lambda x, y, f=function: f(np.rint(x * 8) / 8),
            dtype,
            result,
        )
for mode in (*TO_WHOLE, "ODD"):
    for result in ("f2", "bf"):
        add(
            f"Cast(z, x, RoundMode::CAST_{mode}, N)",
            lambda x, y, to=result, how=mode: narrowed(x, to, how),
            "f4",
            result,
        )
        add(  # with 12 bits, a quarter or more are ties or exact
            f"auto i = x.ReinterpretCast<uint32_t>(); ShiftRight(i, i, 12u, N); ShiftLeft(i, i, 12u, N); "
            f"Cast(z, x, RoundMode::CAST_{mode}, N)",
            lambda x, y, to=result, how=mode: narrowed((x.view("u4") >> 12 << 12).view("f4"), to, how),
            "f4",
            result,
        )
for dtype, result in (("f2", "f4"), ("i1", "f2"), ("u1", "f2"), ("i2", "f4"), ("i4", "f4"), ("i4", "i8"), ("i8", "f4")):
    add("Cast(z, x, RoundMode::CAST_NONE, N)", lambda x, y, to=result: x.astype(to), dtype, result)
add("Cast(z, x, RoundMode::CAST_NONE, N)", lambda x, y: widen(x), "bf", "f4")
add("Cast(z, x, RoundMode::CAST_NONE, N)", lambda x, y: x.clip(-(2**15), 2**15 - 1), "i4", "i2")
add("Muls(x, x, T(64), N); Cast(z, x, RoundMode::CAST_NONE, N)", lambda x, y: np.rint(x * 64).clip(0, 255), "f2", "u1")
add("Muls(x, x, 3e4f, N); Cast(z, x, RoundMode::CAST_NONE, N)", lambda x, y: (x * 30000).astype("f2"), "f4", "f2")
add(
    "Muls(x, x, 1e-6f, N); Cast(z, x, RoundMode::CAST_NONE, N)",
    lambda x, y: (x * np.float32(1e-6)).astype("f2"),
    "f4",
    "f2",
)
add(
    "Muls(x, x, T(4), N); auto i = t.ReinterpretCast<int4b_t>(); Cast(i, x, RoundMode::CAST_RINT, N); "
    "Cast(z, i, RoundMode::CAST_NONE, N)",
    lambda x, y: np.rint(x * 4).clip(-8, 7),
    "f2",
)
for name, function in {**COMPARISONS, "NE": np.not_equal}.items():
    add(
        f"Max(y, x, y, N); Compare(z, x, y, CMPMODE::{name}, N)",
        lambda x, y, f=function: packed(f(x, np.maximum(x, y))),
        "f4",
        "u1",
    )

# The other two overloads, and the mask register.
add("Add(z, x, y, 20, 8, {1, 1, 1, 8, 8, 8})", lambda x, y: (x + y) * (LANE % 64 < 20))
add(
    "uint64_t m[] = {0x5555555555555555, 1}; Abs(z, x, m, 4, {1, 1, 8, 8})",
    lambda x, y: abs(x) * ((LANE % 2 == 0) & (LANE % 128 <= 64)),
    "f2",
)
add("Add(z, x, z, 64, 8, {1, 1, 1, 0, 8, 0})", lambda x, y: rows(x, 64).cumsum(0)[-1])
add("Mul(z, x, y, 64, 8, {1, 1, 0, 8, 8, 1})", lambda x, y: rows(x, 64) * np.tile(rows(y, 8)[:8], 8))
add("Muls(z, x, 2.0f, 64, 1, {1, 2, 8, 8})", lambda x, y: 2 * rows(x, 8)[:16:2])
add(
    "SetMaskCount(); SetVectorMask<T, MaskMode::COUNTER>(100); Exp<T, false>(z, x, MASK_PLACEHOLDER, 1, {}); "
    "SetMaskNorm(); ResetMask()",
    lambda x, y: np.exp(x) * (LANE < 100),
    tolerance=1e-6,
)
add("SetVectorMask<T>(5); Adds<T, false>(z, x, 1.0f, 64, 2, {})", lambda x, y: (x + 1) * (LANE % 64 < 5) * (LANE < 128))
add(
    "SetVectorMask<T>(5); Abs(t, x, 8); Abs<T, false>(z, x, MASK_PLACEHOLDER, 1, {})", lambda x, y: abs(x) * (LANE < 64)
)
add("Duplicate(z, 3.0f, 10, 2, 1, 4)", lambda x, y: 3 * (LANE % 32 < 10) * (LANE < 64))
add("Cast(z, x, RoundMode::CAST_NONE, 64, 8, {1, 1, 8, 4})", lambda x, y: x, "f2", "f4")
add("Copy(z, x, 64, 4, {1, 1, 8, 0})", lambda x, y: np.tile(x[:64], 4))
add(
    "SetMaskCount(); SetVectorMask<T, MaskMode::COUNTER>(80); "
    "Copy<T, false>(z, x, MASK_PLACEHOLDER, 3, {1, 1, 10, 0}); SetMaskNorm(); ResetMask()",
    lambda x, y: np.tile(x[:80], 3),
)
add("Compare(z, x, y, CMPMODE::LT, 100)", lambda x, y: packed((x < y) & (LANE < 64)), "f4", "u1")
add(
    "Compare(bits, x, y, CMPMODE::LT, 64); Select(z, bits, x, y, SELMODE::VSEL_CMPMASK_SPR, N)",
    lambda x, y: np.where(np.tile((x < y)[:64], 8), x, y),
)
add(
    "Compare(x, y, CMPMODE::GT, 64, {}); Select<T, SELMODE::VSEL_CMPMASK_SPR>(z, x, y, 1, {})",
    lambda x, y: np.maximum(x, y)[:64],
)

add("WholeReduceSum(z, x, 50, 8, 1, 1, 8)", lambda x, y: rows(x, 64)[:, :50].sum(1), tolerance=1e-5)
add("RepeatReduceSum(z, x, 8, 50, 0, 1, 1, 8)", lambda x, y: rows(x, 64)[:, :50].sum(1), tolerance=1e-5)
add(
    "WholeReduceMax(z, x, 64, 8, 1, 1, 8)",
    lambda x, y: np.stack([rows(x, 64).max(1), rows(x, 64).argmax(1).astype("u4").view("f4")], 1),
)
add("WholeReduceMin(z, x, 64, 8, 1, 1, 8, ReduceOrder::ORDER_ONLY_VALUE)", lambda x, y: rows(x, 64).min(1))
add("BlockReduceSum(z, x, 8, 64, 1, 1, 8)", lambda x, y: rows(x, 8).sum(1), tolerance=1e-5)
add("BlockReduceMax(z, x, 4, 128, 1, 1, 8)", lambda x, y: rows(x, 16).max(1), "f2")
add("BlockReduceMin(z, x, 8, 64, 1, 1, 8)", lambda x, y: rows(x, 8).min(1))
add("PairReduceSum(z, x, 8, 64, 1, 1, 8)", lambda x, y: x[::2] + x[1::2])
add("ReduceSum(t, x, t, N); z.SetValue(0, GetAccVal<T>())", lambda x, y: x.sum(), tolerance=1e-5, low=0)
add("uint32_t s[] = {8, 64}; ReduceMax<T, Pattern::Reduce::AR>(z, x, bits, s, true)", lambda x, y: rows(x, 64).max(1))
add(
    "uint32_t s[] = {7, 64}; ReduceSum<T, Pattern::Reduce::RA>(z, x, bits, s, true)",
    lambda x, y: rows(x, 64)[:7].sum(0),
    tolerance=1e-5,
)

for pattern, kept in {1: np.s_[::2], 2: np.s_[1::2], 3: np.s_[::4], 6: np.s_[3::4]}.items():
    add(f"uint64_t c; GatherMask(z, x, {pattern}, false, 0, {{1, 8, 8, 0}}, c)", lambda x, y, kept=kept: x[kept])
add(
    "uint64_t c; Compare(bits, x, y, CMPMODE::LT, N); "
    "GatherMask(z[8], x, bits.ReinterpretCast<uint32_t>(), true, 300, {1, 1, 8, 8}, c); z.SetValue(0, c)",
    lambda x, y: [(x < y)[:300].sum(), *[0] * 7, *x[:300][(x < y)[:300]]],
)
add("Transpose(z, x)", lambda x, y: rows(x[:256], 16).T, "f2")
add(
    "uint64_t to[16], from[16]; for (int r = 0; r < 16; ++r) { from[r] = x[32 * r].GetPhyAddr(); "
    "to[r] = z[8 * r].GetPhyAddr(); } TransDataTo5HD<T>(to, from, {false, false, 4, 16, 1})",
    lambda x, y: rows(x, 32).T,
)
add(
    f"{INDICES} Sort32(t[1024], x, u, 2); Extract(y, z, t[1024], 2)",
    lambda x, y: by_score(rows(x[:64], 32))[1] + [[0], [32]],
    "f4",
    "u4",
)
add(
    f"{INDICES} auto s = t[1024]; Sort32(s, x, u, 3); uint16_t c[] = {{32, 32, 32, 0}}; "
    f"MrgSort(y, {{s, s[64], s[128], s}}, {{c, false, 7, 1}}); Extract(z, u, y, 3)",
    lambda x, y: by_score(x[:96])[0],
)
add(
    "TopK<T>(z, t.ReinterpretCast<int>(), x, {}, {}, 8, {}, {4, 128, 100})",
    lambda x, y: by_score(rows(x, 128)[:, :100])[0][:, :8],
)
add(
    "TopK<T>(t, z, x, {}, {}, 8, {}, {4, 128, 100}, false)",
    lambda x, y: by_score(-rows(x, 128)[:, :100])[1][:, :8],
    "f4",
    "i4",
)
add(
    "LayerNormTiling l; l.bLength = 1; l.sLength = 8; l.hLength = l.originalHLength = 64; "
    "LayerNorm<T>(z, t, t[8], x, y, y[64], 0.01f, l)",
    layer_norm,
    tolerance=1e-5,
)
add(
    "SoftmaxGrad<T>(z, x, y, SoftMaxTiling{}, false, {8, 64, 8, 64})",
    lambda x, y: (rows(x, 64) - rows(x * y, 64).sum(1, keepdims=True)) * rows(y, 64),
    tolerance=1e-4,
)
add(
    "SoftMaxTiling s; SoftMaxShapeInfo i{8, 64, 8, 64}; SoftmaxFlashV2<T>(x, z, t, x, t[64], z, t, s, i); "
    "SoftmaxFlashV2<T, true>(y, z, t, y, t[64], z, t, s, i)",
    lambda x, y: spread(1 / special.softmax(np.hstack([rows(x, 64), rows(y, 64)]), 1).max(1)),
    tolerance=1e-5,
)
add("AscendQuant(z, x, 16.0f, 2.0f, N)", lambda x, y: np.rint(x * 16 + 2), "f2", "i1")
add("ClampMax(z, x, bits, 1.0f, N)", lambda x, y: np.minimum(x, 1))
add("Fmod(z, x, y, N)", np.fmod, tolerance=1e-6)

add("z.SetSize(N); z = x * y", np.multiply)
add("x.SetSize(N); z = x < y", lambda x, y: packed(x < y), "f4", "u1")
add(
    "Cast(bits, y, RoundMode::CAST_FLOOR, N); SelectWithBytesMask(z, x, T(9), bits, bits, {4, 64, 128})",
    lambda x, y: np.where(rows(y, 128)[:, :64] < 1, rows(x, 64)[:4], 9),
    "f2",
)

# Transfers, and the scalar unit.
LOADED = "; PipeBarrier<PIPE_ALL>()"
add(f"DataCopy(z, Global<T>(a), 21){LOADED}", lambda x, y: x * (LANE < 16))
add(f"DataCopy(z, Global<T>(a), DataCopyParams(3, 1, 2, 0)){LOADED}", lambda x, y: rows(x, 8)[:9:3])
add(
    f"DataCopyPad(z, Global<T>(a), {{2, 20, 4, 0, 0}}, {{true, 1, 2, 9.0f}}){LOADED}",
    lambda x, y: [9, *x[:5], 9, 9, 9, *x[6:11], 9, 9],
)
add("DataCopy(z, x, DataCopyParams(2, 1, 0, 1))", lambda x, y: [*x[:8], *[0] * 8, *x[8:16]])
add("for (int i = 0; i < N; ++i) z(i) = x.GetValue(i) * Global<T>(b).GetValue(i)", np.multiply, "f2")
add("z.SetValue(0, ToFloat(x.GetValue(3)))", lambda x, y: widen(x[3:4]), "bf", "f4")
add(
    "z.SetValue(0, ScalarCast<float, int32_t, RoundMode::CAST_FLOOR>(x.GetValue(3)))",
    lambda x, y: np.floor(x[3]),
    "f4",
    "i4",
)
add(
    "z.SetValue(0, ScalarGetCountOfValue<1>(0xF1) + 10 * ScalarGetSFFValue<0>(7) + 100 * ScalarCountLeadingZero(8))",
    lambda x, y: 6035,
    "i4",
)

BODIES = {
    name: f"""
    using T = {CPP[sample.dtype]}; using R = {CPP[sample.result or sample.dtype]}; constexpr int N = {N};
    auto x = Take<T>(pipe, {BYTES}), y = Take<T>(pipe, {BYTES}), t = Take<T>(pipe, {BYTES});
    auto z = Take<R>(pipe, {BYTES}); auto bits = Take<uint8_t>(pipe, {4 * BYTES});
    DataCopy(x, Global<T>(a), N); DataCopy(y, Global<T>(b), N); Duplicate(z.ReinterpretCast<int>(), 0, {BYTES // 4});
    PipeBarrier<PIPE_ALL>();
    {sample.code};
    PipeBarrier<PIPE_ALL>(); DataCopy(Global<R>(out), z, {BYTES} / sizeof(R));"""
    for name, sample in SAMPLES.items()
}


def random_values(rng, sample):
    if sample.dtype[0] in "iu":
        limits = np.iinfo(sample.dtype)
        return rng.integers(limits.min, limits.max, N, sample.dtype)
    values = rng.uniform(sample.low, 4, N).astype("f4")
    return (values.view("u4") >> 16).astype("u2") if sample.dtype == "bf" else values.astype(sample.dtype)


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.filterwarnings("ignore:overflow")
def test_the_api_computes_what_numpy_does(bodies, name):
    sample, rng = SAMPLES[name], np.random.default_rng(0)
    x, y = random_values(rng, sample), random_values(rng, sample)
    result = np.dtype((sample.result or sample.dtype).replace("bf", "u2"))
    checked = bodies.runner(x, y, np.empty(BYTES // result.itemsize, result)).check(bodies.tiling(name))
    assert not checked.errors
    expected, (output,) = np.ravel(sample.expected(x, y)), checked.outputs
    np.testing.assert_allclose(output[: len(expected)], expected, sample.tolerance, sample.tolerance)
    assert not output[len(expected) :].any()
