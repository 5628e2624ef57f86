#pragma once

#include "register/tilingdata_base.h"

namespace optiling {

BEGIN_TILING_DATA_DEF(SquaredReluTiling)
TILING_DATA_FIELD_DEF(uint32_t, total);    // elements
TILING_DATA_FIELD_DEF(uint32_t, perCore);  // the last core takes what is left
TILING_DATA_FIELD_DEF(uint32_t, perTile);
END_TILING_DATA_DEF;

REGISTER_TILING_DATA_CLASS(SquaredRelu, SquaredReluTiling)

}  // namespace optiling
