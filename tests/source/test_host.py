"""Calling an operator's own host: its definition, its contexts, its structs, and what happens when it goes wrong."""

import struct

import pytest

from tiletune.tiling.chips import find_platform
from tiletune.tiling.errors import ProblemError
from tiletune.tiling.source.diagnostics import CompileError
from tiletune.tiling.source.folder import read_folder
from tiletune.tiling.source.host import Host
from tiletune.tiling.source.values import HostError, Setting

B2, A3 = find_platform("Ascend910B2"), find_platform("Ascend910_9382")
KERNEL = 'extern "C" __global__ __aicore__ void probe(GM_ADDR x) {}\n'
DEFINITION = """
#include "register/op_def_registry.h"
using namespace ge;
struct Probe : ops::OpDef {
    explicit Probe(const char* name) : OpDef(name) {
        Input("x").ParamType(ops::REQUIRED).DataType({DT_FLOAT16, DT_FLOAT16, DT_FLOAT16, DT_FLOAT});
        Input("gain").ParamType(ops::OPTIONAL).DataType({DT_FLOAT, DT_FLOAT16, DT_FLOAT16, DT_FLOAT});
        Input("parts").ParamType(ops::DYNAMIC).DataType({DT_INT32, DT_INT32, DT_INT32, DT_INT32});
        Input("axes").ParamType(ops::OPTIONAL).DataTypeList({DT_INT64, DT_INT32}).ValueDepend(ops::OPTIONAL);
        Output("y").ParamType(ops::REQUIRED).DataType({DT_FLOAT16, DT_FLOAT16, DT_INT8, DT_FLOAT}).InitValue(0);
        Attr("act").AttrType(ops::OPTIONAL).String("tile");
        Attr("scale").AttrType(ops::OPTIONAL).Float(0.1f);
        Attr("pads").AttrType(ops::OPTIONAL).ListInt({1, 2});
        Attr("to_int8").AttrType(ops::OPTIONAL).Bool(false);
        ops::OpAICoreConfig a3;
        a3.Input("x").DataType({DT_BF16, DT_BF16, DT_BF16, DT_FLOAT});
        AICore().AddConfig("ascend910b").AddConfig("ascend910_93", a3);
    }
};
OP_ADD(Probe);

static graphStatus Shapes(gert::InferShapeContext* context) {
    *context->GetOutputShape(0) = {context->GetInputShape(0)->GetShapeSize(), 2};
    return GRAPH_SUCCESS;
}
static graphStatus Types(gert::InferDataTypeContext* context) {
    return context->SetOutputDataType(0, *context->GetAttrs()->GetBool(3) ? DT_INT8 : context->GetInputDataType(0));
}
IMPL_OP_INFERSHAPE(Probe).InferShape(Shapes).InferDataType(Types);
"""
TILING = """\
#include "../op_kernel/plain.h"
#include "shared/cores.h"
#include "tiling/tiling_api.h"
namespace optiling {
BEGIN_TILING_DATA_DEF(Inner)
TILING_DATA_FIELD_DEF(uint16_t, count);
END_TILING_DATA_DEF;
BEGIN_TILING_DATA_DEF(ProbeData)
TILING_DATA_FIELD_DEF(uint8_t, has_gain);
TILING_DATA_FIELD_DEF(uint64_t, ub);
TILING_DATA_FIELD_DEF(float, scale);
TILING_DATA_FIELD_DEF_STRUCT(Inner, parts);
TILING_DATA_FIELD_DEF_ARR(int32_t, 3, seen);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(Probe_5, ProbeData)
struct Info { uint32_t cores; };
ge::graphStatus TilingFor950(gert::TilingContext* context);
static int calls = 0;

static ge::graphStatus Tile(gert::TilingContext* context) {
    const std::string act = context->GetAttrs()->GetStr(0);
    std::cout << "chatter" << std::endl;
    OP_CHECK_IF(act == "refuse", OP_LOGE(context, "x has %d axes", 2), return ge::GRAPH_FAILED);
    if (act == "print") { return printf("my own words") * 0 + ge::GRAPH_FAILED; }
    if (act == "crash") { *static_cast<volatile int*>(nullptr) = 1; }
    if (act == "throw") { std::vector<int>().at(1); }
    if (act == "exit") { exit(0); }
    if (act == "grow") { std::vector<char>().reserve(size_t{1} << 36); }
    for (volatile bool spins = act == "loop"; spins;) {}
    if (act == "950") { return TilingFor950(context); }
    if (act == "sort") { AscendC::GetSortTmpSize(1, 2); }
    if (act == "plain") {
        *context->GetTilingData<Plain>() = {1, {2, 3}, {{4.5f}, {6.5f}}};
        return context->SetTilingKey(GET_TPL_TILING_KEY(ge::DT_FLOAT16, 32, true));
    }
    if (act == "softmax" || act == "flash") {
        SoftMaxTiling tiling;
        const ge::Shape shape({100, 64});
        AscendC::SoftMaxTilingFunc(shape, 4, 20 * AscendC::GetSoftMaxMinTmpSize(shape, 4, false), tiling);
        if (act == "flash") {
            const uint32_t bytes = AscendC::GetSoftMaxFlashV2MaxTmpSize(shape, 4, true, true);
            AscendC::SoftMaxFlashV2TilingFunc(shape, 4, 4, bytes, tiling, true);
        }
        tiling.SaveToBuffer(context->GetRawTilingData()->Expand(tiling.GetDataSize()), 64);
        return ge::GRAPH_SUCCESS;
    }
    uint64_t ub = 0;
    platform_ascendc::PlatformAscendC(context->GetPlatformInfo()).GetCoreMemSize(platform_ascendc::CoreMemType::UB, ub);
    const gert::Tensor* axes = context->GetOptionalInputTensor(3);
    int32_t seen[] = {int32_t(context->GetInputShape(1)->GetStorageShape().GetDim(0)),
                      int32_t(axes ? axes->GetData<int64_t>()[1] : context->GetAttrs()->GetListInt(2)->GetData()[1]),
                      ++calls};
    ProbeData data;
    data.set_has_gain(context->GetOptionalInputShape(1) != nullptr);
    data.set_ub(ub);
    data.set_scale(*context->GetAttrs()->GetFloat(1));
    data.parts.set_count(context->GetIrInputInstanceInfo(2)->GetInstanceNum());
    data.set_seen(seen);
    data.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
    context->GetRawTilingData()->SetDataSize(data.GetDataSize());
    context->SetBlockDim(context->GetCompileInfo<Info>()->cores);
    context->GetWorkspaceSizes(1)[0] = 4096;
    return context->SetTilingKey(5);
}
static ge::graphStatus Parse(gert::TilingParseContext* context) {
    context->GetCompiledInfo<Info>()->cores = shared::Cores(context);
    return ge::GRAPH_SUCCESS;
}
IMPL_OP_OPTILING(Probe).Tiling(Tile).TilingParse<Info>(Parse);
}
"""
PLAIN = """
constexpr int PAIR = 2;
struct Part { float weight = 0; };
struct Plain { uint8_t flag; int64_t sizes[PAIR]; Part parts[PAIR]; };
ASCENDC_TPL_ARGS_DECL(Probe, ASCENDC_TPL_DATATYPE_DECL(T, C_DT_FLOAT, C_DT_FLOAT16),
    ASCENDC_TPL_UINT_DECL(TILE, ASCENDC_TPL_4_BW, ASCENDC_TPL_UI_MIX, 1, 1, 3, 16, 32),
    ASCENDC_TPL_BOOL_DECL(TAIL, 0, 1));
"""
SHAPES = [[4, 8], None, [[3], [5]], None]


