"""`patch` runs a port's tilings on the checkout's own kernel, which here is ours."""

import shutil
import subprocess
from dataclasses import replace

import pytest

import tiletune
from tiletune.autotune.deploy.header import render
from tiletune.autotune.deploy.header.arrays import Arrays
from tiletune.autotune.deploy.header.ruled import Families, Ruled
from tiletune.autotune.families.family import Family
from tiletune.autotune.families.rule import Recipe, Rule
from tiletune.tiling.source.host import Host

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


@pytest.fixture
def glu(tmp_path, write):
    lines, ctype = [], ""
    for word in GLU_FIELDS.split():
        ctype = word if word.startswith("uint") else ctype
        lines += [] if word == ctype else [f"TILING_DATA_FIELD_DEF({ctype}_t, {word});"]
    struct = "\n".join(["BEGIN_TILING_DATA_DEF(SwiGluTilingData)", *lines, "END_TILING_DATA_DEF;"])
    struct += "\nREGISTER_TILING_DATA_CLASS(SwiGlu, SwiGluTilingData)\n"
    files = {"op_host/swi_glu_tiling.cpp": GLU_HOST, "op_host/swi_glu_tiling.h": struct}
    write(tmp_path / "vendor/activation/swi_glu", files | {"op_kernel/swi_glu.cpp": GLU_KERNEL})
    return tmp_path / "vendor"


def test_a_ports_tilings_are_run_on_the_checkouts_kernel_and_its_host_launches_them(glu, db, cli, put):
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


def test_a_port_is_left_alone_if_the_checkouts_kernel_goes_wrong(glu, db, credulous, contents, put):
    put(db, GLU, tile_columns=1000, tile_rows=1, cores=4, buffers=1)  # this kernel drops a row's tail
    before = contents(glu)
    (alone,) = tiletune.patch(glu, db, write=True)
    assert "on this checkout's kernel" in alone.error and "never written" in alone.error and contents(glu) == before


def test_an_entry_that_loses_to_the_checkouts_own_baseline_stays_out(glu, db, credulous, tmp_path, put):
    tall, said = GLU | {"shapes": [[96, 2048]]}, []
    put(db, tall, tile_columns=1024, tile_rows=1, cores=1, buffers=1)
    tuned = put(db, GLU, tile_columns=1024, tile_rows=1, cores=4, buffers=1)
    (patched,) = tiletune.patch(glu, db, write=True, warn=said.append)
    assert len(patched.installs) == 1 and "[96,2048] float32 takes" in said[0] and "longer than" in said[0]
    tiletune.declare(glu)
    assert (tiletune.rule(GLU, patched=True), tiletune.rule(tall, patched=True).block_dim) == (tuned, 48)
    tiletune.export(db=db, format="cpp", out=(header := tmp_path / "tilings.h"))
    assert "longer than" in tiletune.patch(glu, db, header=header)[0].error


def test_an_entry_that_the_host_never_takes_is_not_installed_unproven(glu, db, credulous, monkeypatch, put):
    put(db, GLU, tile_columns=1024, tile_rows=1, cores=4, buffers=1)
    monkeypatch.setattr("tiletune.autotune.deploy.source.ports.drafted_host", lambda folder, _: Host(folder))
    said = []
    assert tiletune.patch(glu, db, warn=said.append)[0].installs == () and "could not be run" in said[0]


def test_where_the_baseline_is_wrong_the_ports_reference_judges(glu, db, credulous, put):
    put(db, GLU | {"shapes": [[4, 192]]}, tile_columns=96, tile_rows=1, cores=4, buffers=1)  # 64 leaves a tail
    assert "against the port's reference" in tiletune.patch(glu, db)[0].error  # a product is no SwiGlu


def test_a_rule_is_sampled_even_from_an_exported_header(glu, db, tmp_path, write):

    recipe = Recipe("tiles", (("buffers", 1), ("cores", 4), ("tile_columns", 1024), ("tile_rows", 1)))
    family = Family.parse(GLU | {"shapes": [[4, "n=2048|3072"]]})  # only the second leaves a tail
    rule = Rule(family, recipe, (0,), evidence={"speedup": 1.2, "checked": "made up"})
    write(tmp_path, {"tilings.h": render({}, Families([Ruled.of(rule)], {}, Arrays()), {})})
    assert "[4,3072] float32 is unsafe" in tiletune.patch(glu, header=tmp_path / "tilings.h")[0].error
    write(tmp_path, {"tilings.h": (tmp_path / "tilings.h").read_text().replace('{"problem":', '{"edited":')})
    assert "export it again" in tiletune.patch(glu, header=tmp_path / "tilings.h")[0].error


def test_a_port_is_left_alone_without_a_compiler_or_a_kernel(glu, db, monkeypatch, put):
    put(db, GLU, tile_columns=1024, tile_rows=1, cores=4, buffers=1)
    with monkeypatch.context() as without:
        without.setenv("CXX", "false")
        assert "cannot be tried on this checkout's kernel: CXX" in tiletune.patch(glu, db)[0].error
    shutil.rmtree(glu / "activation/swi_glu/op_kernel")
    assert "no kernel source" in tiletune.patch(glu, db)[0].error


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_a_port_and_an_operator_from_source_share_a_file(glu, db, contents, put):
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
