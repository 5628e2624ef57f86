// Floats are computed in float32 and rounded once. Integers wrap.
#include "runtime/arithmetic.h"

#include <algorithm>
#include <cmath>

#include "runtime/hashing.h"

namespace tiletune {
namespace {

// A NaN wins, as on the device.
inline float Larger(float a, float b) { return a > b || std::isnan(a) ? a : b; }
inline float Smaller(float a, float b) { return a < b || std::isnan(a) ? a : b; }
inline float Logistic(float a) { return 1 / (1 + std::exp(-a)); }

float Routine(Op op, float a, float b) {
    // clang-format off
    switch (op) {
        case Op::EXP: return std::exp(a);
        case Op::LN: return std::log(a);
        case Op::SIGMOID: return Logistic(a);
        case Op::TANH: return std::tanh(a);
        case Op::GELU: return a * Logistic(1.5957691216F * (a + 0.044715F * a * a * a));
        case Op::FASTER_GELU: return a * Logistic(1.702F * a);
        case Op::SILU: return a * Logistic(a);
        case Op::SWISH: return a * Logistic(a * b);
        case Op::ERF: return std::erf(a);
        case Op::ERFC: return std::erfc(a);
        case Op::SIN: return std::sin(a);
        case Op::COS: return std::cos(a);
        case Op::TAN: return std::tan(a);
        case Op::ASIN: return std::asin(a);
        case Op::ACOS: return std::acos(a);
        case Op::ATAN: return std::atan(a);
        case Op::SINH: return std::sinh(a);
        case Op::COSH: return std::cosh(a);
        case Op::ASINH: return std::asinh(a);
        case Op::ACOSH: return std::acosh(a);
        case Op::ATANH: return std::atanh(a);
        case Op::LOG2: return std::log2(a);
        case Op::LOG10: return std::log10(a);
        case Op::LGAMMA: return std::lgamma(a);
        case Op::POWER: return std::pow(a, b);
        case Op::FMOD: return std::fmod(a, b);
        case Op::SIGN: return a > 0 ? 1.0F : a < 0 ? -1.0F : 0.0F;
        case Op::FRAC: return a - std::trunc(a);
        case Op::FLOOR: return std::floor(a);
        case Op::CEIL: return std::ceil(a);
        case Op::ROUND: return std::nearbyint(a);
        case Op::TRUNC: return std::trunc(a);
        default: Refuse("this operation on floats");
    }
    // clang-format on
}

TILETUNE_WIDE void OnFloats(Op op, float* __restrict out, const float* a, const float* b, const float* old,
                            uint32_t count) {
#define TILETUNE_EACH(expression)          \
    for (uint32_t i = 0; i < count; ++i) { \
        out[i] = (expression);             \
    }                                      \
    return
    // clang-format off
    switch (op) {
        case Op::ADD: TILETUNE_EACH(a[i] + b[i]);
        case Op::SUB: TILETUNE_EACH(a[i] - b[i]);
        case Op::MUL: TILETUNE_EACH(a[i] * b[i]);
        case Op::DIV: TILETUNE_EACH(a[i] / b[i]);
        case Op::MAX: TILETUNE_EACH(Larger(a[i], b[i]));
        case Op::MIN: TILETUNE_EACH(Smaller(a[i], b[i]));
        case Op::ABS: TILETUNE_EACH(std::fabs(a[i]));
        case Op::RELU: TILETUNE_EACH(Larger(a[i], 0));
        case Op::LEAKY_RELU: TILETUNE_EACH(a[i] >= 0 ? a[i] : a[i] * b[i]);
        case Op::SQRT: TILETUNE_EACH(std::sqrt(a[i]));
        case Op::RSQRT: TILETUNE_EACH(1 / std::sqrt(a[i]));
        case Op::RECIPROCAL: TILETUNE_EACH(1 / a[i]);
        case Op::ADD_RELU: TILETUNE_EACH(Larger(a[i] + b[i], 0));
        case Op::SUB_RELU: TILETUNE_EACH(Larger(a[i] - b[i], 0));
        case Op::MUL_ADD_DST: TILETUNE_EACH(a[i] * b[i] + old[i]);
        case Op::DST_MUL_ADD: TILETUNE_EACH(a[i] * old[i] + b[i]);
        case Op::DST_MUL_ADD_RELU: TILETUNE_EACH(Larger(a[i] * old[i] + b[i], 0));
        default: TILETUNE_EACH(Routine(op, a[i], b[i]));
    }
        // clang-format on
#undef TILETUNE_EACH
}

int64_t Wrapped(uint64_t value) { return static_cast<int64_t>(value); }

int64_t IntegerPower(int64_t base, int64_t exponent) {
    uint64_t result = exponent >= 0 || base == 1 || base == -1 ? 1 : 0;
    for (uint64_t factor = base, rest = exponent < 0 ? exponent & 1 : exponent; rest > 0; rest /= 2, factor *= factor) {
        result *= rest % 2 != 0 ? factor : 1;
    }
    return Wrapped(result);
}

int64_t OnIntegers(Op op, int64_t a, int64_t b, int64_t old) {
    const uint64_t bits = a;
    const uint64_t shift = std::min<uint64_t>(b, 63);
    // clang-format off
    switch (op) {
        case Op::ADD: return Wrapped(bits + b);
        case Op::SUB: return Wrapped(bits - b);
        case Op::MUL: return Wrapped(bits * b);
        case Op::MAX: return std::max(a, b);
        case Op::MIN: return std::min(a, b);
        case Op::AND: return a & b;
        case Op::OR: return a | b;
        case Op::XOR: return a ^ b;
        case Op::NOT: return ~a;
        case Op::SHIFT_LEFT: return Wrapped(bits << shift);
        case Op::SHIFT_RIGHT: return a >> shift;
        case Op::SHIFT_RIGHT_ROUNDED: return (a >> shift) + (shift > 0 ? a >> (shift - 1) & 1 : 0);
        case Op::ABS: return a < 0 ? Wrapped(-bits) : a;
        case Op::RELU: return std::max<int64_t>(a, 0);
        case Op::ADD_RELU: return std::max<int64_t>(Wrapped(bits + b), 0);
        case Op::SUB_RELU: return std::max<int64_t>(Wrapped(bits - b), 0);
        case Op::MUL_ADD_DST: return Wrapped(bits * b + old);
        case Op::POWER: return IntegerPower(a, b);
        case Op::SIGN: return std::clamp<int64_t>(a, -1, 1);
        default: Refuse("this operation on integers, which the 910B lacks too");
    }
    // clang-format on
}

void FloatChunk(Op op, Target target, Source a, Source b, uint32_t count) {
    static const float zeros[CHUNK] = {};
    float buffers[4][CHUNK];
    const float* first = AsFloats(a, count, buffers[0]);
    const float* second = b.data != nullptr ? AsFloats(b, count, buffers[1]) : zeros;
    const float* old = ReadsTarget(op) ? AsFloats({target.data, target.type}, count, buffers[2]) : zeros;
    float* out = buffers[3];
    OnFloats(op, out, first, second, old, count);
    if (IsHashing()) {
        HashResults(op, first, second, old, out, count, IsFloat(target.type) ? target.type : a.type);
    }
    if (IsFloat(target.type)) {
        PutFloats(target, out, count);
    } else {
        Cast(target, {out, Type::F32}, Rounding::CAST_RINT, 1, count);
    }
}

void IntegerChunk(Op op, Target target, Source a, Source b, uint32_t count) {
    int64_t buffers[3][CHUNK];
    AsIntegers(a, count, buffers[0]);
    AsIntegers(b.data != nullptr ? b : a, count, buffers[1]);
    if (ReadsTarget(op)) {
        AsIntegers({target.data, target.type}, count, buffers[2]);
    }
    for (uint32_t at = 0; at < count; ++at) {
        buffers[0][at] = OnIntegers(op, buffers[0][at], buffers[1][at], ReadsTarget(op) ? buffers[2][at] : 0);
    }
    if (target.type == a.type) {
        PutIntegers(target, buffers[0], count);
    } else {
        Cast(target, {buffers[0], Type::I64}, Rounding::CAST_RINT, 1, count);
    }
}

}  // namespace

void Calculate(Op op, Target target, Source a, Source b, uint64_t count) {
    if (op == Op::COPY) {
        memmove(target.data, a.data, CeilDiv(count * BitsOf(target.type), 8));
        return;
    }
    if (op >= Op::AND && op <= Op::NOT && IsFloat(a.type)) {
        target.type = a.type = b.type = a.type == Type::F32 ? Type::U32 : Type::U16;
    }
    for (uint64_t done = 0; done < count; done += CHUNK) {
        const auto length = static_cast<uint32_t>(std::min<uint64_t>(CHUNK, count - done));
        (IsFloat(a.type) ? FloatChunk : IntegerChunk)(op, Skip(target, done), Skip(a, done), Skip(b, done), length);
    }
}

float Combine(Op op, float a, float b, Type type) {
    float exact = op == Op::ADD ? a + b : op == Op::MAX ? Larger(a, b) : Smaller(a, b);
    if (IsHashing()) {
        const float absent = 0;
        HashResults(op, &a, &b, &absent, &exact, 1, type);
    }
    return type == Type::F32 ? exact : Rounded(exact, type);
}

}  // namespace tiletune
