#include <algorithm>

#include "helpers.h"
#include "library.h"

namespace {
using Ops::Base::CeilAlign;
using Ops::Base::CeilDiv;

constexpr uint32_t kFloatBytes = sizeof(float);

uint32_t Size(const ge::Shape& shape, size_t axis) { return shape.GetDim(axis); }
uint32_t InBlocks(uint32_t floats) { return CeilAlign(floats, 8U); }
uint32_t PaddedRow(const ge::Shape& shape, uint32_t element_bytes) {
    return CeilAlign(Size(shape, 1), 32 / element_bytes);
}
uint32_t WorkAreas(uint32_t element_bytes, bool reuses_source) {
    return reuses_source && element_bytes == kFloatBytes ? 2 : 3;
}

// Shares the temporary UB, less the floats that it `keeps`, among work areas of whole rows. False if no row fits.
template <typename Tiling>
bool CutIntoRounds(Tiling& tiling, uint32_t rows, uint32_t columns, uint32_t bytes, uint32_t keeps, uint32_t areas) {
    tiling.tmpBufSize = bytes / kFloatBytes;
    const uint32_t round = std::min((tiling.tmpBufSize - keeps) / areas / columns, rows);
    if (round == 0) {
        return false;
    }
    tiling.inputXSize = rows * columns;
    tiling.meanVarSize = rows;
    tiling.numberOfTmpBuf = areas;
    tiling.varianceTmpTensorSize = InBlocks(rows);
    tiling.oneTmpSize = tiling.inputRoundSize = round * columns;
    tiling.firstTmpStartPos = keeps;
    tiling.secondTmpStartPos = keeps + tiling.oneTmpSize;
    tiling.loopRound = rows / round;
    tiling.meanVarRoundSize = round;
    tiling.meanVarTailSize = rows % round;
    tiling.meanVarTailPos = rows - rows % round;
    tiling.inputTailSize = tiling.meanVarTailSize * columns;
    tiling.inputTailPos = tiling.meanVarTailPos * columns;
    return true;
}
}  // namespace

namespace tiletune {
AscendC::tiling::LayerNormTiling LayerNormTilingOf(const ge::Shape& shape, uint32_t bytes, uint32_t element_bytes,
                                                   bool reuses_source) {
    AscendC::tiling::LayerNormTiling tiling = {Size(shape, 0), Size(shape, 1), Size(shape, 2), Size(shape, 3)};
    const uint32_t rows = tiling.bLength * tiling.sLength;
    const uint32_t keeps = element_bytes == kFloatBytes ? 0 : 2 * InBlocks(rows);
    if (!CutIntoRounds(tiling, rows, tiling.hLength, bytes, keeps, WorkAreas(element_bytes, reuses_source))) {
        return {};
    }
    tiling.meanTmpTensorSize = tiling.varianceTmpTensorPos = InBlocks(rows);
    tiling.thirdTmpStartPos = tiling.secondTmpStartPos + tiling.oneTmpSize;
    tiling.bshCurLength = tiling.inputRoundSize;
    tiling.bsCurLength = tiling.meanVarRoundSize;
    tiling.lastDimValueBack = 1 / static_cast<float>(tiling.originalHLength);
    return tiling;
}

AscendC::tiling::LayerNormSeparateTiling SeparateTilingOf(const ge::Shape& shape, uint32_t bytes,
                                                          uint32_t element_bytes) {
    AscendC::tiling::LayerNormSeparateTiling tiling = {Size(shape, 0), Size(shape, 1)};
    if (!CutIntoRounds(tiling, tiling.aLength, PaddedRow(shape, element_bytes), bytes, InBlocks(tiling.aLength), 2)) {
        return {};
    }
    tiling.arCurLength = tiling.inputRoundSize;
    tiling.aCurLength = tiling.meanVarRoundSize;
    tiling.rValueBack = 1 / static_cast<float>(tiling.rLength);
    return tiling;
}
}  // namespace tiletune

namespace AscendC {
void GetNormalizeMaxMinTmpSize(const ge::Shape& shape, uint32_t weight_bytes, uint32_t element_bytes,
                               bool /*reuses_source*/, bool /*computes_rstd*/, bool /*is_only_output*/, uint32_t& most,
                               uint32_t& least) {
    const uint32_t rows = InBlocks(Size(shape, 0));
    const uint32_t columns = PaddedRow(shape, element_bytes);
    most = 2 * (rows + 1) * columns * kFloatBytes;
    least = std::max(rows, (weight_bytes == kFloatBytes ? 2 : 4) * columns) * kFloatBytes;
}

void GetWelfordUpdateMaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, uint32_t /*sum_bytes*/,
                                   bool reuses_source, bool /*is_in_place*/, uint32_t& most, uint32_t& least) {
    least = 256 * (element_bytes == 2 ? 3 : reuses_source ? 1 : 2);
    most = least * CeilDiv(Size(shape, 0) * Size(shape, 1), 64U);
}

void GetWelfordFinalizeMaxMinTmpSize(const ge::Shape& shape, uint32_t /*element_bytes*/, bool /*reuses_source*/,
                                     uint32_t& most, uint32_t& least) {
    least = 256 * kFloatBytes;
    most = std::max(least, 2 * (64 + Size(shape, 0)) * kFloatBytes);
}

void GetLayerNormMaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool reuses_source, uint32_t& most,
                               uint32_t& least) {
    const uint32_t rows = Size(shape, 0) * Size(shape, 1);
    const uint32_t areas = WorkAreas(element_bytes, reuses_source);
    most = (areas * InBlocks(rows * Size(shape, 2)) + 2 * InBlocks(rows)) * kFloatBytes;
    least = (areas * InBlocks(Size(shape, 2)) + 2 * InBlocks(rows)) * kFloatBytes;
}

// This form ends in Normalize, which needs more than the steps before it.
void GetLayerNormMaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool reuses_source, bool computes_rstd,
                               bool is_only_output, uint32_t& most, uint32_t& least) {
    GetNormalizeMaxMinTmpSize(shape, element_bytes, element_bytes, reuses_source, computes_rstd, is_only_output, most,
                              least);
    most += InBlocks(Size(shape, 0)) * kFloatBytes;
    least += InBlocks(Size(shape, 0)) * kFloatBytes;
}
}  // namespace AscendC
