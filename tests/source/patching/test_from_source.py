"""`patch` on operators from source. Every operator here is ours."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

import tiletune
from tiletune.autotune.deploy.source import site
from tiletune.autotune.records import digest_of, key_of, stored_problem
from tiletune.db.record import DeviceRun
from tiletune.db.store import Store
from tiletune.tiling import registry
from tiletune.tiling.case import resolve
from tiletune.tiling.errors import InputError
from tiletune.tiling.problem import Problem
from tiletune.tiling.source import program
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


def launch(row):
    """Of the host as it stands. Unlike `rule`, this gives the workspace too."""

    call = resolve(Problem.parse(row)).form.invocation
    return Host(load_source(row["op"], patched=True).folder).tiling(call)


@pytest.fixture
def copy(tmp_path, db, write, put):
    """The problem, on a patched operator whose entry has 2 cores."""
    plan = "struct Plan {\n    uint8_t spare;\n    uint32_t total;\n    uint32_t share;\n};\n"
    files = {"op_host/plain_copy.cpp": COPY_HOST, "op_kernel/plain_copy.cpp": COPY_KERNEL, "op_kernel/plan.h": plan}
    row = COPY | {"op": str(write(tmp_path / "plain_copy", files))}
    put(db, row, tiling=resolve(Problem.parse(row)).rule_for(2))
    (patched,) = tiletune.patch(row["op"], db, write=True)
    assert patched.state == "written"
    return row


def test_a_sweep_reaches_another_copy_and_can_be_repeated_and_undone(relu, db, cli, jsonl, contents):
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


def test_the_header_holds_no_stored_text_and_compiles_without_a_warning(copy, tmp_path, write):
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


def test_an_edit_of_the_kernel_takes_the_patch_away(copy, db, contents):
    folder = Path(copy["op"])
    (folder / "op_kernel/plain_copy.cpp").write_text(f"{COPY_KERNEL}constexpr int kAdded = 1;\n")
    alone, restored = tiletune.patch(folder, db, write=True)
    assert "other source than this" in alone.error and restored.restores
    assert contents(folder / "op_host") == {"plain_copy.cpp": COPY_HOST.encode()}


def test_what_a_device_refuted_or_a_store_lies_about_stays_out(copy, db, put):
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


def test_a_patch_that_would_not_work_is_not_written(copy, db, monkeypatch, contents):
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
