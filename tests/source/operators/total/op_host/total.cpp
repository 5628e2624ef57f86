// y = sum(x). Each core adds up its share. The host drops a tail if TILE does not divide a share.
#include "../op_kernel/total_tiling.h"
#include "register/op_def_registry.h"

constexpr uint32_t BLOCKS = 32;
constexpr uint32_t TILE = 64;

static ge::graphStatus Tile(gert::TilingContext* context) {
    const auto size = static_cast<uint32_t>(context->GetInputShape(0)->GetStorageShape().GetShapeSize());
    *context->GetTilingData<TotalTiling>() = {size / BLOCKS, TILE, size / BLOCKS / TILE};
    context->SetBlockDim(BLOCKS);
    context->GetWorkspaceSizes(1)[0] = (16U << 20U) + BLOCKS * 32;
    return ge::GRAPH_SUCCESS;
}

static ge::graphStatus OneValue(gert::InferShapeContext* context) {
    *context->GetOutputShape(0) = gert::Shape({1});
    return ge::GRAPH_SUCCESS;
}

namespace ops {

class Total : public OpDef {
public:
    explicit Total(const char* name) : OpDef(name) {
        Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        Output("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT16}).Format({ge::FORMAT_ND});
        SetInferShape(OneValue);
        AICore().SetTiling(Tile).AddConfig("ascend910b");
    }
};

OP_ADD(Total);

}  // namespace ops
