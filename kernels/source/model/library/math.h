// Functions of each element.
#pragma once

#include "library/scratch.h"

#define TILETUNE_FUNCTION(Name, OP, USES_SCRATCH)                                                                     \
    template <class T, bool... OPTIONS>                                                                               \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const tiletune::Bytes& scratch, uint32_t count) { \
        tiletune::InRounds<T>(USES_SCRATCH ? &scratch : nullptr, count, [&](uint32_t first, uint32_t n) {             \
            tiletune::Compute(tiletune::Op::OP, {dst[first].place.at}, {src[first].place.at}, nullptr,                \
                              tiletune::Counted(n));                                                                  \
        });                                                                                                           \
    }                                                                                                                 \
    template <class T, bool... OPTIONS>                                                                               \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const tiletune::Bytes& scratch) {                 \
        Name(dst, src, scratch, src.GetSize());                                                                       \
    }                                                                                                                 \
    template <class T, bool... OPTIONS>                                                                               \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {                                 \
        Name(dst, src, tiletune::SpareUb(), count);                                                                   \
    }                                                                                                                 \
    template <class T, bool... OPTIONS>                                                                               \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src) {                                                 \
        Name(dst, src, src.GetSize());                                                                                \
    }

// Either operand may be a scalar.
#define TILETUNE_OF_TWO(Name, OP)                                                                                  \
    template <class T, bool IS_REUSE_SOURCE = false, class A, class B>                                             \
    void Name(const LocalTensor<T>& dst, const A& a, const B& b, const tiletune::Bytes& scratch, uint32_t count) { \
        tiletune::InRounds<T>(&scratch, count, [&](uint32_t first, uint32_t n) {                                   \
            tiletune::Apply(tiletune::Op::OP, dst[first], tiletune::From(a, first), tiletune::From(b, first), n);  \
        });                                                                                                        \
    }                                                                                                              \
    template <class T, bool IS_REUSE_SOURCE = false, class A, class B>                                             \
    void Name(const LocalTensor<T>& dst, const A& a, const B& b, uint32_t count) {                                 \
        Name(dst, a, b, tiletune::SpareUb(), count);                                                               \
    }                                                                                                              \
    template <class T, bool IS_REUSE_SOURCE = false, class A, class B>                                             \
    void Name(const LocalTensor<T>& dst, const A& a, const B& b,                                                   \
              const tiletune::Bytes& scratch = tiletune::SpareUb()) {                                              \
        Name(dst, a, b, scratch, tiletune::SizeOfFirst(a, b));                                                     \
    }

namespace tiletune {

// A routine needs a temporary for each element at least. With less scratch it runs in rounds, and starts up in each.
template <class T, class Round>
void InRounds(const Bytes* scratch, uint32_t count, const Round& round) {
    constexpr uint32_t REPEAT = 256;
    uint32_t most = count;
    if (scratch != nullptr) {
        UseScratch(*scratch);
        if (scratch->place.bytes / sizeof(T) < count) {
            most = builtin::max(scratch->place.bytes / REPEAT, 1U) * (REPEAT / sizeof(T));
        }
    }
    uint32_t first = 0;
    do {
        round(first, builtin::min(most, count - first));
        first += most;
    } while (first < count);
}

template <class Operand>
Operand From(const Operand& operand, uint32_t first) {
    if constexpr (requires { operand.GetSize(); }) {
        return operand[first];
    } else {
        return operand;
    }
}

template <class A, class B>
uint32_t SizeOfFirst(const A& a, const B& b) {
    if constexpr (requires { a.GetSize(); }) {
        return a.GetSize();
    } else {
        return b.GetSize();
    }
}

}  // namespace tiletune

