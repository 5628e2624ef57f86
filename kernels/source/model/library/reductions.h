// Reductions along one axis of a matrix.
#pragma once

#include "library/scratch.h"

namespace AscendC {

// `outter` rows of `inner` elements, of which the first `n` count.
struct SumParams {
    uint32_t outter = 1;
    uint32_t inner;
    uint32_t n;
};

using MeanParams = SumParams;

namespace Pattern::Reduce {
struct AR {};  // reduces each row
struct RA {};  // and each column
}  // namespace Pattern::Reduce

template <class T, int32_t AXIS = -1, bool... OPTIONS>
void Sum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const SumParams& params) {
    tiletune::ReduceRows(tiletune::Op::ADD, dst.place.at, 1, src.place.at, params.outter, params.n, params.inner);
}

template <class T, int32_t AXIS = -1, bool... OPTIONS>
void Sum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const tiletune::Bytes& /*scratch*/,
         const SumParams& params) {
    Sum(dst, src, params);
}

template <class T, class Accumulator = T, bool IS_REUSE_SOURCE = false, bool IS_BASIC_BLOCK = false, int32_t AXIS = -1>
void Mean(const LocalTensor<T>& dst, const LocalTensor<T>& src, const MeanParams& params) {
    const auto sums = tiletune::WideFor(dst, 1);
    Sum(sums, tiletune::Widened(src, params.outter * params.inner, 0), params);
    Muls(sums, sums, 1.0F / static_cast<float>(params.n), params.outter);
    tiletune::Narrow(dst, sums, params.outter);
}

template <class T, class Accumulator = T, bool IS_REUSE_SOURCE = false, bool IS_BASIC_BLOCK = false, int32_t AXIS = -1>
void Mean(const LocalTensor<T>& dst, const LocalTensor<T>& src, const tiletune::Bytes& /*scratch*/,
          const MeanParams& params) {
    Mean(dst, src, params);
}

}  // namespace AscendC

namespace tiletune {

template <class Pattern, class T>
void ReduceAxis(Op op, const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src, const uint32_t* shape,
                bool isPadded) {
    const uint32_t stride = isPadded ? WholeBlocks(shape[1] * sizeof(T)) / sizeof(T) : shape[1];
    if constexpr (std::is_same_v<Pattern, AscendC::Pattern::Reduce::AR>) {
        ReduceRows(op, dst.place.at, 1, src.place.at, shape[0], shape[1], stride);
    } else {
        // The upper half of the rows is folded onto the lower, until one is left.
        const auto rows = Private<T>(0);
        Apply(Op::COPY, rows, src, src, shape[0] * stride);
        for (uint32_t left = shape[0]; left > 1; left = (left + 1) / 2) {
            Apply(op, rows, rows, rows[(left + 1) / 2 * stride], left / 2 * stride);
        }
        Apply(Op::COPY, dst, rows, rows, shape[1]);
    }
}

}  // namespace tiletune

namespace AscendC {

#define TILETUNE_ALONG_AXIS(Name, OP, IS_MEAN)                                                              \
    template <class T, class Axes, bool IS_REUSE_SOURCE = false>                                            \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t* shape, bool isPadded) { \
        tiletune::ReduceAxis<Axes>(tiletune::Op::OP, dst, src, shape, isPadded);                            \
        if constexpr (IS_MEAN) {                                                                            \
            constexpr int REDUCED = std::is_same_v<Axes, Pattern::Reduce::AR> ? 1 : 0;                      \
            Muls(dst, dst, 1.0F / static_cast<float>(shape[REDUCED]), shape[1 - REDUCED]);                  \
        }                                                                                                   \
    }                                                                                                       \
    template <class T, class Axes, bool IS_REUSE_SOURCE = false>                                            \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const tiletune::Bytes& /*scratch*/,     \
              const uint32_t* shape, bool isPadded) {                                                       \
        Name<T, Axes>(dst, src, shape, isPadded);                                                           \
    }
TILETUNE_ALONG_AXIS(ReduceSum, ADD, false)
TILETUNE_ALONG_AXIS(ReduceMean, ADD, true)
TILETUNE_ALONG_AXIS(ReduceMax, MAX, false)
TILETUNE_ALONG_AXIS(ReduceMin, MIN, false)
TILETUNE_ALONG_AXIS(ReduceAny, MAX, false)
TILETUNE_ALONG_AXIS(ReduceAll, MIN, false)
#undef TILETUNE_ALONG_AXIS

struct CumSumConfig {
    bool isLastAxis = true;
    bool isReuseSource = false;
    bool outputLastRow = false;
};

struct CumSumInfo {
    uint32_t outter = 0;
    uint32_t inner = 0;
};

constexpr CumSumConfig defaultCumSumConfig{true, false, true};

template <class T, const CumSumConfig& CONFIG = defaultCumSumConfig>
void CumSum(const LocalTensor<T>& dst, const LocalTensor<T>& lastRow, const LocalTensor<T>& src,
            const CumSumInfo& info) {
    const uint32_t count = info.outter * info.inner;
    const auto sums = tiletune::WideFor(dst, 1);
    tiletune::RunningSums(sums.place.at, tiletune::Widened(src, count, 0).place.at, info.outter, info.inner,
                          CONFIG.isLastAxis);
    tiletune::Narrow(dst, sums, count);
    if (CONFIG.outputLastRow) {
        DataCopy(lastRow, dst[count - info.inner], info.inner);
    }
}

template <class T, const CumSumConfig& CONFIG = defaultCumSumConfig>
void CumSum(const LocalTensor<T>& dst, const LocalTensor<T>& lastRow, const LocalTensor<T>& src,
            const tiletune::Bytes& /*scratch*/, const CumSumInfo& info) {
    CumSum<T, CONFIG>(dst, lastRow, src, info);
}

}  // namespace AscendC
