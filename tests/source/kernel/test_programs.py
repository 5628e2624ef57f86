"""Every way of writing an entry compiles as it stands, and what the model lacks is refused by name."""

import struct

import numpy as np
import pytest

from tiletune.kernels.source.runner import Runner
from tiletune.kernels.source.vendor import VARIABLE
from tiletune.tiling.errors import ProblemError
from tiletune.tiling.source.values import HostTiling

X = np.arange(8, dtype="f4")


def run(kernel, invoke, data=b"", key=0, inputs=None):
    inputs = inputs or {"x": X}
    flat = [each for given in inputs.values() for each in (given if isinstance(given, list) else [given])]
    checked = Runner(kernel, invoke(inputs, {"y": X}), flat).check(HostTiling(key, 1, data, 0))
    assert not checked.errors
    return checked.outputs[0].tolist()


def test_a_file_with_its_own_launch_and_scalar_arguments(source, invoke):
    kernel = source(
        """
        #include "kernel_operator.h"
        #include "acl/acl.h"
        struct Deleter { void operator()(void* at) const { aclrtFree(at); } };
        struct Shift { double by; };
        namespace demo {
        template <class T>
        __global__ __aicore__ void div(__gm__ T* x, uint8_t count, GM_ADDR y, const float scale, Shift shift) {
            for (int i = 0; i < count; ++i) reinterpret_cast<T*>(y)[i] = x[i] * scale + shift.by;
        }
        void launch(aclrtStream stream) { div<float><<<8, nullptr, stream>>>(0, 0, 0, 0, {}); }
        }
        int main() { aclInit(nullptr); }
        """,
        entry_name="div<float>",
    )
    assert run(kernel, invoke, struct.pack("Bfd", 8, 2, 0.5)) == (2 * X + 0.5).tolist()
    described = [(each.name, each.is_pointer) for each in kernel.entry.parameters]
    assert described == [("x", True), ("count", False), ("y", True), ("scale", False), ("shift", False)]


def test_a_plain_struct_dtype_macros_and_a_key_that_must_be_constant(source, invoke):
    kernel = source(
        """
        #include "kernel_operator.h"
        struct Data { int64_t unused; float value; };
        extern "C" __global__ __aicore__ void demo(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
            REGISTER_TILING_DEFAULT(Data);
            GET_TILING_DATA(data, tiling);
        #if TILING_KEY_VAR == 3 && ORIG_DTYPE_X == DT_FLOAT
            for (int i = 0; i < 8; ++i) reinterpret_cast<DTYPE_X*>(y)[i] = data.value;
        #endif
        }
        """,
        dtypes={"x": "float32"},
    )
    assert run(kernel, invoke, struct.pack("qf", 0, 7), key=3) == [7] * 8


def test_a_tensor_list(source, invoke):
    kernel = source(
        """
        #include "kernel_operator.h"
        #include "kernel_operator_list_tensor_intf.h"
        __global__ __aicore__ void demo(GM_ADDR x, GM_ADDR y) {
            AscendC::ListTensorDesc list(x);
            AscendC::TensorDesc<float> second;
            uint64_t shape[4];
            second.SetShapeAddr(shape);
            list.GetDesc(second, 1);
            float* raw = reinterpret_cast<float**>(x + *reinterpret_cast<uint64_t*>(x))[0];
            const float found[] = {1.0f * list.GetSize(), 1.0f * second.GetDim(), 1.0f * shape[0], 1.0f * shape[1],
                                   second.GetDataObj().GetValue(5), list.GetDataPtr<float>(0)[2], raw[3], 0};
            for (int i = 0; i < 8; ++i) reinterpret_cast<float*>(y)[i] = found[i];
        }
        """
    )
    assert run(kernel, invoke, inputs={"x": [X, -X.reshape(2, 4)]}) == [2, 2, 2, 4, -5, 2, 3, 0]


@pytest.mark.parametrize(
    ("call", "named"),
    [("AscendC::BilinearInterpolation(t, t)", "BilinearInterpolation"), ("AscendC::Add(t, t)", "overload of Add")],
)
def test_what_the_model_lacks_is_named_with_its_line(source, call, named):
    kernel = source(f"__global__ __aicore__ void demo() {{\n AscendC::LocalTensor<float> t;\n {call};\n}}")
    with pytest.raises(ProblemError, match=rf"demo\.cpp:3: .*{named}"):
        kernel.program(0)


def test_a_cube_kernel_is_refused_by_name(source):
    with pytest.raises(ProblemError, match="cube"):
        source("__global__ __aicore__ void demo() { AscendC::Mmad(c, a, b, p); }").program(0)


def test_inputs_of_the_wrong_size_are_refused(source, invoke):
    with pytest.raises(ProblemError, match=r"x is float32 of shape \[8\], not float64"):
        Runner(source("__global__ void demo() {}"), invoke({"x": X}, {}), [X.astype(float)])


SIGMOID = """
    #include "kernel_operator.h"
    __global__ __aicore__ void demo(GM_ADDR x, GM_ADDR y) {
        AscendC::TPipe pipe;
        AscendC::LocalTensor<float> t(AscendC::TPosition::VECCALC, 0, 8);
        AscendC::Duplicate(t, 0.0f, 8);
        AscendC::Sigmoid(t[KEY], t, 8);
        for (int i = 0; i < 8; ++i) reinterpret_cast<float*>(y)[i] = t.GetValue(i);
    }
    """.replace("KEY", "TILING_KEY_IS(1)")


@pytest.fixture
def toolkit(tmp_path, monkeypatch):
    """A stand-in for the vendor's library, whose Sigmoid is a given statement."""

    def install(statement):
        root = tmp_path / "toolkit" / "asc"
        files = {
            "include/adv_api/activation/sigmoid.h": """#include "kernel_tensor.h"
                #include "../../../impl/adv_api/detail/sigmoid_impl.h"
                namespace AscendC { template <class T> __aicore__ inline void Sigmoid(
                    const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) { Inner(dst, count); } }""",
            "impl/adv_api/detail/sigmoid_impl.h": f"template <class T> void Inner(T dst, int count) {{ {statement}; }}",
        }
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True)
            (root / name).write_text(text)
        monkeypatch.delenv(VARIABLE)
        monkeypatch.setenv("ASCEND_HOME_PATH", str(root.parent))

    return install


def test_the_users_own_library_is_used_and_findings_stay_in_the_kernel(source, invoke, toolkit):
    toolkit("Duplicate(dst, 42.0f, count)")
    kernel = source(SIGMOID)
    assert run(kernel, invoke) == [42] * 8
    assert kernel.program(0).has_vendor_library
    (error,) = Runner(kernel, invoke({"x": X}, {"y": X}), [X]).check(HostTiling(1, 1, b"", 0)).errors
    assert (error.kind, error.places) == ("misaligned", ["op_kernel/demo.cpp:6"])


def test_a_library_that_needs_more_than_the_model_has_gives_way(source, invoke, toolkit, capsys):
    toolkit("vexp(dst, count)")
    kernel = source(SIGMOID)
    assert run(kernel, invoke) == [0.5] * 8
    assert not kernel.program(0).has_vendor_library
    assert "using tiletune's own routines" in capsys.readouterr().err


def test_a_wrong_library_folder_is_named(source, monkeypatch, tmp_path):
    monkeypatch.setenv(VARIABLE, str(tmp_path))
    with pytest.raises(ProblemError, match=VARIABLE):
        source(SIGMOID).program(0)
