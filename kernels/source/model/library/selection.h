// A choice between a matrix and a scalar, by a mask that has a whole element for each of the matrix's.
#pragma once

#include "library/scratch.h"

namespace AscendC {

struct SelectWithBytesMaskShapeInfo {
    uint32_t firstAxis = 0;
    uint32_t srcLastAxis = 0;
    uint32_t maskLastAxis = 0;
};

// The first source is taken where the mask is 0.
template <class T, class U, bool IS_REUSE_MASK = true, class A, class B>
void SelectWithBytesMask(const LocalTensor<T>& dst, const A& src0, const B& src1, const LocalTensor<U>& mask,
                         const tiletune::Bytes& /*scratch*/, const SelectWithBytesMaskShapeInfo& info) {
    constexpr bool IS_SCALAR_FIRST = !requires { src0.place; };
    const auto flags = tiletune::Private<half>(0);
    const auto bits = tiletune::Private<uint8_t>(1);
    const uint32_t count = info.firstAxis * info.srcLastAxis;
    for (uint32_t row = 0; row < info.firstAxis; ++row) {
        tiletune::Convert({flags[row * info.srcLastAxis].place.at}, {mask[row * info.maskLastAxis].place.at},
                          RoundMode::CAST_NONE, tiletune::Counted(info.srcLastAxis));
    }
    CompareScalar(bits, flags, 0, IS_SCALAR_FIRST ? CMPMODE::NE : CMPMODE::EQ, AlignUp(count, HALF_REPEAT_SIZE));
    if constexpr (IS_SCALAR_FIRST) {
        Select(dst, bits, src1, src0, SELMODE::VSEL_TENSOR_SCALAR_MODE, count);
    } else {
        Select(dst, bits, src0, src1, SELMODE::VSEL_TENSOR_SCALAR_MODE, count);
    }
}

}  // namespace AscendC
