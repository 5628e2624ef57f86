// LayerNorm, over the last axis of [bLength, sLength, hLength].
#pragma once

#include "library/scratch.h"

namespace AscendC {

template <class T, bool IS_REUSE_SOURCE = false>
void LayerNorm(const LocalTensor<T>& dst, const LocalTensor<T>& means, const LocalTensor<T>& variances,
               const LocalTensor<T>& src, const LocalTensor<T>& gamma, const LocalTensor<T>& beta,
               const tiletune::Bytes& scratch, tiletune::Same<T> epsilon, const LayerNormTiling& tiling) {
    using tiletune::Op;
    const uint32_t rows = tiling.bLength * tiling.sLength;
    const uint32_t stride = tiling.hLength;
    const uint32_t length = tiling.originalHLength;
    const auto column = tiletune::Private<float>(2);
    const auto columnCount = static_cast<int32_t>(rows * ONE_BLK_FLOAT_NUM);
    const auto rowMeans = [&](const LocalTensor<T>& result, const LocalTensor<float>& values) {
        tiletune::ReduceRows(Op::ADD, column.place.at, ONE_BLK_FLOAT_NUM, values.place.at, rows, length, stride);
        Muls(column, column, 1.0F / static_cast<float>(length), columnCount);
        tiletune::ReduceRows(Op::ADD, result.place.at, 1, column.place.at, rows, 1, ONE_BLK_FLOAT_NUM);
    };
    tiletune::UseScratch(scratch);
    const auto values = tiletune::Widened(src, rows * stride, 0);
    const auto centred = tiletune::WideFor(dst, 0);
    rowMeans(means, values);
    tiletune::ApplyToRows(Op::SUB, centred, values, column, rows, stride, stride);
    Mul(tiletune::Private<float>(1), centred, centred, rows * stride);
    rowMeans(variances, tiletune::Private<float>(1));
    Adds(column, column, epsilon, columnCount);
    Sqrt(column, column, columnCount);
    tiletune::ApplyToRows(Op::DIV, centred, centred, column, rows, stride, stride);
    const auto scale = tiletune::Widened(gamma, length, 1);
    const auto shift = tiletune::Widened(beta, length, 3);
    for (uint32_t row = 0; row < rows; ++row) {
        FusedMulAdd(centred[row * stride], scale, shift, length);
    }
    tiletune::Narrow(dst, centred, rows * stride);
}

template <class T, bool IS_REUSE_SOURCE = false>
void LayerNorm(const LocalTensor<T>& dst, const LocalTensor<T>& means, const LocalTensor<T>& variances,
               const LocalTensor<T>& src, const LocalTensor<T>& gamma, const LocalTensor<T>& beta,
               tiletune::Same<T> epsilon, const LayerNormTiling& tiling) {
    LayerNorm(dst, means, variances, src, gamma, beta, tiletune::SpareUb(), epsilon, tiling);
}

}  // namespace AscendC
