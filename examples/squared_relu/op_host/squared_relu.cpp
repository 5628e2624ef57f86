// The host side of y = max(x, 0)^2, with the tiling that most first drafts have: every core, and a fixed tile.
#include "register/op_def_registry.h"
#include "squared_relu_tiling.h"
#include "tiling/platform/platform_ascendc.h"

namespace optiling {

constexpr uint32_t TILE_ELEMENTS = 512;
constexpr uint32_t SHARE_ALIGN = 16;  // so that no two cores write one 32 B block

static uint32_t CeilDiv(uint32_t count, uint32_t size) { return (count + size - 1) / size; }

static ge::graphStatus Tile(gert::TilingContext* context) {
    const auto total = static_cast<uint32_t>(context->GetInputShape(0)->GetStorageShape().GetShapeSize());
    if (total == 0) {
        return ge::GRAPH_FAILED;
    }
    const uint32_t cores = platform_ascendc::PlatformAscendC(context->GetPlatformInfo()).GetCoreNumAiv();
    const uint32_t perCore = CeilDiv(CeilDiv(total, cores), SHARE_ALIGN) * SHARE_ALIGN;

    SquaredReluTiling tiling;
    tiling.set_total(total);
    tiling.set_perCore(perCore);
    tiling.set_perTile(TILE_ELEMENTS);
    gert::TilingData* raw = context->GetRawTilingData();
    tiling.SaveToBuffer(raw->GetData(), raw->GetCapacity());
    raw->SetDataSize(tiling.GetDataSize());
    context->SetBlockDim(CeilDiv(total, perCore));
    context->GetWorkspaceSizes(1)[0] = 0;
    return ge::GRAPH_SUCCESS;
}

}  // namespace optiling

namespace ops {

static ge::graphStatus SameShape(gert::InferShapeContext* context) {
    *context->GetOutputShape(0) = *context->GetInputShape(0);
    return ge::GRAPH_SUCCESS;
}

class SquaredRelu : public OpDef {
public:
    explicit SquaredRelu(const char* name) : OpDef(name) {
        Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT16, ge::DT_FLOAT}).Format({ge::FORMAT_ND, ge::FORMAT_ND});
        Output("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT16, ge::DT_FLOAT}).Format({ge::FORMAT_ND, ge::FORMAT_ND});
        SetInferShape(SameShape);
        AICore().SetTiling(optiling::Tile).AddConfig("ascend910b");
    }
};

OP_ADD(SquaredRelu);

}  // namespace ops
