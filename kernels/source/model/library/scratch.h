// A routine's scratch: the tensor that it is given, or else the UB that no buffer has.
#pragma once

#include "kernel_operator.h"

namespace tiletune {

using Bytes = AscendC::LocalTensor<uint8_t>;

inline Bytes SpareUb() {
    Bytes spare;
    if (GetTPipePtr() != nullptr) {
        AscendC::PopStackBuffer<uint8_t, AscendC::TPosition::LCM>(spare);
    }
    return spare;
}

inline void UseScratch(const Bytes& scratch) { UseScratch(scratch.place.at, scratch.place.bytes); }

// The model keeps its own intermediate values beyond the end of UB, so they take none of the kernel's room.
template <class T>
AscendC::LocalTensor<T> Private(uint32_t slot) {
    AscendC::LocalTensor<T> tensor({PRIVATE_START + slot * PRIVATE_BYTES, PRIVATE_BYTES, 0},
                                   AscendC::TPosition::VECCALC);
    tensor.place.at.isPrivate = true;
    return tensor;
}

template <class T>
AscendC::LocalTensor<float> Widened(const AscendC::LocalTensor<T>& values, uint32_t count, uint32_t slot) {
    if constexpr (std::is_same_v<T, float>) {
        return values;
    } else {
        AscendC::Cast(Private<float>(slot), values, Rounding::CAST_NONE, count);
        return Private<float>(slot);
    }
}

// Where to compute what `Narrow` then puts in `dst`.
template <class T>
AscendC::LocalTensor<float> WideFor(const AscendC::LocalTensor<T>& dst, uint32_t slot) {
    return std::is_same_v<T, float> ? dst.template ReinterpretCast<float>() : Private<float>(slot);
}

template <class T>
void Narrow(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<float>& values, uint32_t count) {
    if constexpr (!std::is_same_v<T, float>) {
        AscendC::Cast(dst, values, Rounding::CAST_RINT, count);
    }
}

// `count` results of an operation whose operands are tensors or scalars.
template <class T, class A, class B>
void Apply(Op op, const AscendC::LocalTensor<T>& dst, const A& a, const B& b, uint32_t count) {
    const auto operandOf = []<class V>(const V& value, T& scalar) -> Operand {
        if constexpr (requires { value.place; }) {
            return {value.place.at};
        } else {
            return Scalar(scalar = static_cast<T>(value));
        }
    };
    T scalars[2];
    const Operand second = operandOf(b, scalars[1]);
    Compute(op, {dst.place.at}, operandOf(a, scalars[0]), &second, Counted(count));
}

// Each of `rows` rows, `stride` elements apart, with its own value of `column`, which has a block for each row.
inline void ApplyToRows(Op op, const AscendC::LocalTensor<float>& dst, const AscendC::LocalTensor<float>& src,
                        const AscendC::LocalTensor<float>& column, uint32_t rows, uint32_t length, uint32_t stride) {
    constexpr uint32_t LANES = AscendC::FLOAT_REPEAT_SIZE;
    const uint32_t blocks = stride / AscendC::ONE_BLK_FLOAT_NUM;
    const Operand second{column.place.at, 0, 1};
    for (uint32_t first = 0; first < length; first += LANES) {
        const Lanes lanes{Lanes::FIRST, length - first < LANES ? length - first : LANES, 0, rows};
        Compute(op, {dst[first].place.at, 1, blocks}, {src[first].place.at, 1, blocks}, &second, lanes);
    }
    AscendC::ResetMask();
}

}  // namespace tiletune
