"""`patch` on operators from source, and a port's tilings on a checkout's own kernel. Every operator here is ours."""

import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tiletune
from tiletune.autotune.deploy.header import render
from tiletune.autotune.deploy.header.arrays import Arrays
from tiletune.autotune.deploy.header.ruled import Families, Ruled
from tiletune.autotune.deploy.patch.source import Source
from tiletune.autotune.deploy.source import site
from tiletune.autotune.families.family import Family
from tiletune.autotune.families.rule import Recipe, Rule
from tiletune.autotune.records import digest_of, key_of, make_record, stored_problem
from tiletune.db.record import DeviceRun, Policy
from tiletune.db.store import Store
from tiletune.tiling import registry
from tiletune.tiling.case import resolve
from tiletune.tiling.errors import InputError
from tiletune.tiling.problem import CONTEXTS, Problem
from tiletune.tiling.source import patch_marks, program
from tiletune.tiling.source.compiler import compiler
from tiletune.tiling.source.host import Host
from tiletune.tiling.source.operator import load_source

ROW = {"shapes": [[2000]], "dtype": "float16", "platform": "Ascend910B2"}
# Its attributes and the values of `sizes` never reach the tiling data, so only the call can tell them apart.
COPY_HOST = """\
#include <cstdlib>
#include "../op_kernel/plan.h"
#include "register/op_def_registry.h"

namespace optiling {
template <int kAlign, int kWorkspaceBytes>
ge::graphStatus Tile(gert::TilingContext* context) {
    const uint32_t total = context->GetInputShape(0)->GetStorageShape().GetShapeSize();
    const uint32_t cores = platform_ascendc::PlatformAscendC(context->GetPlatformInfo()).GetCoreNumAiv();
    Plan* plan = context->GetTilingData<Plan>();
    std::memset(plan, std::getenv("DIRTY_PADDING") ? 0xAB : 0, sizeof *plan);
    plan->spare = std::getenv("OTHER_ANSWER") ? 1 : 0;
    plan->total = total;
    plan->share = ((total + cores - 1) / cores + kAlign - 1) / kAlign * kAlign;
    context->SetBlockDim((total + plan->share - 1) / plan->share);
    context->GetWorkspaceSizes(1)[0] = kWorkspaceBytes / cores + (std::getenv("MORE_WORKSPACE") ? 1000000 : 0);
    return ge::GRAPH_SUCCESS;
}
IMPL_OP_OPTILING(PlainCopy)
    .Tiling(Tile<16, 4800>, 64)  // at most 64 B
    .InputsDataDependency({2});
}  // namespace optiling

namespace ops {
class PlainCopy : public OpDef {
public:
    explicit PlainCopy(const char* name) : OpDef(name) {
        Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT16, ge::DT_BF16});
        Input("unused").ParamType(OPTIONAL).DataType({ge::DT_FLOAT, ge::DT_FLOAT});
        Input("sizes").ParamType(OPTIONAL).DataType({ge::DT_INT32, ge::DT_INT32});
        Output("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT16, ge::DT_BF16});
        Attr("rate").AttrType(OPTIONAL).Float(0.1);
        Attr("flag").AttrType(OPTIONAL).Bool(false);
        Attr("count").AttrType(OPTIONAL).Int(-1);
        Attr("mode").AttrType(OPTIONAL).String("plain");
        Attr("axes").AttrType(OPTIONAL).ListInt({1, 2});
        Attr("pads").AttrType(OPTIONAL).ListListInt({{1}, {2, 3}});
        AICore().AddConfig("ascend910b");
    }
};
OP_ADD(PlainCopy);
}  // namespace ops
"""
COPY_KERNEL = """\
#include "kernel_operator.h"
#include "plan.h"
using namespace AscendC;
extern "C" __global__ __aicore__ void plain_copy(GM_ADDR x, GM_ADDR, GM_ADDR, GM_ADDR y, GM_ADDR, GM_ADDR tiling) {
    REGISTER_TILING_DEFAULT(Plan);
    GET_TILING_DATA_WITH_STRUCT(Plan, plan, tiling);
    const uint32_t first = GetBlockIdx() * plan.share;
    const uint32_t count = plan.total - first < plan.share ? plan.total - first : plan.share;
    GlobalTensor<half> from, to;
    from.SetGlobalBuffer((__gm__ half*)x + first);
    to.SetGlobalBuffer((__gm__ half*)y + first);
    TPipe pipe;
    TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> queue;
    pipe.InitBuffer(queue, 1, plan.share * 2);
    LocalTensor<half> tile = queue.AllocTensor<half>();
    DataCopyPad(tile, from, DataCopyExtParams{1, count * 2, 0, 0, 0}, DataCopyPadExtParams<half>{});
    queue.EnQue(tile);
    tile = queue.DeQue<half>();
    DataCopyPad(to, tile, DataCopyExtParams{1, count * 2, 0, 0, 0});
    queue.FreeTensor(tile);
}
"""
HOSTILE = '*/ "; ??/ \\'
COPY = ROW | {"shapes": [[2000], None, [2]], "attrs": {"sizes": [3, 4], "mode": HOSTILE}}

