// The SoftMax family, along the rows of a matrix. A row's sum and maximum each fill a block.
#pragma once

#include "library/scratch.h"

namespace AscendC {

enum class SoftmaxMode : uint8_t { SOFTMAX_NORMAL, SOFTMAX_OUTPUT_WITHOUT_BRC };

struct SoftmaxConfig {
    bool isCheckTiling = true;
    uint32_t oriSrcM = 0;
    uint32_t oriSrcK = 0;
    SoftmaxMode mode = SoftmaxMode::SOFTMAX_NORMAL;
};

constexpr SoftmaxConfig SOFTMAX_DEFAULT_CFG{};

// srcM rows of srcK elements, of which the first oriSrcK count.
struct SoftMaxShapeInfo {
    uint32_t srcM = 0;
    uint32_t srcK = 0;
    uint32_t oriSrcM = 0;
    uint32_t oriSrcK = 0;
};

}  // namespace AscendC

namespace tiletune {

class SoftmaxRows {
public:
    using Floats = AscendC::LocalTensor<float>;

    // With no shape given, it is the tensor's own.
    SoftmaxRows(const AscendC::SoftMaxShapeInfo& given, const AscendC::ShapeInfo& own)
        : rows_(given.srcM), stride_(given.srcK), length_(given.oriSrcK) {
        if (rows_ == 0 || stride_ == 0) {
            if (own.shapeDim == 0) {
                Abort("SoftMax is given no shape, and its source has none");
            }
            stride_ = own.shape[own.shapeDim - 1];
            length_ = own.originalShape[own.originalShapeDim - 1];
            rows_ = AscendC::GetShapeSize(own) / stride_;
        }
    }

    uint32_t Count() const { return rows_ * stride_; }
    uint32_t ColumnCount() const { return rows_ * AscendC::ONE_BLK_FLOAT_NUM; }
    static Floats Sums() { return Private<float>(2); }
    static Floats Maxima() { return Private<float>(3); }

    void Reduce(Op op, const Floats& column, const Floats& values) const {
        ReduceRows(op, column.place.at, AscendC::ONE_BLK_FLOAT_NUM, values.place.at, rows_, length_, stride_);
    }

    void Apply(Op op, const Floats& dst, const Floats& src, const Floats& column) const {
        ApplyToRows(op, dst, src, column, rows_, stride_, stride_);
    }

    void ExpOfExcess(const Floats& dst, const Floats& src) const {
        Apply(Op::SUB, dst, src, Maxima());
        AscendC::Exp(dst, dst, static_cast<int32_t>(Count()));
    }

    template <class T>
    void Normalise(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src) const {
        const Floats values = Widened(src, Count(), 0);
        const Floats result = WideFor(dst, 0);
        Reduce(Op::MAX, Maxima(), values);
        ExpOfExcess(result, values);
        Reduce(Op::ADD, Sums(), result);
        Apply(Op::DIV, result, result, Sums());
        Narrow(dst, result, Count());
    }

    template <class T>
    void Put(const AscendC::LocalTensor<T>& dst, const Floats& column) const {
        ReduceRows(Op::ADD, dst.place.at, BLOCK_BYTES / sizeof(T), column.place.at, rows_, 1,
                   AscendC::ONE_BLK_FLOAT_NUM);
    }

    template <class T>
    void Take(const Floats& column, const AscendC::LocalTensor<T>& src) const {
        ReduceRows(Op::ADD, column.place.at, AscendC::ONE_BLK_FLOAT_NUM, src.place.at, rows_, 1,
                   BLOCK_BYTES / sizeof(T));
    }

private:
    uint32_t rows_;
    uint32_t stride_;
    uint32_t length_;
};

}  // namespace tiletune

// Each routine takes its scratch just before the tiling, or not at all.
#define TILETUNE_SCRATCH const tiletune::Bytes& scratch
#define TILETUNE_SHAPE const SoftMaxTiling &tiling, const SoftMaxShapeInfo &shape = {}
#define TILETUNE_OPTIONS bool IS_REUSE_SOURCE = false, bool IS_BASIC_BLOCK = false
#define TILETUNE_CONFIG const SoftmaxConfig& CONFIG = SOFTMAX_DEFAULT_CFG

