#include "tiling_steps.h"

namespace Ops::Base {
TilingBaseClass::TilingBaseClass(gert::TilingContext* context) : context_(context) {}
TilingBaseClass::~TilingBaseClass() = default;

ge::graphStatus TilingBaseClass::DoTiling() {
    using Self = TilingBaseClass;
    for (const auto step : {&Self::GetShapeAttrsInfo, &Self::GetPlatformInfo}) {
        if (const ge::graphStatus status = (this->*step)(); status != ge::GRAPH_SUCCESS) {
            return status;
        }
    }
    if (!IsCapable()) {
        return ge::GRAPH_PARAM_INVALID;
    }
    for (const auto step : {&Self::DoOpTiling, &Self::DoLibApiTiling, &Self::GetWorkspaceSize, &Self::PostTiling}) {
        if (const ge::graphStatus status = (this->*step)(); status != ge::GRAPH_SUCCESS) {
            return status;
        }
    }
    return context_->SetTilingKey(GetTilingKey());
}

uint32_t TilingBaseClass::CalcTschBlockDim(uint32_t slices, uint32_t cube_cores, uint32_t vector_cores) {
    return cube_cores == 0 || cube_cores > vector_cores ? slices : CeilDiv(slices, vector_cores / cube_cores);
}
}  // namespace Ops::Base