# In the place of the vendor's SwiGlu, with its struct: y is the product of the halves of each row of x.
GLU_FIELDS = """uint32 is32BAligned isDoubleBuffer uint64 rowLen colLen uint32 baseRowLen baseColLen activateLeft
    biasIsEmpty quantScaleIsEmpty activateScaleIsEmpty uint64 swiColLen perRowLen modRowLen uint32 usedCoreNum"""
GLU_HOST = """\
#include "swi_glu_tiling.h"
#include "register/op_def_registry.h"
static ge::graphStatus Tiling4SwiGlu(gert::TilingContext* context)
{
    const gert::Shape& x = context->GetInputShape(0)->GetStorageShape();
    SwiGluTilingData plan;
    plan.set_rowLen(x[0]);
    plan.set_colLen(x[1] / 2);
    plan.set_baseRowLen(1);
    plan.set_baseColLen(64);
    plan.set_usedCoreNum(48);
    plan.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
    context->GetRawTilingData()->SetDataSize(plan.GetDataSize());
    context->SetBlockDim(48);
    context->GetWorkspaceSizes(1)[0] = 0;
    return ge::GRAPH_SUCCESS;
}
static ge::graphStatus Halved(gert::InferShapeContext* context) {
    *context->GetOutputShape(0) = {context->GetInputShape(0)->GetDim(0), context->GetInputShape(0)->GetDim(1) / 2};
    return ge::GRAPH_SUCCESS;
}
IMPL_OP_OPTILING(SwiGlu).Tiling(Tiling4SwiGlu).InferShape(Halved);
namespace ops {
class SwiGlu : public OpDef {
public:
    explicit SwiGlu(const char* name) : OpDef(name) {
        Input("x").DataType({ge::DT_FLOAT});
        Output("y").DataType({ge::DT_FLOAT});
        Attr("dim").AttrType(OPTIONAL).Int(-1);
        AICore().AddConfig("ascend910b");
    }
};
OP_ADD(SwiGlu);
}
"""
GLU_KERNEL = """\
#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __aicore__ void swi_glu(GM_ADDR x, GM_ADDR y, GM_ADDR, GM_ADDR tiling) {
    GET_TILING_DATA(plan, tiling);
    GlobalTensor<float> from, to;
    from.SetGlobalBuffer((__gm__ float*)x);
    to.SetGlobalBuffer((__gm__ float*)y);
    TPipe pipe;
    TQue<TPosition::VECIN, 1> in;
    TQue<TPosition::VECOUT, 1> out;
    const uint32_t width = plan.baseColLen, across = plan.colLen / width;
    pipe.InitBuffer(in, 1, width * 8);
    pipe.InitBuffer(out, 1, width * 4);
    for (uint32_t tile = GetBlockIdx(); tile < plan.rowLen * across; tile += GetBlockNum()) {
        const uint32_t row = tile / across, column = tile % across * width;
        LocalTensor<float> halves = in.AllocTensor<float>(), product = out.AllocTensor<float>();
        DataCopy(halves, from[2 * row * plan.colLen + column], width);
        DataCopy(halves[width], from[(2 * row + 1) * plan.colLen + column], width);
        in.EnQue(halves);
        halves = in.DeQue<float>();
        Mul(product, halves, halves[width], width);
        out.EnQue(product);
        in.FreeTensor(halves);
        DataCopy(to[row * plan.colLen + column], product = out.DeQue<float>(), width);
        out.FreeTensor(product);
    }
}
"""
GLU = {"op": "SwiGlu", "shapes": [[4, 2048]], "dtype": "float32", "platform": "Ascend910B2"}


