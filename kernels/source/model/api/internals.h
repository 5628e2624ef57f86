// Inner functions of the toolkit, which are no part of its API but which the vendor's own kernels call.
#pragma once

#include "api/data_copy.h"
#include "api/elementwise.h"
#include "api/rearranging.h"
#include "api/reductions.h"

namespace tiletune {

template <class T>
Ub UbOf(const T* pointer) {
    return UbAt(reinterpret_cast<uint64_t>(pointer), TypeOf<T>());
}

}  // namespace tiletune

namespace AscendC {

struct AscendCUtils {
    template <class T, bool IS_SET_MASK = true, class... Words>
    static void SetMask(Words... mask) {
        if constexpr (IS_SET_MASK) {
            SetVectorMask<T>(mask...);
        }
    }

    template <class T>
    static void SetMaskCount() {
        AscendC::SetMaskCount();
    }

    template <class T>
    static void SetMaskNorm() {
        AscendC::SetMaskNorm();
    }

    static void ResetMask() { AscendC::ResetMask(); }
    static int64_t GetRsvdCnt() { return static_cast<int64_t>(tiletune::GatheredCount()); }
    static constexpr int32_t GetBitSize(int32_t bytes) { return bytes * ONE_BYTE_BIT_SIZE; }
    static constexpr int32_t GetC0Size() { return ONE_BLK_SIZE; }
    static constexpr int32_t GetC0Count(int32_t elementBytes) { return ONE_BLK_SIZE / elementBytes; }
};

template <class T>
void TransDataTo5HDImpl(T* const* dst, T* const* src, const TransDataTo5HDParams& params) {
    TransDataTo5HD<T>(reinterpret_cast<const uint64_t*>(dst), reinterpret_cast<const uint64_t*>(src), params);
}

template <class T>
void DataCopyPadGm2UBImpl(T* dst, const T* src, const DataCopyExtParams& params, const DataCopyPadExtParams<T>& pad) {
    tiletune::LoadPadded(tiletune::UbOf(dst), src, params, pad);
}

template <class T>
void DataCopyPadUB2GMImpl(T* dst, const T* src, const DataCopyExtParams& params) {
    tiletune::Store(dst, tiletune::UbOf(src), tiletune::PaddedRows(params, 0, false));
}

template <class T>
void DataCopyGM2UBImpl(T* dst, const T* src, const DataCopyParams& params) {
    tiletune::Load(tiletune::UbOf(dst), src, tiletune::BlockRows(params), nullptr);
}

template <class T>
void DataCopyUB2GMImpl(T* dst, const T* src, const DataCopyParams& params) {
    tiletune::Store(dst, tiletune::UbOf(src), tiletune::BlockRows(params));
}

template <class T>
void DuplicateImpl(T* dst, const T& value, int32_t count) {
    tiletune::Compute(tiletune::Op::COPY, {tiletune::UbOf(dst)}, tiletune::Scalar(value), nullptr,
                      tiletune::Counted(count));
}

#define TILETUNE_BLOCK_REDUCTION(Name, OP)                                                                         \
    template <class T>                                                                                             \
    void Name(T* dst, T* src, uint8_t repeats, int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride) { \
        tiletune::Reduce(tiletune::Op::OP, tiletune::Group::BLOCK, tiletune::UbOf(dst), tiletune::UbOf(src),       \
                         {tiletune::Lanes::KEEP, 0, 0, repeats}, dstRepStride, srcBlkStride, srcRepStride);        \
    }
TILETUNE_BLOCK_REDUCTION(BlockReduceSumIntrinsicsImpl, ADD)
TILETUNE_BLOCK_REDUCTION(BlockReduceMaxIntrinsicsImpl, MAX)
#undef TILETUNE_BLOCK_REDUCTION

}  // namespace AscendC

// From the toolkit's headers for operators.
namespace Ops::Base {

template <class T>
constexpr T CeilDiv(T a, T b) {
    return b == 0 ? a : (a + b - 1) / b;
}

template <class T>
constexpr T FloorDiv(T a, T b) {
    return b == 0 ? a : a / b;
}

template <class T>
constexpr T CeilAlign(T a, T b) {
    return CeilDiv(a, b) * b;
}

template <class T>
constexpr T FloorAlign(T a, T b) {
    return FloorDiv(a, b) * b;
}

constexpr uint32_t GetUbBlockSize() { return tiletune::BLOCK_BYTES; }
constexpr uint32_t GetVRegSize() { return tiletune::REPEAT_BYTES; }

}  // namespace Ops::Base
