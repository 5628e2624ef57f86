// Quantisation to int8 with one scale and one offset.
#pragma once

#include "library/scratch.h"

namespace AscendC {

template <class T, bool IS_REUSE_SOURCE = false>
void AscendQuant(const LocalTensor<int8_t>& dst, const LocalTensor<T>& src, float scale, float offset, int32_t count) {
    const auto scaled = tiletune::Private<half>(0);
    if constexpr (std::is_same_v<T, half>) {
        Muls(scaled, src, scale, count);
    } else {
        Cast(scaled, src, RoundMode::CAST_NONE, count);
        Muls(scaled, scaled, scale, count);
    }
    Adds(scaled, scaled, offset, count);
    Cast(dst, scaled, RoundMode::CAST_NONE, count);
}

template <class T, bool IS_REUSE_SOURCE = false>
void AscendQuant(const LocalTensor<int8_t>& dst, const LocalTensor<T>& src, const tiletune::Bytes& /*scratch*/,
                 float scale, float offset, int32_t count) {
    AscendQuant(dst, src, scale, offset, count);
}

template <class T, bool IS_REUSE_SOURCE = false>
void AscendQuant(const LocalTensor<int8_t>& dst, const LocalTensor<T>& src, float scale, float offset) {
    AscendQuant(dst, src, scale, offset, src.GetSize());
}

template <class T, bool IS_REUSE_SOURCE = false>
void AscendQuant(const LocalTensor<int8_t>& dst, const LocalTensor<T>& src, const tiletune::Bytes& /*scratch*/,
                 float scale, float offset) {
    AscendQuant(dst, src, scale, offset);
}

}  // namespace AscendC