def write(top, files):
    for name, text in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text)
    return top


def contents(top):
    return {path.relative_to(top).as_posix(): path.read_bytes() for path in top.rglob("*") if path.is_file()}


def put(db, row, tiling=None, speedup=2.0, **knobs):
    """A made-up record, so that the test chooses the winner."""
    case = resolve(Problem.parse(row))
    tiling = tiling or case.parse_knobs(knobs)
    details = {"rule_harm": None, "speedup_range": [1, speedup], "bound_us": 0.1, "reason": "", "unconfirmed": []}
    details["context_speedups"] = dict.fromkeys(CONTEXTS, speedup)
    record = make_record(case, Policy(False, 3.0, "data"), "simulated", tiling, (10 / speedup, 10.0), details)
    with Store(db) as store:
        store.put(replace(record, details=record.details | {"bit_change": None}))
    return tiling


def launch(row):
    """Of the host as it stands. Unlike `rule`, this gives the workspace too."""

    call = resolve(Problem.parse(row)).form.invocation
    return Host(load_source(row["op"], patched=True).folder).tiling(call)


@pytest.fixture
def db(tmp_path):
    return tmp_path / "store.db"


@pytest.fixture
def copy(tmp_path, db):
    """The problem, on a patched operator whose entry has 2 cores."""
    plan = "struct Plan {\n    uint8_t spare;\n    uint32_t total;\n    uint32_t share;\n};\n"
    files = {"op_host/plain_copy.cpp": COPY_HOST, "op_kernel/plain_copy.cpp": COPY_KERNEL, "op_kernel/plan.h": plan}
    row = COPY | {"op": str(write(tmp_path / "plain_copy", files))}
    put(db, row, tiling=resolve(Problem.parse(row)).rule_for(2))
    (patched,) = tiletune.patch(row["op"], db, write=True)
    assert patched.state == "written"
    return row


@pytest.fixture
def glu(tmp_path):
    lines, ctype = [], ""
    for word in GLU_FIELDS.split():
        ctype = word if word.startswith("uint") else ctype
        lines += [] if word == ctype else [f"TILING_DATA_FIELD_DEF({ctype}_t, {word});"]
    struct = "\n".join(["BEGIN_TILING_DATA_DEF(SwiGluTilingData)", *lines, "END_TILING_DATA_DEF;"])
    struct += "\nREGISTER_TILING_DATA_CLASS(SwiGlu, SwiGluTilingData)\n"
    files = {"op_host/swi_glu_tiling.cpp": GLU_HOST, "op_host/swi_glu_tiling.h": struct}
    write(tmp_path / "vendor/activation/swi_glu", files | {"op_kernel/swi_glu.cpp": GLU_KERNEL})
    return tmp_path / "vendor"


