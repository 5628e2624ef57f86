// Compare and Select.
#pragma once

#include "api/mask.h"

namespace AscendC {

using CMPMODE = tiletune::Comparison;
using SELMODE = tiletune::Selection;

template <class T, class U, bool IS_SET_MASK = true>
void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, CMPMODE mode,
             tiletune::Mask /*ignored*/, uint8_t repeats, const BinaryRepeatParams& params) {
    tiletune::Compare(&dst.place.at, params.Src0(src0.place.at), params.Src1(src1.place.at), mode, repeats);
}

// A count drops a partial repeat.
template <class T, class U>
void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, CMPMODE mode,
             uint32_t count) {
    tiletune::Compare(&dst.place.at, {src0.place.at}, {src1.place.at}, mode, count * sizeof(T) / ONE_REPEAT_BYTE_SIZE);
}

template <class T, bool IS_SET_MASK = true>
void Compare(const LocalTensor<T>& src0, const LocalTensor<T>& src1, CMPMODE mode, tiletune::Mask mask,
             const BinaryRepeatParams& params) {
    tiletune::SetMask(mask.Over(1, IS_SET_MASK));
    tiletune::Compare(nullptr, params.Src0(src0.place.at), params.Src1(src1.place.at), mode, 1);
}

#define TILETUNE_COMPARE_SCALAR(Name)                                                                        \
    template <class T, class U, bool IS_SET_MASK = true>                                                     \
    void Name(const LocalTensor<U>& dst, const LocalTensor<T>& src, tiletune::Same<T> scalar, CMPMODE mode,  \
              tiletune::Mask /*ignored*/, uint8_t repeats, const UnaryRepeatParams& params) {                \
        tiletune::Compare(&dst.place.at, params.Src(src.place.at), tiletune::Scalar(scalar), mode, repeats); \
    }                                                                                                        \
    template <class T, class U>                                                                              \
    void Name(const LocalTensor<U>& dst, const LocalTensor<T>& src, tiletune::Same<T> scalar, CMPMODE mode,  \
              uint32_t count) {                                                                              \
        tiletune::Compare(&dst.place.at, {src.place.at}, tiletune::Scalar(scalar), mode,                     \
                          count * sizeof(T) / ONE_REPEAT_BYTE_SIZE);                                         \
    }
TILETUNE_COMPARE_SCALAR(CompareScalar)
TILETUNE_COMPARE_SCALAR(Compares)
#undef TILETUNE_COMPARE_SCALAR

template <class T>
void GetCmpMask(const LocalTensor<T>& dst) {
    tiletune::GetCompareRegister(dst.place.at);
}

template <class T>
void SetCmpMask(const LocalTensor<T>& src) {
    tiletune::SetCompareRegister(src.place.at);
}

template <class T, class U, bool IS_SET_MASK = true>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0,
            const LocalTensor<T>& src1, SELMODE mode, tiletune::Mask mask, uint8_t repeats,
            const BinaryRepeatParams& params) {
    const tiletune::Operand second = params.Src1(src1.place.at);
    tiletune::Select(params.Dst(dst.place.at), &bits.place.at, params.Src0(src0.place.at), &second, mode,
                     mask.Over(repeats, true));
}

template <class T, class U, bool IS_SET_MASK = true>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0, tiletune::Same<T> scalar,
            SELMODE mode, tiletune::Mask mask, uint8_t repeats, const BinaryRepeatParams& params) {
    const tiletune::Operand second = tiletune::Scalar(scalar);
    tiletune::Select(params.Dst(dst.place.at), &bits.place.at, params.Src0(src0.place.at), &second, mode,
                     mask.Over(repeats, true));
}

template <class T, class U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0,
            const LocalTensor<T>& src1, SELMODE mode, uint32_t count) {
    const tiletune::Operand second{src1.place.at};
    tiletune::Select({dst.place.at}, &bits.place.at, {src0.place.at}, &second, mode, tiletune::Counted(count));
}

template <class T, class U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0, tiletune::Same<T> scalar,
            SELMODE mode, uint32_t count) {
    const tiletune::Operand second = tiletune::Scalar(scalar);
    tiletune::Select({dst.place.at}, &bits.place.at, {src0.place.at}, &second, mode, tiletune::Counted(count));
}

// These two take the rest from SetCmpMask and the mask register.
template <class T, SELMODE MODE>
void Select(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, uint8_t repeats,
            const BinaryRepeatParams& params) {
    const tiletune::Operand second = params.Src1(src1.place.at);
    tiletune::Select(params.Dst(dst.place.at), nullptr, params.Src0(src0.place.at), &second, MODE,
                     {tiletune::Lanes::KEEP, 0, 0, repeats});
}

template <class T, class U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0, uint8_t repeats,
            const BinaryRepeatParams& params) {
    tiletune::Select(params.Dst(dst.place.at), &bits.place.at, params.Src0(src0.place.at), nullptr,
                     SELMODE::VSEL_TENSOR_SCALAR_MODE, {tiletune::Lanes::KEEP, 0, 0, repeats});
}

}  // namespace AscendC