def host_of(top, files):
    for name, text in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text)
    return Host(read_folder(top / "probe"))


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    files = {
        "CMakeLists.txt": "",
        "common/inc/shared/cores.h": "namespace shared { uint32_t Cores(gert::TilingParseContext*); }",
        "common/src/cores.cpp": """namespace shared { uint32_t Cores(gert::TilingParseContext* context) {
            return platform_ascendc::PlatformAscendC(context->GetPlatformInfo()).GetCoreNumAiv(); } }""",
        "probe/op_host/probe_def.cpp": DEFINITION,
        "probe/op_host/probe_tiling.cpp": TILING,
        "probe/op_host/probe_tiling_arch35.cpp": "#error for the 950",
        "probe/op_kernel/plain.h": PLAIN,
        "probe/op_kernel/probe.cpp": f'#include "plain.h"\n{KERNEL}',
    }
    return host_of(tmp_path_factory.mktemp("checkout"), files)


def fields(host, tiling):
    return host.struct(B2, tiling.key, len(tiling.data), tiling.struct).unpack(tiling.data)


def tile(host, shapes=SHAPES, values=None, **attrs):
    return host.tiling(host.bind(B2, shapes, "float16", attrs, values=values or {}))


def test_the_definition_is_that_of_the_chip(host):
    definition = host.definition(B2)
    kinds = [(each.name, each.kind, each.host_reads_values) for each in definition.inputs]
    assert kinds == [("x", "required", 0), ("gain", "optional", 0), ("parts", "list", 0), ("axes", "optional", 1)]
    defaults = {each.name: each.default for each in definition.attrs}
    assert defaults == {"act": "tile", "scale": 0.1, "pads": [1, 2], "to_int8": False}
    assert definition.outputs[0].initial_value == 0
    assert set(definition.inputs[0].dtypes) == {"float16", "float32"}
    assert set(host.definition(A3).inputs[0].dtypes) == {"bfloat16", "float32"}
    with pytest.raises(ProblemError, match="910B and 910_93 only"):
        host.definition(find_platform("Ascend950PR_9589"))