def test_a_sweep_reaches_another_copy_and_can_be_repeated_and_undone(relu, db, cli, jsonl):
    mine, theirs = relu(name="mine/squared_relu"), relu(name="theirs/deep/squared_relu")
    host = theirs / "op_host/squared_relu.cpp"
    host.write_bytes(b"\xef\xbb\xbf" + host.read_bytes().replace(b"\n", b"\r\n"))
    top, before = theirs.parent.parent, contents(theirs)
    tuned = tiletune.tune([ROW | {"op": mine, "shapes": [[size]]} for size in (1000, 2000, 3000)], db, jobs=1)
    assert all(result.speedup > 1.5 for result in tuned)

    shown = cli("patch", top, "--db", db)
    assert "+        AICore().SetTiling(TILETUNE_PATCH(SquaredRelu, optiling::Tile))" in shown.out
    assert "its patched host was run" in shown.err and contents(theirs) == before
    assert cli("patch", top, "--db", db, "--write").status == 0
    rows = [ROW | {"op": str(theirs), "shapes": [[size]]} for size in (1000, 2000, 3000, 999, 2001)]
    rows += [rows[0] | {"dtype": "float32"}, rows[0] | {"platform": "Ascend910B3"}, rows[0] | {"shapes": [[1, 1000]]}]
    own = [tiletune.rule(row | {"op": mine}) for row in rows]
    launched = [line["bytes"] for line in cli("rule", jsonl(*rows), "--patched", "--json").lines]
    assert launched == [tiling.data.hex() for tiling in (*(result.best for result in tuned), *own[3:])]
    assert [tiletune.rule(row) for row in rows] == own
    found = tiletune.lookup(rows[0], db)
    assert (found.source, found.stale) == ("tuned", False)

    assert [(each.state, each.diff) for each in tiletune.patch(top, db, write=True)] == [("unchanged", "")]
    tiletune.patch(top, undo=True, write=True)
    assert contents(theirs) == before
    assert "no operator is patched" in cli("patch", top, "--undo").err


def test_only_the_very_call_hits(copy):
    assert launch(copy).block_dim == 2
    attrs = {
        "rate": 0.2,
        "flag": True,
        "count": 1,
        "mode": "plain",
        "axes": [1],
        "pads": [[1, 2], [3]],
        "sizes": [3, 5],
    }
    others = [copy | {"attrs": copy["attrs"] | {name: value}} for name, value in attrs.items()]
    others += [copy | {"dtype": "bfloat16"}, copy | {"shapes": [[2000], [1], [2]]}, copy | {"attrs": {"mode": HOSTILE}}]
    assert [launch(row).block_dim for row in others] == [42] * len(others)


@pytest.mark.parametrize(
    ("variable", "blocks", "workspace_bytes"),
    [
        ("UNSET", 2, 2400),
        ("DIRTY_PADDING", 2, 2400),
        ("MORE_WORKSPACE", 2, 1002400),
        ("OTHER_ANSWER", 42, 100),
        ("TILETUNE_DISABLE", 42, 100),
    ],
)
def test_the_hosts_own_answer_decides_and_its_workspace_only_grows(
    copy, monkeypatch, variable, blocks, workspace_bytes
):
    monkeypatch.setenv(variable, "1")
    launched = launch(copy)
    assert (launched.block_dim, launched.workspace_bytes) == (blocks, workspace_bytes)


def test_the_log_is_a_workload_of_the_same_calls(copy, monkeypatch, tmp_path):
    monkeypatch.setenv("TILETUNE_LOG", str(log := tmp_path / "calls.jsonl"))
    rows = [copy, copy | {"attrs": {"sizes": [7, 8], "rate": 1e-5, "flag": True, "pads": []}}]
    for row in rows:
        launch(row)
    assert [json.loads(line)["outcome"] for line in log.read_text().splitlines()] == ["applied", "miss"]
    tiletune.declare(copy["op"])
    assert [key_of(resolve(each)) for each in tiletune.problems(log)] == [
        key_of(resolve(Problem.parse(row))) for row in rows
    ]


