// Hosts share headers with their code for the 950 and for the cube, which mention these. Nothing here uses them.
#pragma once

#include <cstdint>

namespace Ops::Base {
class ElewiseBaseTiling;
struct EleBaseTilingData {};
struct EleBaseTilingDataV2 {};
constexpr uint64_t CACHE_BUF_SIZE = uint64_t{16} << 10;
struct ReduceOpCompileInfo {
    uint64_t vectorCoreNum = 0;
    uint64_t ubSize = 0;
    uint64_t cacheLineSize = 0;
    uint64_t ubBlockSize = 0;
    uint64_t vRegSize = 0;
};
struct ReduceOpInputParam;
struct ReduceOpTilingData {};
struct ReduceTilingKey {};
}  // namespace Ops::Base

namespace matmul_tiling {}
