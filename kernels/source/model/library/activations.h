// Activations with a parameter or a gate. The second source is the one that is activated.
#pragma once

#include "library/scratch.h"

namespace tiletune {

template <class T>
void Gate(Op activation, const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& linear,
          const AscendC::LocalTensor<T>& gate, float parameter, uint32_t count) {
    Apply(activation, Private<float>(0), Widened(gate, count, 0), parameter, count);
    const auto product = WideFor(dst, 0);
    AscendC::Mul(product, Private<float>(0), Widened(linear, count, 1), count);
    Narrow(dst, product, count);
}

}  // namespace tiletune

namespace AscendC {

template <class T, bool IS_REUSE_SOURCE = false>
void Swish(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count, tiletune::Same<T> beta) {
    tiletune::Apply(tiletune::Op::SWISH, dst, src, beta, count);
}

template <class T, bool IS_REUSE_SOURCE = false>
void SwiGLU(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, float beta,
            const tiletune::Bytes& /*scratch*/, uint32_t count) {
    tiletune::Gate(tiletune::Op::SWISH, dst, src0, src1, beta, count);
}

template <class T, bool IS_REUSE_SOURCE = false>
void SwiGLU(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, float beta,
            uint32_t count) {
    tiletune::Gate(tiletune::Op::SWISH, dst, src0, src1, beta, count);
}

template <class T, bool IS_REUSE_SOURCE = false>
void SwiGLU(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, float beta,
            const tiletune::Bytes& /*scratch*/ = {}) {
    tiletune::Gate(tiletune::Op::SWISH, dst, src0, src1, beta, src0.GetSize());
}

#define TILETUNE_GATED(Name, OP)                                                                                   \
    template <class T, bool IS_REUSE_SOURCE = false>                                                               \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, uint32_t count) { \
        tiletune::Gate(tiletune::Op::OP, dst, src0, src1, 0, count);                                               \
    }                                                                                                              \
    template <class T, bool IS_REUSE_SOURCE = false>                                                               \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,                   \
              const tiletune::Bytes& /*scratch*/, uint32_t count) {                                                \
        Name(dst, src0, src1, count);                                                                              \
    }
TILETUNE_GATED(GeGLU, GELU)
TILETUNE_GATED(ReGlu, RELU)
#undef TILETUNE_GATED

}  // namespace AscendC
