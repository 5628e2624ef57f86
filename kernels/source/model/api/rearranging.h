// Copies, broadcasts, gathers and transposes within UB.
#pragma once

#include "api/mask.h"

namespace AscendC {

struct CopyRepeatParams {
    constexpr CopyRepeatParams() = default;
    constexpr CopyRepeatParams(uint16_t dstBlock, uint16_t srcBlock, uint16_t dstRepeat, uint16_t srcRepeat)
        : dstStride(dstBlock), srcStride(srcBlock), dstRepeatSize(dstRepeat), srcRepeatSize(srcRepeat) {}

    uint16_t dstStride = 0;
    uint16_t srcStride = 0;
    uint16_t dstRepeatSize = DEFAULT_REPEAT_STRIDE;
    uint16_t srcRepeatSize = DEFAULT_REPEAT_STRIDE;
};

struct BrcbRepeatParams {
    constexpr BrcbRepeatParams() = default;
    constexpr BrcbRepeatParams(uint16_t block, uint16_t repeat) : dstBlkStride(block), dstRepStride(repeat) {}

    uint16_t dstBlkStride = 1;
    uint16_t dstRepStride = DEFAULT_REPEAT_STRIDE;
};

using GatherRepeatParams = BrcbRepeatParams;

struct GatherMaskParams {
    constexpr GatherMaskParams() = default;
    constexpr GatherMaskParams(uint8_t block, uint16_t repeats, uint16_t repeat, uint8_t patternRepeat)
        : src0BlockStride(block), repeatTimes(repeats), src0RepeatStride(repeat), src1RepeatStride(patternRepeat) {}

    uint8_t src0BlockStride = 1;
    uint16_t repeatTimes = 0;
    uint16_t src0RepeatStride = DEFAULT_REPEAT_STRIDE;
    uint8_t src1RepeatStride = DEFAULT_REPEAT_STRIDE;
};

struct TransDataTo5HDParams {
    constexpr TransDataTo5HDParams() = default;
    constexpr TransDataTo5HDParams(bool dstHigh, bool srcHigh, uint8_t repeats, uint16_t dstRepeat, uint16_t srcRepeat)
        : dstHighHalf(dstHigh),
          srcHighHalf(srcHigh),
          repeatTimes(repeats),
          dstRepStride(dstRepeat),
          srcRepStride(srcRepeat) {}

    bool dstHighHalf = false;
    bool srcHighHalf = false;
    uint8_t repeatTimes = 1;
    uint16_t dstRepStride = 0;
    uint16_t srcRepStride = 0;
};

template <class T, bool IS_SET_MASK = true>
void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, tiletune::Mask mask, uint8_t repeats,
          const CopyRepeatParams& params) {
    tiletune::CopyRepeats({dst.place.at, params.dstStride, params.dstRepeatSize},
                          {src.place.at, params.srcStride, params.srcRepeatSize}, mask.Over(repeats, IS_SET_MASK));
}

template <class T>
void Brcb(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint8_t repeats, const BrcbRepeatParams& params) {
    tiletune::SpreadBlocks({dst.place.at, params.dstBlkStride, params.dstRepStride}, src.place.at, repeats);
}

template <class T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& offsets, uint32_t base,
            uint32_t count) {
    tiletune::Gather({dst.place.at}, src.place.at, offsets.place.at, base, tiletune::Counted(count));
}

template <class T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& offsets, uint32_t base,
            tiletune::Mask mask, uint8_t repeats, uint16_t dstRepStride) {
    tiletune::Gather({dst.place.at, 1, dstRepStride}, src.place.at, offsets.place.at, base, mask.Over(repeats, true));
}

template <class T>
void Gatherb(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& offsets,
             uint8_t repeats, const GatherRepeatParams& params) {
    tiletune::GatherBlocks({dst.place.at, params.dstBlkStride, params.dstRepStride}, src.place.at, offsets.place.at,
                           repeats);
}

template <class T, class U>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<U>& pattern, bool isCounted,
                uint32_t count, const GatherMaskParams& params, uint64_t& kept) {
    const tiletune::Operand bits{pattern.place.at, 1, params.src1RepeatStride};
    kept = tiletune::GatherByMask(dst.place.at, {src.place.at, params.src0BlockStride, params.src0RepeatStride}, &bits,
                                  0, isCounted ? count : ONE_REPEAT_BYTE_SIZE / sizeof(T), params.repeatTimes);
}

template <class T>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint8_t pattern, bool isCounted, uint32_t count,
                const GatherMaskParams& params, uint64_t& kept) {
    kept =
        tiletune::GatherByMask(dst.place.at, {src.place.at, params.src0BlockStride, params.src0RepeatStride}, nullptr,
                               pattern, isCounted ? count : ONE_REPEAT_BYTE_SIZE / sizeof(T), params.repeatTimes);
}

}  // namespace AscendC

namespace tiletune {

template <class T, class Place>
Ub BlockAt(const Place& place) {
    if constexpr (std::is_integral_v<Place>) {
        return UbAt(place, TypeOf<T>());
    } else {
        return place.place.at;
    }
}

template <class T, class Place>
void TransposeLists(const Place* dst, const Place* src, const AscendC::TransDataTo5HDParams& params) {
    Ub targets[AscendC::NCHW_CONV_ADDR_LIST_SIZE];
    Ub sources[AscendC::NCHW_CONV_ADDR_LIST_SIZE];
    for (int row = 0; row < AscendC::NCHW_CONV_ADDR_LIST_SIZE; ++row) {
        targets[row] = BlockAt<T>(dst[row]);
        sources[row] = BlockAt<T>(src[row]);
    }
    TransposeBlocks(targets, sources, params.repeatTimes, params.dstRepStride, params.srcRepStride, params.dstHighHalf,
                    params.srcHighHalf);
}

}  // namespace tiletune

namespace AscendC {

template <class T>
void TransDataTo5HD(const LocalTensor<T>* dst, const LocalTensor<T>* src, const TransDataTo5HDParams& params) {
    tiletune::TransposeLists<T>(dst, src, params);
}

template <class T>
void TransDataTo5HD(const uint64_t* dst, const uint64_t* src, const TransDataTo5HDParams& params) {
    tiletune::TransposeLists<T>(dst, src, params);
}

template <class T>
void TransDataTo5HD(const LocalTensor<uint64_t>& dst, const LocalTensor<uint64_t>& src,
                    const TransDataTo5HDParams& params) {
    uint64_t lists[2][NCHW_CONV_ADDR_LIST_SIZE];
    for (int row = 0; row < NCHW_CONV_ADDR_LIST_SIZE; ++row) {
        lists[0][row] = dst.GetValue(row);
        lists[1][row] = src.GetValue(row);
    }
    tiletune::TransposeLists<T>(lists[0], lists[1], params);
}

// Of a 16 x 16 matrix.
template <class T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src) {
    static_assert(sizeof(T) == 2, "Transpose takes 16-bit elements");
    LocalTensor<T> lists[2][BLOCK_CUBE];
    for (int row = 0; row < BLOCK_CUBE; ++row) {
        lists[0][row] = dst[row * BLOCK_CUBE];
        lists[1][row] = src[row * BLOCK_CUBE];
    }
    tiletune::TransposeLists<T>(lists[0], lists[1], {});
}

}  // namespace AscendC
