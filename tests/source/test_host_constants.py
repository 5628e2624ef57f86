"""A host's integer constants as knobs."""

import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tiletune.tiling.chips import find_platform
from tiletune.tiling.errors import ProblemError
from tiletune.tiling.source.expressions import evaluate
from tiletune.tiling.source.folder import read_folder
from tiletune.tiling.source.host import Host
from tiletune.tiling.source.values import HostError, Setting

HOST = """\
#include "../op_kernel/shared.h"
#define LANES 8
#define USES_TAIL 1
namespace sizes {
constexpr int64_t KIB =
    1024;
static const uint32_t TILE = 4 * KIB;  // derived
}
const int UNUSED = 3, OTHER = 4;
constexpr int NEVER_READ = 9;
constexpr uint8_t SMALL{7};
constexpr int BUFFERS = 2;
constexpr int HALF_RANK = 2;
constexpr int RANK = 2 * HALF_RANK;
constexpr int MODE = 1;
constexpr int WIDTH = 6;
constexpr size_t INPUT_X = 0;
constexpr int IN_TABLE = 30;
static const std::map<int, int> TABLE = {{0, IN_TABLE}};
struct Plan {
    static constexpr int ROWS = 16;
    int bits : WIDTH;
};
static int First() { const int step = 1; return step; }
static int Second() { const int step = 2; return step; }

static ge::graphStatus Tile(gert::TilingContext* context) {
    constexpr int64_t depth = 3;
    const int64_t twice = 2 * depth;
    const int64_t size = context->GetInputShape(INPUT_X)->GetStorageShape().GetShapeSize();
    int dims[RANK] = {};
    switch (size) { case MODE: dims[0] = NEVER_READ; }
#if USES_TAIL
    OP_CHECK_IF(twice > 100, OP_LOGE(context, "too deep"), return ge::GRAPH_FAILED);
#endif
    for (volatile int at = 0; at < 64; at = at + LANES) {}
    const int64_t& least = std::min(size, depth);
    const int64_t seen[] = {sizes::TILE, Plan::ROWS, twice, LANES, TABLE.at(0), First(), Second(), SMALL, least,
                            BUFFERS * ALIGN + WIDTH + dims[0]};
    static_assert(sizes::TILE % 2 == 0 && Plan::ROWS > 1, "two halves");
    uint32_t cores = 4;
    uint32_t product = 1;
    product *= 2;
    constexpr int SHORT_ROW = 64;
    constexpr int KEY_SHORT = 3;
    context->SetTilingKey(size <= SHORT_ROW ? KEY_SHORT : 0);
    context->SetBlockDim(cores * product);
    return context->GetRawTilingData()->Append(seen, 10);
}
struct Sized : ops::OpDef {
    explicit Sized(const char* name) : OpDef(name) {
        Input("x").DataType({ge::DT_FLOAT});
        AICore().SetTiling(Tile);
    }
};
OP_ADD(Sized);
"""
BASELINE = (4096, 16, 6, 8, 30, 1, 2, 7, 3, 70)


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sized")
    files = {
        "op_host/sized.cpp": HOST,
        "op_kernel/shared.h": "constexpr int ALIGN = 32;\n",
        "op_kernel/sized.cpp": '#include "shared.h"\nconstexpr int32_t BUFFERS = 2;\n__global__ void sized() {}\n',
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return Host(read_folder(folder))


@pytest.fixture
def call(host):
    return host.bind(find_platform("Ascend910B2"), [[50]], "float32")


def test_the_knobs_are_the_constants_that_a_call_reads(host, call):
    assert struct.unpack("<10q", host.tiling(call).data) == BASELINE
    assert host.constants_read(call) == {
        **{"LANES": 8, "KIB": 1024, "TILE": 4096, "SMALL": 7, "IN_TABLE": 30, "ROWS": 16},
        **{
            "step@sized.cpp:24": 1,
            "step@sized.cpp:25": 2,
            "depth": 3,
            "twice": 6,
            "cores@sized.cpp:41": 4,
            "SHORT_ROW": 64,
        },
    }
    assert ("TILE", 4096, "op_host/sized.cpp:7", None, None) in host.constants
    assert ("NEVER_READ", 9, "op_host/sized.cpp:10", None, None) in host.constants


@pytest.mark.parametrize(
    ("changed", "effects"),
    [
        ({"KIB": 100}, {0: 400}),
        ({"KIB": 100, "TILE": 6}, {0: 6}),
        ({"ROWS": 2}, {1: 2}),
        ({"depth": 10}, {2: 20, 8: 10}),
        ({"LANES": 32}, {3: 32}),
        ({"IN_TABLE": -1}, {4: -1}),
        ({"step@sized.cpp:25": 9}, {6: 9}),
        ({"SMALL": 255}, {7: 255}),
    ],
)
def test_a_constant_changes_with_all_that_is_derived_from_it(host, call, changed, effects):
    seen = struct.unpack("<10q", host.tiling(call, Setting(constants=changed)).data)
    assert seen == tuple(effects.get(at, value) for at, value in enumerate(BASELINE))


@pytest.mark.parametrize(
    ("name", "why", "in_kernel"),
    [
        ("RANK", "length of an array", None),
        ("HALF_RANK", "RANK is derived from it", None),
        ("MODE", "case label", None),
        ("KEY_SHORT", "names a kernel", None),
        ("USES_TAIL", "preprocessor", None),
        ("WIDTH", "compiler needs it", None),
        ("INPUT_X", "index of an operand", None),
        ("BUFFERS", "kernel compiles it in", "op_kernel/sized.cpp:2"),
        ("ALIGN", "kernel compiles it in", "op_kernel/shared.h:1"),
    ],
)
def test_a_constant_that_cannot_change_says_why(host, call, name, why, in_kernel):
    assert [each.in_kernel for each in host.constants if each.name == name] == [in_kernel]
    with pytest.raises(ProblemError, match=rf"{name} \(op_.*\) is no knob: .*{why}"):
        host.tiling(call, Setting(constants={name: 3}))


def test_a_threshold_of_the_key_and_a_variable_that_is_only_read_are_knobs(host, call):
    baseline, changed = host.tilings(call, [Setting(), Setting(constants={"SHORT_ROW": 32, "cores@sized.cpp:41": 6})])
    assert [(each.key, each.block_dim) for each in (baseline, changed)] == [(3, 8), (0, 12)]


def test_a_value_that_a_static_assert_forbids_is_refused(host, call):
    with pytest.raises(HostError, match="a static_assert fails: two halves"):
        host.tiling(call, Setting(constants={"TILE": 5}))


def test_bad_values_cost_only_their_own_calls(host, call):
    settings = [Setting(constants=each) for each in ({"depth": 51}, {"LANES": 0}, {"SMALL": 256}, {"ROWS": 16}, {})]
    refused, endless, too_large, same, baseline = host.tilings(call, settings)
    assert str(refused).endswith("op_host/sized.cpp:34)")
    assert isinstance(endless, HostError)
    assert "does not finish" in str(endless)
    assert "cannot hold 256" in str(too_large)
    assert same == baseline


@given(st.integers(-99, 99), st.integers(1, 99), st.integers(0, 9))
def test_expressions_divide_as_cpp_does(first, second, shift):
    text = f"static_cast<int64_t>(ns::A) / {second}LL + (uint32_t)(0x1U << {shift}) * sizeof(int16_t) - 010"
    assert evaluate(text, {"A": first}) == int(first / second) + 2 ** (shift + 1) - 8


@pytest.mark.parametrize("text", ["1.5", "f(1)", "a.b", "1 / 0", "B", "sizeof(Plan)", "1 < 2", "2 ** 99", ""])
def test_other_expressions_have_no_value(text):
    assert evaluate(text, {}) is None
