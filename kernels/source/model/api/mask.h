// The mask register, and the strides with which an instruction steps through its operands.
#pragma once

#include "api/tensors.h"

namespace tiletune {

// An instruction's mask argument: a count of lanes, or two words of bits. One overload then serves for both.
struct Mask {
    template <class Count>
        requires std::is_convertible_v<Count, uint64_t>
    Mask(Count count) : form(Lanes::FIRST), low(static_cast<uint64_t>(count)) {}

    Mask(const uint64_t* bits) : form(Lanes::BITS), low(bits[0]), high(bits[1]) {}

    Lanes Over(uint32_t repeats, bool isSet) const { return {isSet ? form : Lanes::KEEP, low, high, repeats}; }

    Lanes::Form form;
    uint64_t low;
    uint64_t high = 0;
};

inline Lanes Counted(uint32_t count, bool isSet = true) { return {isSet ? Lanes::COUNT : Lanes::KEEP, count, 0, 1}; }

template <class T>
Operand Scalar(const T& value) {
    return {{0, 0, TypeOf<T>(), true}, 1, 8, &value};
}

}  // namespace tiletune

namespace AscendC {

enum class MaskMode : uint8_t { NORMAL, COUNTER };

struct UnaryRepeatParams {
    constexpr UnaryRepeatParams() = default;
    constexpr UnaryRepeatParams(uint16_t dstBlock, uint16_t srcBlock, uint8_t dstRepeat, uint8_t srcRepeat)
        : dstBlkStride(dstBlock), srcBlkStride(srcBlock), dstRepStride(dstRepeat), srcRepStride(srcRepeat) {}

    tiletune::Operand Dst(const tiletune::Ub& at) const { return {at, dstBlkStride, dstRepStride}; }
    tiletune::Operand Src(const tiletune::Ub& at) const { return {at, srcBlkStride, srcRepStride}; }

    uint32_t blockNumber = DEFAULT_BLK_NUM;
    uint16_t dstBlkStride = 1;
    uint16_t srcBlkStride = 1;
    uint8_t dstRepStride = DEFAULT_REPEAT_STRIDE;
    uint8_t srcRepStride = DEFAULT_REPEAT_STRIDE;
};

struct BinaryRepeatParams {
    constexpr BinaryRepeatParams() = default;
    constexpr BinaryRepeatParams(uint8_t dstBlock, uint8_t src0Block, uint8_t src1Block, uint8_t dstRepeat,
                                 uint8_t src0Repeat, uint8_t src1Repeat)
        : dstBlkStride(dstBlock),
          src0BlkStride(src0Block),
          src1BlkStride(src1Block),
          dstRepStride(dstRepeat),
          src0RepStride(src0Repeat),
          src1RepStride(src1Repeat) {}

    tiletune::Operand Dst(const tiletune::Ub& at) const { return {at, dstBlkStride, dstRepStride}; }
    tiletune::Operand Src0(const tiletune::Ub& at) const { return {at, src0BlkStride, src0RepStride}; }
    tiletune::Operand Src1(const tiletune::Ub& at) const { return {at, src1BlkStride, src1RepStride}; }

    uint32_t blockNumber = DEFAULT_BLK_NUM;
    uint8_t dstBlkStride = 1;
    uint8_t src0BlkStride = 1;
    uint8_t src1BlkStride = 1;
    uint8_t dstRepStride = DEFAULT_REPEAT_STRIDE;
    uint8_t src0RepStride = DEFAULT_REPEAT_STRIDE;
    uint8_t src1RepStride = DEFAULT_REPEAT_STRIDE;
};

inline void SetMaskCount() { tiletune::SetCounting(true); }
inline void SetMaskNorm() { tiletune::SetCounting(false); }
inline void ResetMask() { tiletune::SetMask({tiletune::Lanes::BITS, FULL_MASK, FULL_MASK, 0}); }

template <class T, MaskMode MODE = MaskMode::NORMAL>
void SetVectorMask(uint64_t high, uint64_t low) {
    tiletune::SetMask({tiletune::Lanes::BITS, low, high, 0});
}

template <class T, MaskMode MODE = MaskMode::NORMAL>
void SetVectorMask(int32_t count) {
    const auto form = MODE == MaskMode::COUNTER ? tiletune::Lanes::BITS : tiletune::Lanes::FIRST;
    tiletune::SetMask({form, static_cast<uint32_t>(count), 0, 0});
}

}  // namespace AscendC
