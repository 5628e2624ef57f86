"""Kernels that are launched directly, from PyTorch or with `<<<>>>`, and described by their `tiletune.toml`."""

import numpy as np
import pytest

import tiletune
from tiletune.kernels.source.vendor import VARIABLE

X = np.arange(8, dtype="f4")
KERNEL = r"""
#include "kernel_operator.h"
struct Plan { uint8_t count; int64_t step; };
template <class T> void Step(GM_ADDR y, GM_ADDR x, Plan plan) {
    for (int i = 0; i < plan.count; ++i) ((T*)y)[i] = ((T*)x)[i] + plan.step;
}
template <class T> __global__ __aicore__ void by_value(GM_ADDR y, GM_ADDR x, Plan plan) { Step<T>(y, x, plan); }
__global__ __aicore__ void by_cast(GM_ADDR tiling, GM_ADDR x, GM_ADDR y) { Step<float>(y, x, *(Plan*)tiling); }
#define DECLARE(T) \
    __global__ __aicore__ void in_place_##T(GM_ADDR x, uint8_t count, \
                                            int64_t step) { Step<T>(x, x, {count, step}); }
DECLARE(half)
DECLARE(float)
"""
TILING = "[tiling]\nblock_dim = 1\ncount = 'size(x)'\nstep = 3\n"
Y = "\n[outputs]\ny = 'x'\n"
IN_PLACE = "entry = {float16 = 'in_place_half', float32 = 'in_place_float'}\n[outputs]\nx = 'x'\n"


@pytest.fixture
def problem(tmp_path):
    def make(settings, kernel=KERNEL, dtype="float32"):
        files = {"op_kernel/step.cpp": kernel, "op_host/step.cpp": "at::Tensor step(at::Tensor);"}
        for name, text in (files | ({"tiletune.toml": settings + TILING} if settings else {})).items():
            (tmp_path / "step" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "step" / name).write_text(text)
        return {"op": tmp_path / "step", "shapes": [[8]], "dtype": dtype, "platform": "Ascend910B2"}

    return make


@pytest.mark.parametrize(
    ("settings", "dtype"),
    [("entry = 'by_value<DTYPE_X>'" + Y, "float16"), ("entry = 'by_cast'" + Y, "float32"), (IN_PLACE, "float16")],
)
def test_arguments_come_in_any_order_and_form(problem, settings, dtype):
    (y,) = tiletune.run(problem(settings, dtype=dtype), [X.astype(dtype)])
    assert y.tolist() == (X + 3).tolist()


def test_the_settings_declare_a_struct_that_the_kernel_does_not(problem):
    kernel = KERNEL.replace("*(Plan*)tiling", "{tiling[0], tiling[2]}")
    with pytest.raises(tiletune.ProblemError, match="struct = "):
        tiletune.run(problem("entry = 'by_cast'" + Y, kernel), [X])
    (y,) = tiletune.run(problem("entry = 'by_cast'\nstruct = 'int8_t count; int16_t step;'" + Y, kernel), [X])
    assert y.tolist() == (X + 3).tolist()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (None, "has no tiling function with an OpDef"),
        (Y, "it has by_value, by_cast"),
        ("entry = 'by_cast(); //'" + Y, "entry must be a function's name"),
        ("entry = {float16 = 'by_cast'}" + Y, "none for float32"),
        ("entry = {float32 = 'by_cast', float16 = 'in_place_half'}" + Y, "take different arguments"),
        ("entry = 'in_place_float'" + Y, "the kernel's tensors are x"),
    ],
)
def test_wrong_settings_name_their_cause(problem, settings, cause):
    with pytest.raises(tiletune.ProblemError, match=cause):
        tiletune.run(problem(settings), [X])


def test_a_record_is_stale_under_another_vendor_library(problem, tmp_path, monkeypatch):
    silu = "AscendC::LocalTensor<float> t(AscendC::TPosition::LCM, 0, 8); Duplicate(t, 0.0f, 8); Silu(t, t, 8);"
    kernel = KERNEL.replace("for (", silu + " for (")
    tuned = problem("entry = 'by_cast'" + Y, kernel)
    tiletune.tune(tuned)
    assert tiletune.tune(tuned).cached
    header = tmp_path / "asc/include/adv_api/activation/silu.h"
    header.parent.mkdir(parents=True)
    header.write_text("namespace AscendC { template <class T> void Silu(LocalTensor<T>, LocalTensor<T>, int) {} }")
    monkeypatch.setenv(VARIABLE, str(tmp_path / "asc"))
    assert not tiletune.tune(tuned).cached
