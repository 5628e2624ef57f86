// y = x[:, :keep], times scale if mode is "scaled". The cores share out the rows of each group in turn.
#include <string>

#include "../op_kernel/scale_groups_tiling.h"
#include "register/op_def_registry.h"
#include "tiling/platform/platform_ascendc.h"

static ge::graphStatus Tile(gert::TilingContext* context) {
    const gert::Shape& x = context->GetInputShape(0)->GetStorageShape();
    const auto keep = static_cast<uint32_t>(*context->GetAttrs()->GetInt(0));
    const std::string mode = context->GetAttrs()->GetStr(1);
    const bool scales = mode == "scaled";
    if (keep == 0 || keep % 8 != 0 || (scales && context->GetOptionalInputShape(2) == nullptr)) {
        return ge::GRAPH_FAILED;
    }
    const gert::StorageShape* sizes = context->GetOptionalInputShape(3);
    const auto groups = static_cast<uint32_t>(sizes == nullptr ? 0 : sizes->GetStorageShape().GetDim(0));
    *context->GetTilingData<ScaleGroupsTiling>() = {static_cast<uint32_t>(x.GetDim(0)),
                                                    static_cast<uint32_t>(x.GetDim(1)), keep, groups, scales};
    const uint32_t cores = platform_ascendc::PlatformAscendC(context->GetPlatformInfo()).GetCoreNumAiv();
    context->SetBlockDim(*context->GetAttrs()->GetBool(2) ? 1 : cores);
    context->GetWorkspaceSizes(1)[0] = 0;
    return ge::GRAPH_SUCCESS;
}

static ge::graphStatus Kept(gert::InferShapeContext* context) {
    *context->GetOutputShape(0) = gert::Shape({context->GetInputShape(0)->GetDim(0), *context->GetAttrs()->GetInt(0)});
    return ge::GRAPH_SUCCESS;
}

namespace ops {

class ScaleGroups : public OpDef {
public:
    explicit ScaleGroups(const char* name) : OpDef(name) {
        Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        Input("unused").ParamType(OPTIONAL).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        Input("scale").ParamType(OPTIONAL).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        Input("group_sizes").ParamType(OPTIONAL).DataType({ge::DT_INT32}).Format({ge::FORMAT_ND});
        Output("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        Attr("keep").AttrType(REQUIRED).Int();
        Attr("mode").AttrType(OPTIONAL).String("plain");
        Attr("serial").AttrType(OPTIONAL).Bool(false);
        SetInferShape(Kept);
        AICore().SetTiling(Tile).AddConfig("ascend910b");
    }
};

OP_ADD(ScaleGroups);

}  // namespace ops
