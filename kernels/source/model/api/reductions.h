// Sums, maxima and minima of pairs, blocks, repeats and whole tensors.
#pragma once

#include "api/mask.h"

namespace AscendC {

using ReduceOrder = tiletune::Order;
enum class ReduceType : uint8_t { SUM, MAX, MIN };

}  // namespace AscendC

namespace tiletune {

constexpr Op OpOf(AscendC::ReduceType type) {
    return type == AscendC::ReduceType::SUM ? Op::ADD : type == AscendC::ReduceType::MAX ? Op::MAX : Op::MIN;
}

// The instruction has 8 bits for its repeats, and 16 for each stride.
inline void Reduce(Op op, Group group, const Ub& dst, const Ub& src, const Lanes& lanes, uint16_t dstRepeatStride,
                   uint16_t srcBlockStride, uint16_t srcRepeatStride, Order order = Order::ORDER_ONLY_VALUE) {
    ReduceGroups(op, group, dst, dstRepeatStride, {src, srcBlockStride, srcRepeatStride}, lanes,
                 op == Op::ADD ? Order::ORDER_ONLY_VALUE : order);
}

}  // namespace tiletune

#define TILETUNE_STRIDES int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride
#define TILETUNE_REDUCE(op, GROUP, ...)                                                                       \
    tiletune::Reduce(op, tiletune::Group::GROUP, dst.place.at, src.place.at, mask.Over(repeats, IS_SET_MASK), \
                     dstRepStride, srcBlkStride, srcRepStride __VA_OPT__(, ) __VA_ARGS__)

#define TILETUNE_GROUP_REDUCTION(Name, OP, GROUP)                                                         \
    template <class T, bool IS_SET_MASK = true>                                                           \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint8_t repeats, tiletune::Mask mask, \
              TILETUNE_STRIDES) {                                                                         \
        TILETUNE_REDUCE(tiletune::Op::OP, GROUP);                                                         \
    }

#define TILETUNE_REPEAT_REDUCTION(Name, OP)                                                               \
    template <class T, bool IS_SET_MASK = true>                                                           \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, tiletune::Mask mask, uint8_t repeats, \
              TILETUNE_STRIDES, ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX) {                     \
        TILETUNE_REDUCE(tiletune::Op::OP, REPEAT, order);                                                 \
    }

#define TILETUNE_TYPED_REDUCTION(Name, GROUP, DEFAULT_ORDER)                                              \
    template <ReduceType TYPE, class T, class U = T, bool IS_SET_MASK = true>                             \
    void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src, tiletune::Mask mask, uint8_t repeats, \
              TILETUNE_STRIDES, ReduceOrder order = ReduceOrder::DEFAULT_ORDER) {                         \
        TILETUNE_REDUCE(tiletune::OpOf(TYPE), GROUP, order);                                              \
    }

#define TILETUNE_EXTREME(Name, OP)                                                                                \
    template <class T>                                                                                            \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& scratch, int32_t count, \
              bool withIndex = false) {                                                                           \
        tiletune::ReduceAll(tiletune::Op::OP, dst.place.at, {src.place.at}, &scratch.place.at,                    \
                            tiletune::Counted(count), withIndex);                                                 \
    }                                                                                                             \
    template <class T>                                                                                            \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& scratch,                \
              tiletune::Mask mask, int32_t repeats, uint16_t srcRepStride, bool withIndex = false) {              \
        tiletune::ReduceAll(tiletune::Op::OP, dst.place.at, {src.place.at, 1, srcRepStride}, &scratch.place.at,   \
                            mask.Over(repeats, true), withIndex);                                                 \
    }

namespace AscendC {

TILETUNE_GROUP_REDUCTION(PairReduceSum, ADD, PAIR)
TILETUNE_GROUP_REDUCTION(BlockReduceSum, ADD, BLOCK)
TILETUNE_GROUP_REDUCTION(BlockReduceMax, MAX, BLOCK)
TILETUNE_GROUP_REDUCTION(BlockReduceMin, MIN, BLOCK)
TILETUNE_REPEAT_REDUCTION(WholeReduceSum, ADD)
TILETUNE_REPEAT_REDUCTION(WholeReduceMax, MAX)
TILETUNE_REPEAT_REDUCTION(WholeReduceMin, MIN)
TILETUNE_TYPED_REDUCTION(ReducePairElem, PAIR, ORDER_ONLY_VALUE)
TILETUNE_TYPED_REDUCTION(ReduceDataBlock, BLOCK, ORDER_ONLY_VALUE)
TILETUNE_TYPED_REDUCTION(ReduceRepeat, REPEAT, ORDER_VALUE_INDEX)
TILETUNE_EXTREME(ReduceMax, MAX)
TILETUNE_EXTREME(ReduceMin, MIN)

template <class T, bool IS_SET_MASK = true>
void RepeatReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint8_t repeats, tiletune::Mask mask,
                     int32_t /*dstBlkStride*/, int32_t srcBlkStride, int32_t dstRepStride, int32_t srcRepStride) {
    TILETUNE_REDUCE(tiletune::Op::ADD, REPEAT);
}

// With a count, the device sums in a register, and leaves the scratch alone.
template <class T, bool IS_SET_MASK = true>
void ReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& /*scratch*/, int32_t count) {
    tiletune::ReduceAll(tiletune::Op::ADD, dst.place.at, {src.place.at}, nullptr, tiletune::Counted(count, IS_SET_MASK),
                        false);
}

template <class T>
void ReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& scratch, tiletune::Mask mask,
               int32_t repeats, uint16_t srcRepStride) {
    tiletune::ReduceAll(tiletune::Op::ADD, dst.place.at, {src.place.at, 1, srcRepStride}, &scratch.place.at,
                        mask.Over(repeats, true), false);
}

template <class T = int64_t>
T GetAccVal() {
    T value;
    tiletune::ReadReduction(&value, nullptr, sizeof(T));
    return value;
}

template <class T = int64_t>
T GetReduceRepeatSumSpr() {
    return GetAccVal<T>();
}

template <class T, class... Index>
void GetReduceMaxMinCount(T& value, Index&... index) {
    void* places[] = {&index..., nullptr};
    tiletune::ReadReduction(&value, places[0], sizeof(T));
}

template <class T, class... Index>
void GetReduceRepeatMaxMinSpr(T& value, Index&... index) {
    GetReduceMaxMinCount(value, index...);
}

}  // namespace AscendC

#undef TILETUNE_STRIDES
#undef TILETUNE_REDUCE
#undef TILETUNE_GROUP_REDUCTION
#undef TILETUNE_REPEAT_REDUCTION
#undef TILETUNE_TYPED_REDUCTION
#undef TILETUNE_EXTREME