def test_a_macro_struct_has_the_toolkits_layout(host):
    tiling = tile(host, scale=0.5)
    assert (tiling.key, tiling.block_dim, tiling.workspace_bytes) == (5, 48, 4096)
    # With no gain, the second tensor that is present is the first of the list.
    assert tiling.data == struct.pack("<B7xQf4xH6x3i4x", 0, 196608 - 256, 0.5, 2, 3, 2, 1)
    assert fields(host, tiling) == {"has_gain": 0, "ub": 196352, "scale": 0.5, "parts.count": 2, "seen": [3, 2, 1]}
    assert [host.definition(B2).struct_name(key) for key in (5, 6)] == ["ProbeData", None]
    assert "static_assert(sizeof(ProbeData) == 48);" in host.definition(B2).structs_text


def test_each_call_of_a_batch_has_its_own_chip_and_statics(host):
    settings = [Setting(cores=3), Setting(ub_bytes=65536), Setting()]
    tilings = host.tilings(host.bind(B2, SHAPES, "float16"), settings)
    seen = [(each.block_dim, fields(host, each)["ub"], fields(host, each)["seen"][2]) for each in tilings]
    assert seen == [(3, 196352, 1), (48, 65280, 1), (48, 196352, 1)]


@pytest.mark.parametrize(
    "setting", [Setting(cores=0), Setting(cores=49), Setting(ub_bytes=256), Setting(ub_bytes=2**18)]
)
def test_no_chip_is_pretended_that_is_larger_or_empty(host, setting):
    with pytest.raises(ProblemError, match="must be from"):
        host.tiling(host.bind(B2, SHAPES, "float16"), setting)


def test_a_plain_struct_and_a_template_key_are_read(host):
    tiling = tile(host, act="plain")
    assert fields(host, tiling) == {"flag": 1, "sizes": [2, 3], "parts.0.weight": 4.5, "parts.1.weight": 6.5}
    assert tiling.data == struct.pack("<B7x2q2f", 1, 2, 3, 4.5, 6.5)
    assert tiling.key == 1 | 4 << 8 | 1 << 12  # 32 is the fifth of 1, 2, 3, 16, 32
    assert host.definition(B2).template_arguments(tiling.key) == (
        ("T", "type", 1),
        ("TILE", "uint", 32),
        ("TAIL", "bool", 1),
    )
    for key in (5 << 8, 1 << 13):
        with pytest.raises(ProblemError, match="no kernel for key"):
            host.definition(B2).template_arguments(key)


