// Hosts share headers with their code for the 950 and for the cube, which mention these. Nothing here uses them.
#pragma once

namespace Ops::Base {
class ElewiseBaseTiling;
struct EleBaseTilingData {};
struct EleBaseTilingDataV2 {};
struct ReduceOpCompileInfo {};
struct ReduceOpInputParam;
struct ReduceOpTilingData {};
struct ReduceTilingKey {};
}  // namespace Ops::Base

namespace matmul_tiling {}