def test_the_header_holds_no_stored_text_and_compiles_without_a_warning(copy, tmp_path):
    header = Path(copy["op"], "op_host/tiletune_PlainCopy_table.h")
    assert HOSTILE not in header.read_text()
    write(tmp_path, {"exe_graph/runtime/tiling_context.h": "", "tiling/platform/platform_ascendc.h": ""})
    use = (
        "ge::graphStatus Own(gert::TilingContext*);\n[[maybe_unused]] auto wrapped = TILETUNE_PATCH(PlainCopy, Own);\n"
    )
    write(tmp_path, {"use.cpp": f'#include <context.h>\n#include "{header}"\n{use}'})
    flags = "-std=c++17 -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -pedantic -Werror -I. -c use.cpp"
    status, output = compiler().run([*flags.split(), "-isystem", str(program.HOST_API.folder)], tmp_path)
    assert status == 0, output


def test_an_edit_of_the_kernel_takes_the_patch_away(copy, db):
    folder = Path(copy["op"])
    (folder / "op_kernel/plain_copy.cpp").write_text(f"{COPY_KERNEL}constexpr int kAdded = 1;\n")
    alone, restored = tiletune.patch(folder, db, write=True)
    assert "other source than this" in alone.error and restored.restores
    assert contents(folder / "op_host") == {"plain_copy.cpp": COPY_HOST.encode()}


def test_what_a_device_refuted_or_a_store_lies_about_stays_out(copy, db):
    case = resolve(Problem.parse(copy))
    run = DeviceRun(
        key_of(case), digest_of(case, case.rule_for(2)), "hung", stored_problem(case), "2030-01-01T00:00:00+00:00"
    )
    with Store(db) as store:
        store.merge([run])
    short = resolve(Problem.parse(other := copy | {"shapes": [[1000], None, [2]]})).rule_for(2)
    put(db, other, replace(short, block_dim=1, knobs={}))
    said = []
    (patched,) = tiletune.patch(copy["op"], db, write=True, warn=said.append)
    assert patched.installs == () and launch(copy).block_dim == 42
    assert sorted(("withdrawn" in line, "never written" in line) for line in said) == [(False, True), (True, False)]


def test_a_patch_that_would_not_work_is_not_written(copy, db, monkeypatch):
    tiletune.patch(copy["op"], undo=True, write=True)
    monkeypatch.setattr(site, "_registered_functions", lambda *_: iter(()))
    assert "a macro may hide it" in tiletune.patch(copy["op"], db, write=True)[0].error
    monkeypatch.setattr(site, "wrapped", lambda source, **_: source.text)
    assert "does not launch the tuned tiling" in tiletune.patch(copy["op"], db, write=True)[0].error
    assert contents(Path(copy["op"], "op_host")) == {"plain_copy.cpp": COPY_HOST.encode()}
    monkeypatch.setenv("TILETUNE_DISABLE", "1")
    with pytest.raises(InputError, match="unset TILETUNE_DISABLE"):
        tiletune.patch(copy["op"], db)


def test_a_store_leads_to_no_code_but_the_named_folders(copy, db, relu, tmp_path, monkeypatch):
    with Store(db) as store:
        (record,) = store.get(key_of(resolve(Problem.parse(copy))))
        store.put(replace(record, problem=record.problem | {"op": copy["op"]}))
    registry._named_folders.clear()
    monkeypatch.setattr("tiletune.tiling.source.host.build_host", lambda *_: pytest.fail("a host was compiled"))
    monkeypatch.setattr("tiletune.tiling.source.operator._loaded", {})
    with pytest.raises(InputError, match="no operator whose source was tuned"):
        tiletune.patch(relu(), db)
    (outcome,) = tiletune.export(db=db, format="cpp", out=tmp_path / "tilings.h")
    assert not outcome.included and "tiletune patch" in outcome.note
    assert "--kernel" in tiletune.export(db=db, format="limits", out=tmp_path / "limits.json")[0].error


