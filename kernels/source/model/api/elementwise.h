// Instructions that work lane by lane. Each takes either a count, or a mask with repeats and strides.
#pragma once

#include "api/mask.h"

// Kernels pass these as pointers to functions, so both forms of a mask have their exact signatures.
#define TILETUNE_MASKED_UNARY(MaskType, Name, OP)                                                        \
    template <class T, bool IS_SET_MASK = true>                                                          \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, MaskType mask, uint8_t repeats,      \
              const UnaryRepeatParams& params) {                                                         \
        tiletune::Compute(tiletune::Op::OP, params.Dst(dst.place.at), params.Src(src.place.at), nullptr, \
                          tiletune::Mask(mask).Over(repeats, IS_SET_MASK));                              \
    }

#define TILETUNE_UNARY(Name, OP)                                                                                \
    TILETUNE_MASKED_UNARY(uint64_t, Name, OP)                                                                   \
    TILETUNE_MASKED_UNARY(uint64_t*, Name, OP)                                                                  \
    template <class T>                                                                                          \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const int32_t& count) {                     \
        tiletune::Compute(tiletune::Op::OP, {dst.place.at}, {src.place.at}, nullptr, tiletune::Counted(count)); \
    }

// `...` are the template's type parameters, of which `Source` is the sources' type.
#define TILETUNE_MASKED_BINARY(MaskType, Name, OP, Source, ...)                                            \
    template <__VA_ARGS__, bool IS_SET_MASK = true>                                                        \
    void Name(const LocalTensor<T>& dst, const LocalTensor<Source>& src0, const LocalTensor<Source>& src1, \
              MaskType mask, uint8_t repeats, const BinaryRepeatParams& params) {                          \
        const tiletune::Operand second = params.Src1(src1.place.at);                                       \
        tiletune::Compute(tiletune::Op::OP, params.Dst(dst.place.at), params.Src0(src0.place.at), &second, \
                          tiletune::Mask(mask).Over(repeats, IS_SET_MASK));                                \
    }

#define TILETUNE_BINARY(Name, OP, Source, ...)                                                                   \
    TILETUNE_MASKED_BINARY(uint64_t, Name, OP, Source, __VA_ARGS__)                                              \
    TILETUNE_MASKED_BINARY(uint64_t*, Name, OP, Source, __VA_ARGS__)                                             \
    template <__VA_ARGS__>                                                                                       \
    void Name(const LocalTensor<T>& dst, const LocalTensor<Source>& src0, const LocalTensor<Source>& src1,       \
              const int32_t& count) {                                                                            \
        const tiletune::Operand second{src1.place.at};                                                           \
        tiletune::Compute(tiletune::Op::OP, {dst.place.at}, {src0.place.at}, &second, tiletune::Counted(count)); \
    }

#define TILETUNE_MASKED_WITH_SCALAR(MaskType, Name, OP, Source, ...)                                           \
    template <__VA_ARGS__, bool IS_SET_MASK = true>                                                            \
    void Name(const LocalTensor<T>& dst, const LocalTensor<Source>& src, const tiletune::Same<Source>& scalar, \
              MaskType mask, uint8_t repeats, const UnaryRepeatParams& params) {                               \
        const tiletune::Operand second = tiletune::Scalar(scalar);                                             \
        tiletune::Compute(tiletune::Op::OP, params.Dst(dst.place.at), params.Src(src.place.at), &second,       \
                          tiletune::Mask(mask).Over(repeats, IS_SET_MASK));                                    \
    }

#define TILETUNE_WITH_SCALAR(Name, OP, Source, ...)                                                                 \
    TILETUNE_MASKED_WITH_SCALAR(uint64_t, Name, OP, Source, __VA_ARGS__)                                            \
    TILETUNE_MASKED_WITH_SCALAR(uint64_t*, Name, OP, Source, __VA_ARGS__)                                           \
    template <__VA_ARGS__, bool IS_SET_MASK = true>                                                                 \
    void Name(const LocalTensor<T>& dst, const LocalTensor<Source>& src, const tiletune::Same<Source>& scalar,      \
              const int32_t& count) {                                                                               \
        const tiletune::Operand second = tiletune::Scalar(scalar);                                                  \
        tiletune::Compute(tiletune::Op::OP, {dst.place.at}, {src.place.at}, &second,                                \
                          tiletune::Counted(count, IS_SET_MASK));                                                   \
    }                                                                                                               \
    /* These two are called with the scalar's type named. */                                                        \
    template <__VA_ARGS__, class S, bool IS_SET_MASK = true>                                                        \
    void Name(const LocalTensor<T>& dst, const LocalTensor<Source>& src, tiletune::Same<S> scalar, int32_t count) { \
        const Source value = scalar;                                                                                \
        const tiletune::Operand second = tiletune::Scalar(value);                                                   \
        tiletune::Compute(tiletune::Op::OP, {dst.place.at}, {src.place.at}, &second,                                \
                          tiletune::Counted(count, IS_SET_MASK));                                                   \
    }                                                                                                               \
    template <__VA_ARGS__, class S, bool IS_SET_MASK = true>                                                        \
    void Name(const LocalTensor<T>& dst, const LocalTensor<Source>& src, tiletune::Same<S> scalar,                  \
              tiletune::Mask mask, uint8_t repeats, const UnaryRepeatParams& params) {                              \
        const Source value = scalar;                                                                                \
        const tiletune::Operand second = tiletune::Scalar(value);                                                   \
        tiletune::Compute(tiletune::Op::OP, params.Dst(dst.place.at), params.Src(src.place.at), &second,            \
                          mask.Over(repeats, IS_SET_MASK));                                                         \
    }

