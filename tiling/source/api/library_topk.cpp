// TopK sorts records of 8 bytes, each a value and its index. Sizes and offsets in its tiling count input elements.
#include <algorithm>

#include "helpers.h"
#include "library.h"

namespace {
using Tiling = AscendC::tiling::TopkTiling;
using Ops::Base::CeilAlign;

constexpr int32_t kRecordBytes = 8;
constexpr int32_t kMaskBytes = 64;

// A word of the mask that picks one lane, of the `lanes` of each record, from the first k records.
uint32_t Picking(int32_t k, int32_t word, int32_t word_bits, int32_t lanes, int32_t lane) {
    uint32_t mask = 0;
    for (int32_t bit = lane; bit < word_bits; bit += lanes) {
        mask |= (word * word_bits + bit) / lanes < k ? 1U << bit : 0;
    }
    return mask;
}

void SetLongRows(Tiling& tiling, int32_t inner, int32_t outer, int32_t k, int32_t element_bytes, bool has_indices) {
    const int32_t record = kRecordBytes / element_bytes;
    tiling.innerDataSize = inner * record;
    tiling.srcIndexOffset = has_indices ? 0 : 2 * inner * record;
    tiling.tmpLocalSize = 2 * inner * record + (has_indices ? 0 : inner * record / 2);
    tiling.copyUbToUbBlockCount = inner * kRecordBytes / 32;
    tiling.sortRepeat = inner / 32;
    tiling.mrgSortRepeat = inner / 4;
    tiling.kAlignTwoBytes = CeilAlign(k, 16);
    tiling.maskOffset = outer * CeilAlign(k, 32 / element_bytes);
    tiling.maskVreducev2FourBytes = 2 * k;
    tiling.maskVreducev2TwoBytes = 4 * k;
    tiling.mrgSortSrc1offset = tiling.mrgSortTwoQueueSrc1Offset = record;
    tiling.mrgSortSrc2offset = 2 * record;
    tiling.mrgSortSrc3offset = 3 * record;
    tiling.mrgFourQueueTailPara1 = 2 * inner;
    tiling.mrgFourQueueTailPara2 = record / 2;
}

void SetShortRows(Tiling& tiling, int32_t k, int32_t element_bytes, bool has_indices, bool is_largest) {
    const int32_t all = tiling.allDataSize;
    tiling.innerDataSize = all * kRecordBytes / element_bytes;
    tiling.topkMrgSrc1MaskSizeOffset = tiling.innerDataSize + (is_largest ? 0 : all);
    tiling.tmpLocalSize = tiling.topkMrgSrc1MaskSizeOffset + kMaskBytes / element_bytes;
    if (!has_indices) {
        tiling.topkNSmallSrcIndexOffset = tiling.tmpLocalSize;
        tiling.tmpLocalSize += all * 4 / element_bytes;
    }
    tiling.vreduceIdxMask0 = Picking(k, 0, 32, 2, 1);
    tiling.vreduceIdxMask1 = Picking(k, 1, 32, 2, 1);
    if (element_bytes == 4) {
        tiling.vreduceValMask0 = Picking(k, 0, 32, 2, 0);
        tiling.vreduceValMask1 = Picking(k, 1, 32, 2, 0);
        return;
    }
    int32_t word = 0;
    for (uint16_t* mask : {&tiling.vreducehalfValMask0, &tiling.vreducehalfValMask1, &tiling.vreducehalfValMask2,
                           &tiling.vreducehalfValMask3, &tiling.vreducehalfValMask4, &tiling.vreducehalfValMask5,
                           &tiling.vreducehalfValMask6, &tiling.vreducehalfValMask7}) {
        *mask = Picking(k, word++, 16, 4, 0);
    }
}
}  // namespace

Tiling tiletune::TopKTilingOf(int32_t inner, int32_t outer, int32_t k, int32_t element_bytes, bool has_indices,
                              bool is_small, bool is_largest) {
    Tiling tiling;
    tiling.allDataSize = inner * outer;
    tiling.kAlignFourBytes = CeilAlign(k, 8);
    if (is_small) {
        tiling.maskOffset = outer * k;
        SetShortRows(tiling, k, element_bytes, has_indices, is_largest);
    } else {
        SetLongRows(tiling, inner, outer, k, element_bytes, has_indices);
    }
    return tiling;
}

bool AscendC::GetTopKMaxMinTmpSize(const platform_ascendc::PlatformAscendC& /*chip*/, int32_t inner, int32_t outer,
                                   bool /*reuses_source*/, bool has_indices, TopKMode mode, bool is_largest,
                                   uint32_t /*element_bytes*/, uint32_t& most, uint32_t& least) {
    const int32_t index_bytes = has_indices ? 0 : 4;
    const int32_t small = inner * outer * (kRecordBytes + index_bytes + (is_largest ? 0 : 4)) + kMaskBytes;
    most = least = mode == TopKMode::TOPK_NORMAL ? inner * (2 * kRecordBytes + index_bytes) : small;
    return true;
}
