// The largest, or smallest, elements of each row, with their indices. Each row of a result is padded to a block.
#pragma once

#include "library/scratch.h"

namespace AscendC {

enum class TopKMode : uint8_t { TOPK_NORMAL, TOPK_NSMALL };

// `outter` rows of `inner` elements, of which the first `n` count.
struct TopKInfo {
    int32_t outter = 1;
    int32_t inner;
    int32_t n;
};

template <class T, bool HAS_INDICES = false, bool HAS_FINISHED = false, bool IS_REUSE_SOURCE = false,
          TopKMode MODE = TopKMode::TOPK_NORMAL>
void TopK(const LocalTensor<T>& values, const LocalTensor<int32_t>& indices, const LocalTensor<T>& src,
          const LocalTensor<int32_t>& srcIndices, const LocalTensor<bool>& finished, int32_t k,
          const TopkTiling& /*tiling*/, const TopKInfo& info, bool isLargest = true) {
    const auto scores = tiletune::Private<T>(0);
    const auto numbers = tiletune::Private<int32_t>(1);
    const auto sorted = tiletune::Private<T>(2);
    const bool isPacked = MODE == TopKMode::TOPK_NSMALL;
    const uint32_t valueStride = isPacked ? k : tiletune::WholeBlocks(k * sizeof(T)) / sizeof(T);
    const uint32_t indexStride = isPacked ? k : tiletune::WholeBlocks(k * sizeof(int32_t)) / sizeof(int32_t);
    const float sign = isLargest ? 1 : -1;
    if (!HAS_INDICES) {
        CreateVecIndex(numbers, 0, info.n);
    }
    for (int32_t row = 0; row < info.outter; ++row) {
        const auto given = HAS_INDICES ? srcIndices[isPacked ? row * info.inner : 0] : numbers;
        Muls(scores, src[row * info.inner], sign, info.n);
        tiletune::SortRuns(sorted.place.at, scores.place.at, given.place.at, 1, info.n);
        tiletune::TakeFields(values[row * valueStride].place.at, sorted.place.at, 0, k);
        tiletune::TakeFields(indices[row * indexStride].place.at, sorted.place.at, sizeof(int32_t), k);
        if (HAS_FINISHED && finished.GetValue(row)) {
            for (int32_t at = 0; at < k; ++at) {
                indices.SetValue(row * indexStride + at, info.n);
            }
        }
    }
    if (!isLargest) {
        Muls(values, values, sign, info.outter * valueStride);
    }
}

template <class T, bool HAS_INDICES = false, bool HAS_FINISHED = false, bool IS_REUSE_SOURCE = false,
          TopKMode MODE = TopKMode::TOPK_NORMAL>
void TopK(const LocalTensor<T>& values, const LocalTensor<int32_t>& indices, const LocalTensor<T>& src,
          const LocalTensor<int32_t>& srcIndices, const LocalTensor<bool>& finished, const tiletune::Bytes& /*scratch*/,
          int32_t k, const TopkTiling& tiling, const TopKInfo& info, bool isLargest = true) {
    TopK<T, HAS_INDICES, HAS_FINISHED, false, MODE>(values, indices, src, srcIndices, finished, k, tiling, info,
                                                    isLargest);
}

}  // namespace AscendC