namespace AscendC {

template <class T, TILETUNE_OPTIONS, TILETUNE_CONFIG>
void SoftMax(const LocalTensor<T>& dst, const LocalTensor<T>& src, TILETUNE_SCRATCH, TILETUNE_SHAPE) {
    tiletune::UseScratch(scratch);
    tiletune::SoftmaxRows(shape, src.GetShapeInfo()).Normalise(dst, src);
}

template <class T, TILETUNE_OPTIONS, TILETUNE_CONFIG>
void SoftMax(const LocalTensor<T>& dst, const LocalTensor<T>& src, TILETUNE_SHAPE) {
    SoftMax(dst, src, tiletune::SpareUb(), tiling, shape);
}

template <class T, TILETUNE_OPTIONS, bool IS_NZ = false, TILETUNE_CONFIG, class S>
void SoftMax(const LocalTensor<T>& dst, const LocalTensor<S>& sums, const LocalTensor<S>& maxima,
             const LocalTensor<T>& src, TILETUNE_SCRATCH, TILETUNE_SHAPE) {
    static_assert(!IS_NZ, "tiletune does not model SoftMax in the NZ format");
    SoftMax(dst, src, scratch, tiling, shape);
    const tiletune::SoftmaxRows rows(shape, src.GetShapeInfo());
    rows.Put(sums, rows.Sums());
    rows.Put(maxima, rows.Maxima());
}

template <class T, TILETUNE_OPTIONS, bool IS_NZ = false, TILETUNE_CONFIG, class S>
void SoftMax(const LocalTensor<T>& dst, const LocalTensor<S>& sums, const LocalTensor<S>& maxima,
             const LocalTensor<T>& src, TILETUNE_SHAPE) {
    SoftMax<T, false, false, IS_NZ>(dst, sums, maxima, src, tiletune::SpareUb(), tiling, shape);
}

// With the sums and maxima given.
template <class T, TILETUNE_OPTIONS, bool IS_NZ = false, TILETUNE_CONFIG, class S>
void SimpleSoftMax(const LocalTensor<T>& dst, const LocalTensor<S>& sums, const LocalTensor<S>& maxima,
                   const LocalTensor<T>& src, TILETUNE_SHAPE) {
    static_assert(!IS_NZ, "tiletune does not model SimpleSoftMax in the NZ format");
    const tiletune::SoftmaxRows rows(shape, src.GetShapeInfo());
    const auto result = tiletune::WideFor(dst, 0);
    rows.Take(rows.Sums(), sums);
    rows.Take(rows.Maxima(), maxima);
    rows.ExpOfExcess(result, tiletune::Widened(src, rows.Count(), 0));
    rows.Apply(tiletune::Op::DIV, result, result, rows.Sums());
    tiletune::Narrow(dst, result, rows.Count());
}

template <class T, TILETUNE_OPTIONS, bool IS_NZ = false, TILETUNE_CONFIG, class S>
void SimpleSoftMax(const LocalTensor<T>& dst, const LocalTensor<S>& sums, const LocalTensor<S>& maxima,
                   const LocalTensor<T>& src, TILETUNE_SCRATCH, TILETUNE_SHAPE) {
    SimpleSoftMax<T, false, false, IS_NZ>(dst, sums, maxima, src, tiling, shape);
}

// One piece of longer rows. The result is not divided, and `scales` corrects what the earlier pieces gave.
template <class T, bool IS_UPDATE = false, TILETUNE_OPTIONS, bool IS_NZ = false, TILETUNE_CONFIG, class S>
void SoftmaxFlashV2(const LocalTensor<T>& dst, const LocalTensor<S>& sums, const LocalTensor<S>& maxima,
                    const LocalTensor<T>& src, const LocalTensor<T>& scales, const LocalTensor<S>& oldSums,
                    const LocalTensor<S>& oldMaxima, TILETUNE_SHAPE) {
    static_assert(!IS_NZ && CONFIG.mode == SoftmaxMode::SOFTMAX_NORMAL, "tiletune does not model this SoftmaxFlashV2");
    const tiletune::SoftmaxRows rows(shape, src.GetShapeInfo());
    const auto values = tiletune::Widened(src, rows.Count(), 0);
    const auto result = tiletune::WideFor(dst, 0);
    const auto scale = tiletune::Private<float>(1);
    const auto count = static_cast<int32_t>(rows.ColumnCount());
    rows.Reduce(tiletune::Op::MAX, rows.Maxima(), values);
    if (IS_UPDATE) {
        rows.Take(scale, oldMaxima);
        Max(rows.Maxima(), rows.Maxima(), scale, count);
        Sub(scale, scale, rows.Maxima(), count);
        Exp(scale, scale, count);
        rows.Put(scales, scale);
    }
    rows.ExpOfExcess(result, values);
    rows.Reduce(tiletune::Op::ADD, rows.Sums(), result);
    if (IS_UPDATE) {
        rows.Take(scale[count], oldSums);
        MulAddDst(rows.Sums(), scale, scale[count], count);
    }
    tiletune::Narrow(dst, result, rows.Count());
    rows.Put(sums, rows.Sums());
    rows.Put(maxima, rows.Maxima());
}

template <class T, bool IS_UPDATE = false, TILETUNE_OPTIONS, bool IS_NZ = false, TILETUNE_CONFIG, class S>
void SoftmaxFlashV2(const LocalTensor<T>& dst, const LocalTensor<S>& sums, const LocalTensor<S>& maxima,
                    const LocalTensor<T>& src, const LocalTensor<T>& scales, const LocalTensor<S>& oldSums,
                    const LocalTensor<S>& oldMaxima, TILETUNE_SCRATCH, TILETUNE_SHAPE) {
    SoftmaxFlashV2<T, IS_UPDATE, false, false, IS_NZ, CONFIG>(dst, sums, maxima, src, scales, oldSums, oldMaxima,
                                                              tiling, shape);
}

// (grad - sum(grad * y)) * y, or with `isFront` only the sums.
template <class T, bool IS_REUSE_SOURCE = false, bool IS_NZ = false>
void SoftmaxGrad(const LocalTensor<T>& dst, const LocalTensor<T>& grad, const LocalTensor<T>& src,
                 const SoftMaxTiling& tiling, bool isFront = false, const SoftMaxShapeInfo& shape = {}) {
    static_assert(!IS_NZ, "tiletune does not model SoftmaxGrad in the NZ format");
    const tiletune::SoftmaxRows rows(shape, src.GetShapeInfo());
    const auto gradients = tiletune::Widened(grad, rows.Count(), 0);
    const auto values = tiletune::Widened(src, rows.Count(), 1);
    const auto products = tiletune::Private<float>(3);
    Mul(products, gradients, values, rows.Count());
    rows.Reduce(tiletune::Op::ADD, rows.Sums(), products);
    if (isFront) {
        rows.Put(dst, rows.Sums());
        return;
    }
    rows.Apply(tiletune::Op::SUB, products, gradients, rows.Sums());
    Mul(tiletune::WideFor(dst, 3), products, values, rows.Count());
    tiletune::Narrow(dst, products, rows.Count());
}

template <class T, bool IS_REUSE_SOURCE = false, bool IS_NZ = false>
void SoftmaxGrad(const LocalTensor<T>& dst, const LocalTensor<T>& grad, const LocalTensor<T>& src, TILETUNE_SCRATCH,
                 const SoftMaxTiling& tiling, bool isFront = false, const SoftMaxShapeInfo& shape = {}) {
    SoftmaxGrad<T, false, IS_NZ>(dst, grad, src, tiling, isFront, shape);
}

}  // namespace AscendC

#undef TILETUNE_SCRATCH
#undef TILETUNE_SHAPE
#undef TILETUNE_OPTIONS
#undef TILETUNE_CONFIG
