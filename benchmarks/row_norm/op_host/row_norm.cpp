// Every core takes whole rows, as many at a time as fit UB.
#include <algorithm>

#include "../op_kernel/row_norm_tiling.h"
#include "register/op_def_registry.h"
#include "tiling/platform/platform_ascendc.h"

namespace ops {

constexpr uint32_t MOST_ROWS = 16;

static ge::graphStatus Tile(gert::TilingContext* context) {
    const gert::Shape& shape = context->GetInputShape(0)->GetStorageShape();
    const platform_ascendc::PlatformAscendC chip(context->GetPlatformInfo());
    uint64_t ubBytes = 0;
    chip.GetCoreMemSize(platform_ascendc::CoreMemType::UB, ubBytes);
    const auto rows = static_cast<uint32_t>(shape.GetDim(0));
    const auto width = static_cast<uint32_t>(shape.GetDim(1));
    const uint64_t fixedBytes = 3 * sizeof(float) * width + 64;
    const uint64_t rowBytes = 4 * sizeof(uint16_t) * width + 2 * sizeof(float);
    if (rows == 0 || width % 16 != 0 || fixedBytes + rowBytes > ubBytes) {
        return ge::GRAPH_FAILED;
    }
    const uint32_t perCore = (rows + chip.GetCoreNumAiv() - 1) / chip.GetCoreNumAiv();
    const auto fitting = static_cast<uint32_t>((ubBytes - fixedBytes) / rowBytes);
    *context->GetTilingData<RowNormTiling>() = {rows, width, perCore, std::min({fitting, perCore, MOST_ROWS})};
    context->SetBlockDim((rows + perCore - 1) / perCore);
    context->GetWorkspaceSizes(1)[0] = 0;
    return ge::GRAPH_SUCCESS;
}

static ge::graphStatus Shapes(gert::InferShapeContext* context) {
    *context->GetOutputShape(0) = *context->GetInputShape(0);
    *context->GetOutputShape(1) = gert::Shape{context->GetInputShape(0)->GetDim(0)};
    return ge::GRAPH_SUCCESS;
}

class RowNorm : public OpDef {
public:
    explicit RowNorm(const char* name) : OpDef(name) {
        Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT16}).Format({ge::FORMAT_ND});
        Input("gamma").ParamType(REQUIRED).DataType({ge::DT_FLOAT16}).Format({ge::FORMAT_ND});
        Output("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT16}).Format({ge::FORMAT_ND});
        Output("rstd").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        SetInferShape(Shapes);
        AICore().SetTiling(Tile).AddConfig("ascend910b");
    }
};

OP_ADD(RowNorm);

}  // namespace ops
