"""Small kernels for the tests. All the bodies of a test file go into one program, and the tiling key picks one."""

import textwrap

import pytest

from tiletune.kernels.source.program import Kernel
from tiletune.kernels.source.runner import Runner
from tiletune.kernels.source.vendor import VARIABLE
from tiletune.tiling.chips import find_platform
from tiletune.tiling.source.folder import read_folder
from tiletune.tiling.source.values import HostTiling, Invocation, Operand

HEAD = """#include "kernel_operator.h"
using namespace AscendC;
template <HardEvent EVENT> void Fence() { SetFlag<EVENT>(EVENT_ID0); WaitFlag<EVENT>(EVENT_ID0); }
template <class T> GlobalTensor<T> Global(GM_ADDR at) { GlobalTensor<T> g; g.SetGlobalBuffer((T*)at); return g; }
template <class T> LocalTensor<T> Take(TPipe& pipe, uint32_t bytes) { TBuf<> b; pipe.InitBuffer(b, bytes);
    return b.Get<T>(); }
"""


def invocation(inputs, outputs):
    """Operands are arrays, lists of them, or None."""

    def operands(name, given):
        arrays = [] if given is None else given if isinstance(given, list) else [given]
        return tuple(Operand(name, array.shape, array.dtype.name) for array in arrays)

    sides = [tuple(operands(name, given) for name, given in side.items()) for side in (inputs, outputs)]
    return Invocation(*sides, {}, {}, (), find_platform("Ascend910B2"))


class Bodies:
    """A body sees the pointers `a`, `b`, `out` and `workspace`, a number `n` and a `pipe`."""

    def __init__(self, folder, bodies):
        self.keys = {name: key for key, name in enumerate(bodies)}
        text = (
            HEAD + "__global__ __aicore__ void bodies(GM_ADDR a, GM_ADDR b, GM_ADDR out, GM_ADDR workspace, int n) {\n"
        )
        self.marked = {}
        for name, body in bodies.items():
            text += f"if (TILING_KEY_IS({self.keys[name]})) {{ TPipe pipe;\n"
            first, lines = text.count("\n") + 1, textwrap.dedent(body).splitlines()
            self.marked[name] = {f"op_kernel/bodies.cpp:{at}" for at, line in enumerate(lines, first) if "// !" in line}
            text += "\n".join(lines) + "\n}\n"
        (folder / "bodies" / "op_kernel").mkdir(parents=True)
        (folder / "bodies" / "op_kernel" / "bodies.cpp").write_text(text + "}\n")
        self.kernel = Kernel(read_folder(folder / "bodies"), None, {})

    def runner(self, a, b, out):
        return Runner(
            self.kernel, invocation({"a": a, "b": b}, {"out": out}), [each for each in (a, b) if each is not None]
        )

    def tiling(self, name, blocks=1, n=0):
        return HostTiling(self.keys[name], blocks, n.to_bytes(4, "little"), 2**16)


@pytest.fixture(autouse=True)
def no_vendor_library(monkeypatch):
    monkeypatch.setenv(VARIABLE, "")


@pytest.fixture(scope="module")
def bodies(request, tmp_path_factory):
    """Of the test file's `BODIES`."""
    return Bodies(tmp_path_factory.mktemp("kernel"), request.module.BODIES)


@pytest.fixture
def invoke():
    return invocation


@pytest.fixture
def source(tmp_path):
    def kernel(text, file="demo.cpp", dtypes=None, **options):
        (tmp_path / "demo" / "op_kernel").mkdir(parents=True, exist_ok=True)
        (tmp_path / "demo" / "op_kernel" / file).write_text(textwrap.dedent(text).lstrip())
        return Kernel(read_folder(tmp_path / "demo"), None, dtypes or {}, **options)

    return kernel