@pytest.mark.parametrize("size", [0, 3, 12, 52])
def test_bytes_of_no_known_struct_still_have_names(host, size):
    data = bytes(range(1, size + 1))
    unknown = host.struct(B2, 77, size)
    assert unknown.pack(unknown.unpack(data)) == data


def test_a_softmax_is_cut_into_groups_of_eight_rows(host):
    rows, columns, _, _, _, _, group, *_, groups, tail, _, _ = struct.unpack("<16I", tile(host, act="softmax").data)
    assert (rows, columns, group, groups, tail) == (100, 64, 16, 6, 4)


def test_a_softmax_of_an_impossible_element_size_gets_no_scratch(host):
    rows, columns, _, _, _, _, group, *_, groups, tail, _, _ = struct.unpack("<16I", tile(host, act="flash").data)
    assert (rows, columns, group, groups, tail) == (100, 64, 0, 0, 0)


def test_the_definition_completes_dtypes_and_outputs(host):
    def dtypes(attrs, given):
        return host.bind(B2, [[4, 8], [8], [], None], "float16", attrs, given).dtypes

    assert dtypes({}, {}) == {"x": "float16", "gain": "float16", "parts": "int32", "axes": "int64", "y": "float16"}
    assert dtypes({"to_int8": True}, {})["y"] == "int8"
    assert dtypes({}, {"gain": "FLOAT"})["gain"] == dtypes({}, [None, "fp32"])["gain"] == "float32"
    call = host.bind(B2, [[4, 8], [8], [], None], "float16", {"Scale": 2})
    assert call.outputs[0][0].shape == (32, 2)
    assert call.assumptions == (
        "attributes take their defaults: act='tile' pads=[1,2] to_int8=False",
        "of the dtypes that the definition allows, it is assumed that gain is float16",
    )


def test_surplus_shapes_belong_to_the_list(host):
    flat = host.bind(B2, [[4, 8], None, [3], [5], None], "float16")
    assert flat == host.bind(B2, SHAPES, "float16")


def test_a_host_gets_the_values_that_it_reads_or_stops(host):
    shapes = [[4, 8], [8], [[3]], [2]]
    assert fields(host, tile(host, shapes, {"axes": [7, 9]}))["seen"][:2] == [8, 9]
    with pytest.raises(HostError, match="reads the values of the input axes, and none are given"):
        tile(host, shapes)


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ({"shapes": [None]}, "no shape is given for the input x"),
        ({"shapes": [[[1], [2]]]}, "x of Probe is one tensor"),
        ({"shapes": [[2**40, 2**40]]}, "64 bits"),
        ({"dtype": "int8"}, "takes x as float16, float32, not int8"),
        ({"dtype": "float32", "input_dtypes": {"gain": "half"}}, "with x as float32, Probe takes gain as float32, not"),
        ({"input_dtypes": {"bias": "half"}}, "no input 'bias'"),
        ({"attrs": {"scal": 1}}, "did you mean scale"),
        ({"attrs": {"scale": "large"}}, "scale must be of type float"),
        ({"attrs": {"scale": 1e39}}, "scale must be of type float"),
        ({"attrs": {"pads": [1.5]}}, "pads must be a whole number"),
        ({"attrs": {"to_int8": 2}}, "to_int8 must be of type bool"),
        ({"shapes": [[4], None, [], [2]], "values": {"axes": [1]}}, "2 elements, but 1 values"),
        ({"shapes": [[4], None, [], [1]], "values": {"axes": [0.5]}}, "values of axes cannot be given"),
    ],
)
def test_a_wrong_problem_names_the_input_or_attribute(host, wrong, words):
    with pytest.raises(ProblemError, match=words):
        host.bind(B2, **{"shapes": SHAPES, "dtype": "float16"} | wrong)