namespace AscendC {

TILETUNE_FUNCTION(Sigmoid, SIGMOID, true)
TILETUNE_FUNCTION(Tanh, TANH, true)
TILETUNE_FUNCTION(Gelu, GELU, true)
TILETUNE_FUNCTION(FasterGelu, FASTER_GELU, true)
TILETUNE_FUNCTION(Silu, SILU, false)
TILETUNE_FUNCTION(Erf, ERF, true)
TILETUNE_FUNCTION(Erfc, ERFC, true)
TILETUNE_FUNCTION(Sin, SIN, true)
TILETUNE_FUNCTION(Cos, COS, true)
TILETUNE_FUNCTION(Tan, TAN, true)
TILETUNE_FUNCTION(Asin, ASIN, true)
TILETUNE_FUNCTION(Acos, ACOS, true)
TILETUNE_FUNCTION(Atan, ATAN, true)
TILETUNE_FUNCTION(Sinh, SINH, true)
TILETUNE_FUNCTION(Cosh, COSH, true)
TILETUNE_FUNCTION(Asinh, ASINH, true)
TILETUNE_FUNCTION(Acosh, ACOSH, true)
TILETUNE_FUNCTION(Atanh, ATANH, true)
TILETUNE_FUNCTION(Log, LN, false)
TILETUNE_FUNCTION(Log2, LOG2, sizeof(T) == 2)
TILETUNE_FUNCTION(Log10, LOG10, false)
TILETUNE_FUNCTION(Lgamma, LGAMMA, true)
TILETUNE_FUNCTION(Sign, SIGN, true)
TILETUNE_FUNCTION(Frac, FRAC, sizeof(T) == 2)
TILETUNE_FUNCTION(Floor, FLOOR, sizeof(T) == 2)
TILETUNE_FUNCTION(Ceil, CEIL, sizeof(T) == 2)
TILETUNE_FUNCTION(Round, ROUND, sizeof(T) == 2)
TILETUNE_FUNCTION(Trunc, TRUNC, sizeof(T) == 2)

TILETUNE_OF_TWO(Power, POWER)
TILETUNE_OF_TWO(Fmod, FMOD)
TILETUNE_OF_TWO(Xor, XOR)

template <class T, uint8_t TAYLOR_TERMS, bool IS_REUSE_SOURCE = false>
void Exp(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {
    Exp(dst, src, static_cast<int32_t>(count));
}

template <class T, uint8_t TAYLOR_TERMS, bool IS_REUSE_SOURCE = false>
void Exp(const LocalTensor<T>& dst, const LocalTensor<T>& src, const tiletune::Bytes& /*scratch*/, uint32_t count) {
    Exp(dst, src, static_cast<int32_t>(count));
}

#define TILETUNE_CLAMP(Name, Bound)                                                                            \
    template <class T, bool IS_REUSE_SOURCE = false>                                                           \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, tiletune::Same<T> bound, uint32_t count) { \
        Bound(dst, src, bound, count);                                                                         \
    }                                                                                                          \
    template <class T, bool IS_REUSE_SOURCE = false>                                                           \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const tiletune::Bytes& /*scratch*/,        \
              tiletune::Same<T> bound, uint32_t count) {                                                       \
        Bound(dst, src, bound, count);                                                                         \
    }
TILETUNE_CLAMP(ClampMax, Mins)
TILETUNE_CLAMP(ClampMin, Maxs)

template <class T>
uint64_t GetScalarBitcodeValue(T value) {
    uint64_t bits = 0;
    __builtin_memcpy(&bits, &value, sizeof(T));
    return bits;
}

template <class From, class To>
To GetScalarBitcodeValue(From value) {
    const uint64_t bits = GetScalarBitcodeValue(value);
    To result;
    __builtin_memcpy(&result, &bits, sizeof(To));
    return result;
}

template <class T>
void Arange(const LocalTensor<T>& dst, tiletune::Same<T> first, tiletune::Same<T> step, int32_t count) {
    if (count > static_cast<int32_t>(ONE_BLK_SIZE / sizeof(T))) {
        tiletune::Sequence({dst.place.at}, first, step, tiletune::Counted(count));
        return;
    }
    // The scalar unit sets up to a block alone, so this much may start anywhere.
    for (int32_t at = 0; at < count; ++at) {
        dst.SetValue(at, static_cast<T>(static_cast<double>(first) + static_cast<double>(step) * at));
    }
}

template <class T>
void ArithProgression(const LocalTensor<T>& dst, tiletune::Same<T> first, tiletune::Same<T> step, int32_t count) {
    Arange(dst, first, step, count);
}

template <class T, int32_t DIMS, int32_t AXIS, bool IS_REUSE_SOURCE = false>
void Broadcast(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t* dstShape, const uint32_t* srcShape,
               const tiletune::Bytes& /*scratch*/ = {}) {
    static_assert(DIMS == 1 || DIMS == 2, "the 910B broadcasts one or two axes");
    const uint32_t to[] = {DIMS == 1 ? 1 : dstShape[0], dstShape[DIMS - 1]};
    const uint32_t from[] = {DIMS == 1 ? 1 : srcShape[0], srcShape[DIMS - 1]};
    tiletune::Broadcast(dst.place.at, src.place.at, to, from);
}

template <class T, int32_t DIMS, int32_t AXIS, bool IS_REUSE_SOURCE = false>
void BroadCast(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t* dstShape, const uint32_t* srcShape,
               const tiletune::Bytes& scratch = {}) {
    Broadcast<T, DIMS, AXIS>(dst, src, dstShape, srcShape, scratch);
}

}  // namespace AscendC

#undef TILETUNE_FUNCTION
#undef TILETUNE_OF_TWO
#undef TILETUNE_CLAMP