REGISTRATIONS = [
    ("IMPL_OP_OPTILING(A).Tiling(@).TilingParse<Info>(Parse);\nIMPL_OP_OPTILING(AB).Tiling(Other);", "Tile"),
    ("IMPL_OP(A)\n    .InferShape(Infer)\n    .Tiling( @ /* why */, sizeof(Plan));", "ns::Tile<Pair<1, 2>, 3>"),
    ("IMPL_OP_OPTILING(A).Tiling(@);", "[](Context* c) -> int { return Run(c, 1 < 2); }"),
    ("DEVICE_IMPL_OP_OPTILING(A).Tiling(Sunk);\n// SetTiling(No)\nvoid f() { core.SetTiling(@); }", "&Tile"),
    ("class B { B() { AICore().SetTiling(Other); } };\nclass A : OpDef { A() { AICore().SetTiling(@); } };", "Tile"),
]


@pytest.mark.parametrize(("text", "function"), REGISTRATIONS)
def test_the_registered_function_is_wrapped_and_no_other(text, function):
    plain = f'#include "a.h"\n{text.replace("@", function)}\n'
    include = f'#include "tiletune_A_table.h"{patch_marks.ADDED}\n'
    wrapped = site.wrapped(Source("a.cpp", plain), "A", "A")
    assert wrapped == f'#include "a.h"\n{include}{text.replace("@", f"TILETUNE_PATCH(A, {function})")}\n'
    assert patch_marks.without_patch(wrapped) == plain


@given(st.permutations("ABC"), st.sampled_from("ABC"), st.sampled_from(["\n", "\r\n"]))
def test_patches_of_one_file_do_not_disturb_each_other(order, renewed, newline):
    plain = newline.join(["#include <a>", *(f"IMPL_OP_OPTILING({op}).Tiling(Shared);" for op in "ABC"), ""])
    text = plain
    for op in order:
        text = site.wrapped(Source("a.cpp", text), op, op)
    assert site.wrapped(Source("a.cpp", patch_marks.without_wrapper(text, renewed)), renewed, renewed) == text
    assert patch_marks.without_patch(text) == plain


def test_a_ports_tilings_are_run_on_the_checkouts_kernel_and_its_host_launches_them(glu, db, cli):
    tuned = put(db, GLU, tile_columns=1024, tile_rows=1, cores=4, buffers=1)
    (patched,) = tiletune.patch(glu, db, write=True)
    assert patched.proof == "1 tuned tiling(s) ran right on this checkout's own kernel"
    flags = "--op", "SwiGlu", "--shape", "4,2048", "--dtype", "float32", "--platform", "Ascend910B2", "--json"
    assert "--kernel" in cli("rule", *flags, "--patched").lines[0]["error"]
    assert cli("rule", *flags, "--patched", "--kernel", glu).lines[0]["bytes"] == tuned.data.hex()


@pytest.fixture
def credulous(monkeypatch):
    """The port's own simulation objects to no made-up record."""
    monkeypatch.setattr("tiletune.autotune.deploy.header.table.objection", lambda *_: None)


def test_a_port_is_left_alone_if_the_checkouts_kernel_goes_wrong(glu, db, credulous):
    put(db, GLU, tile_columns=1000, tile_rows=1, cores=4, buffers=1)  # this kernel drops a row's tail
    before = contents(glu)
    (alone,) = tiletune.patch(glu, db, write=True)
    assert "on this checkout's kernel" in alone.error and "never written" in alone.error and contents(glu) == before