@pytest.mark.parametrize(
    ("act", "words"),
    [
        ("refuse", r"refuses this problem: x has 2 axes \(.*probe/op_host/probe_tiling\.cpp:23\)$"),
        ("print", "refuses this problem: chatter my own words$"),
        ("crash", "crashes: it touched memory"),
        ("throw", "threw an exception"),
        ("exit", "exited with status 0"),
        ("grow", "ran out of memory"),
        ("loop", "does not finish"),
        ("950", r"calls optiling::TilingFor950\(gert::TilingContext\*\)"),
        ("sort", "uses GetSortTmpSize, which tiletune's model of the host API lacks"),
    ],
)
def test_a_call_that_goes_wrong_says_how_and_spares_the_next(host, monkeypatch, act, words):
    monkeypatch.setattr("tiletune.tiling.source.host._SECONDS", 0.2)
    with pytest.raises(HostError, match=words):
        tile(host, act=act)
    assert tile(host).key == 5


def test_without_infer_shape_the_assumed_outputs_are_stated(tmp_path):
    definition = """struct Probe : ops::OpDef { explicit Probe(const char* name) : OpDef(name) {
        Input("a").DataType({ge::DT_FLOAT}); Input("b").DataType({ge::DT_FLOAT}); Attr("k").Int();
        Output("sum").Follow("a", ops::FollowType::DTYPE); Output("b").DataType({ge::DT_FLOAT}); } };
        OP_ADD(Probe);"""
    host = host_of(tmp_path, {"probe/op_host/probe.cpp": definition, "probe/op_kernel/probe.cpp": KERNEL})
    call = host.bind(B2, [[4, 1], [8]], "float32", {"k": 1})
    assert [group[0].shape for group in call.outputs] == [(4, 8), (8,)]
    assert "no InferShape, so it is assumed that sum is [4, 8];" in call.assumptions[0]
    assert not host.bind(B2, [[4, 1], [8]], "float32", {"k": 1}, output_shapes=[[4], [8]]).assumptions
    with pytest.raises(ProblemError, match="one list for each output"):
        host.bind(B2, [[4, 1], [8]], "float32", {"k": 1}, output_shapes=[4, 8])
    with pytest.raises(ProblemError, match="needs the attribute k, of type int"):
        host.bind(B2, [[4, 1], [8]], "float32")
    with pytest.raises(HostError, match="registers no tiling function"):
        host.tiling(call)


def test_an_infer_shape_that_sets_nothing_is_not_taken_for_a_scalar(tmp_path):
    definition = """static ge::graphStatus Shapes(gert::InferShapeContext* context) {
            gert::Shape* y = context->GetOutputShape(0);
            if (*context->GetAttrs()->GetBool(0)) { y->SetDimNum(0); }
            return ge::GRAPH_SUCCESS; }
        static ge::graphStatus Supports(const ge::Operator& node, ge::AscendString&) {
            return node.GetInputDesc("x").GetShape().GetDimNum(); }
        struct Probe : ops::OpDef { explicit Probe(const char* name) : OpDef(name) {
            Input("x").DataType({ge::DT_FLOAT}); Output("y").DataType({ge::DT_FLOAT}); Attr("reduces").Bool();
            SetInferShape(Shapes).AICore().SetCheckSupport(Supports); } };
        OP_ADD(Probe);"""
    host = host_of(tmp_path, {"probe/op_host/probe.cpp": definition, "probe/op_kernel/probe.cpp": KERNEL})
    scalar, unset = (host.bind(B2, [[4, 8]], "float32", {"reduces": each}) for each in (True, False))
    assert (scalar.outputs[0][0].shape, scalar.assumptions) == ((), ())
    assert unset.outputs[0][0].shape == (4, 8)
    assert "an InferShape that sets no shape, so it is assumed that y is [4, 8]" in unset.assumptions[0]


def test_a_missing_header_is_named_beside_the_first_error(tmp_path):
    text = '#include "register/op_def_registry.h"\n#include "my_tilng.h"\nMyTiling tiling;\n'
    host = host_of(tmp_path, {"probe/op_host/probe.cpp": text, "probe/op_kernel/probe.cpp": KERNEL})
    with pytest.raises(CompileError, match=r"op_host/probe\.cpp:3: .*MyTiling.* were not found: my_tilng\.h$"):
        host.definition(B2)
