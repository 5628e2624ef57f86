// A stand-in for trying `tiletune patch`. It is not the vendor's code: only the names and the layout are theirs.
#include "interleave_rope_tiling.h"

namespace optiling {
ge::graphStatus Tiling4InterleaveRope(gert::TilingContext* context)
{
    return VendorsRule(context);
}

IMPL_OP_OPTILING(InterleaveRope).Tiling(Tiling4InterleaveRope);
}  // namespace optiling