def test_an_entry_that_loses_to_the_checkouts_own_baseline_stays_out(glu, db, credulous, tmp_path):
    tall, said = GLU | {"shapes": [[96, 2048]]}, []
    put(db, tall, tile_columns=1024, tile_rows=1, cores=1, buffers=1)
    tuned = put(db, GLU, tile_columns=1024, tile_rows=1, cores=4, buffers=1)
    (patched,) = tiletune.patch(glu, db, write=True, warn=said.append)
    assert len(patched.installs) == 1 and "[96,2048] float32 takes" in said[0] and "longer than" in said[0]
    tiletune.declare(glu)
    assert (tiletune.rule(GLU, patched=True), tiletune.rule(tall, patched=True).block_dim) == (tuned, 48)
    tiletune.export(db=db, format="cpp", out=(header := tmp_path / "tilings.h"))
    assert "longer than" in tiletune.patch(glu, db, header=header)[0].error


def test_an_entry_that_the_host_never_takes_is_not_installed_unproven(glu, db, credulous, monkeypatch):
    put(db, GLU, tile_columns=1024, tile_rows=1, cores=4, buffers=1)
    monkeypatch.setattr("tiletune.autotune.deploy.source.ports.drafted_host", lambda folder, _: Host(folder))
    said = []
    assert tiletune.patch(glu, db, warn=said.append)[0].installs == () and "could not be run" in said[0]


def test_where_the_baseline_is_wrong_the_ports_reference_judges(glu, db, credulous):
    put(db, GLU | {"shapes": [[4, 192]]}, tile_columns=96, tile_rows=1, cores=4, buffers=1)  # 64 leaves a tail
    assert "against the port's reference" in tiletune.patch(glu, db)[0].error  # a product is no SwiGlu


def test_a_rule_is_sampled_even_from_an_exported_header(glu, db, tmp_path):

    recipe = Recipe("tiles", (("buffers", 1), ("cores", 4), ("tile_columns", 1024), ("tile_rows", 1)))
    family = Family.parse(GLU | {"shapes": [[4, "n=2048|3072"]]})  # only the second leaves a tail
    rule = Rule(family, recipe, (0,), evidence={"speedup": 1.2, "checked": "made up"})
    write(tmp_path, {"tilings.h": render({}, Families([Ruled.of(rule)], {}, Arrays()), {})})
    assert "[4,3072] float32 is unsafe" in tiletune.patch(glu, header=tmp_path / "tilings.h")[0].error
    write(tmp_path, {"tilings.h": (tmp_path / "tilings.h").read_text().replace('{"problem":', '{"edited":')})
    assert "export it again" in tiletune.patch(glu, header=tmp_path / "tilings.h")[0].error


def test_a_port_is_left_alone_without_a_compiler_or_a_kernel(glu, db, monkeypatch):
    put(db, GLU, tile_columns=1024, tile_rows=1, cores=4, buffers=1)
    with monkeypatch.context() as without:
        without.setenv("CXX", "false")
        assert "cannot be tried on this checkout's kernel: CXX" in tiletune.patch(glu, db)[0].error
    shutil.rmtree(glu / "activation/swi_glu/op_kernel")
    assert "no kernel source" in tiletune.patch(glu, db)[0].error


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_a_port_and_an_operator_from_source_share_a_file(glu, db):
    folder, before = glu / "activation/swi_glu", contents(glu)
    ported = put(db, GLU, tile_columns=1024, tile_rows=1, cores=4, buffers=1)
    row = GLU | {"op": str(folder), "shapes": [[2, 1024]]}
    own = put(db, row, replace(tiletune.rule(row), block_dim=16, knobs={}))
    diff = "".join(each.diff for each in tiletune.patch(glu, db))
    subprocess.run(["git", "apply", "-"], cwd=glu, input=diff, text=True, check=True)
    assert {each.state for each in tiletune.patch(glu, db)} == {"unchanged"}
    assert [tiletune.rule(each, patched=True) for each in (GLU | {"op": folder}, row)] == [ported, own]
    tiletune.patch(glu, undo=True, write=True)
    assert contents(glu) == before