namespace AscendC {

TILETUNE_UNARY(Abs, ABS)
TILETUNE_UNARY(Relu, RELU)
TILETUNE_UNARY(Exp, EXP)
TILETUNE_UNARY(Ln, LN)
TILETUNE_UNARY(Sqrt, SQRT)
TILETUNE_UNARY(Rsqrt, RSQRT)
TILETUNE_UNARY(Reciprocal, RECIPROCAL)
TILETUNE_UNARY(Not, NOT)

TILETUNE_BINARY(Add, ADD, T, class T)
TILETUNE_BINARY(Sub, SUB, T, class T)
TILETUNE_BINARY(Mul, MUL, T, class T)
TILETUNE_BINARY(Div, DIV, T, class T)
TILETUNE_BINARY(Max, MAX, T, class T)
TILETUNE_BINARY(Min, MIN, T, class T)
TILETUNE_BINARY(And, AND, T, class T)
TILETUNE_BINARY(Or, OR, T, class T)
TILETUNE_BINARY(AddRelu, ADD_RELU, T, class T)
TILETUNE_BINARY(SubRelu, SUB_RELU, T, class T)
TILETUNE_BINARY(FusedMulAdd, DST_MUL_ADD, T, class T)
TILETUNE_BINARY(FusedMulAddRelu, DST_MUL_ADD_RELU, T, class T)
TILETUNE_BINARY(MulAddRelu, DST_MUL_ADD_RELU, T, class T)
TILETUNE_BINARY(MulAddDst, MUL_ADD_DST, U, class T, class U)
TILETUNE_BINARY(MulCast, MUL, U, class T, class U)
TILETUNE_BINARY(AddReluCast, ADD_RELU, U, class T, class U)
TILETUNE_BINARY(SubReluCast, SUB_RELU, U, class T, class U)

TILETUNE_WITH_SCALAR(Adds, ADD, T, class T)
TILETUNE_WITH_SCALAR(Muls, MUL, T, class T)
TILETUNE_WITH_SCALAR(Maxs, MAX, T, class T)
TILETUNE_WITH_SCALAR(Mins, MIN, T, class T)
TILETUNE_WITH_SCALAR(LeakyRelu, LEAKY_RELU, T, class T)
TILETUNE_WITH_SCALAR(ShiftLeft, SHIFT_LEFT, T, class T)
TILETUNE_WITH_SCALAR(ShiftRight, SHIFT_RIGHT, T, class T)
TILETUNE_WITH_SCALAR(Axpy, MUL_ADD_DST, U, class T, class U)

template <class T, bool IS_SET_MASK = true>
void ShiftRight(const LocalTensor<T>& dst, const LocalTensor<T>& src, const tiletune::Same<T>& scalar,
                tiletune::Mask mask, uint8_t repeats, const UnaryRepeatParams& params, bool rounds) {
    const tiletune::Operand second = tiletune::Scalar(scalar);
    const auto op = rounds && std::is_signed_v<T> ? tiletune::Op::SHIFT_RIGHT_ROUNDED : tiletune::Op::SHIFT_RIGHT;
    tiletune::Compute(op, params.Dst(dst.place.at), params.Src(src.place.at), &second, mask.Over(repeats, IS_SET_MASK));
}

template <class T, bool IS_SET_MASK = true>
void Duplicate(const LocalTensor<T>& dst, const tiletune::Same<T>& scalar, tiletune::Mask mask, uint8_t repeats,
               uint16_t blockStride, uint8_t repeatStride) {
    tiletune::Compute(tiletune::Op::COPY, {dst.place.at, blockStride, repeatStride}, tiletune::Scalar(scalar), nullptr,
                      mask.Over(repeats, IS_SET_MASK));
}

template <class T>
void Duplicate(const LocalTensor<T>& dst, const tiletune::Same<T>& scalar, const int32_t& count) {
    tiletune::Compute(tiletune::Op::COPY, {dst.place.at}, tiletune::Scalar(scalar), nullptr, tiletune::Counted(count));
}

template <class T>
void CreateVecIndex(const LocalTensor<T>& dst, const tiletune::Same<T>& first, tiletune::Mask mask, uint8_t repeats,
                    uint16_t blockStride, uint8_t repeatStride) {
    tiletune::Sequence({dst.place.at, blockStride, repeatStride}, first, 1, mask.Over(repeats, true));
}

template <class T>
void CreateVecIndex(const LocalTensor<T>& dst, const tiletune::Same<T>& first, uint32_t count) {
    tiletune::Sequence({dst.place.at}, first, 1, tiletune::Counted(count));
}

using RoundMode = tiletune::Rounding;

template <class T, class U, bool IS_SET_MASK = true>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode mode, tiletune::Mask mask, uint8_t repeats,
          const UnaryRepeatParams& params) {
    tiletune::Convert(params.Dst(dst.place.at), params.Src(src.place.at), mode, mask.Over(repeats, IS_SET_MASK));
}

template <class T, class U>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode mode, uint32_t count) {
    tiletune::Convert({dst.place.at}, {src.place.at}, mode, tiletune::Counted(count));
}

// For Cast from int32 to half.
inline void SetDeqScale(half scale) { tiletune::SetDequantScale(scale); }

}  // namespace AscendC

#undef TILETUNE_MASKED_UNARY
#undef TILETUNE_UNARY
#undef TILETUNE_MASKED_BINARY
#undef TILETUNE_BINARY
#undef TILETUNE_MASKED_WITH_SCALAR
#undef TILETUNE_WITH_SCALAR
