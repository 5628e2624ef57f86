#include "runtime/hashing.h"

#include <cmath>

#include "runtime/arithmetic.h"

namespace tiletune {
namespace {

constexpr uint32_t LOWEST_HASH = 123U << 23;  // the bits of 1/16
constexpr uint32_t WIDEST_CODE = 25;          // four exponents, and float32's mantissa

uint32_t CodeBits(Type type) { return type == Type::F32 ? WIDEST_CODE : type == Type::F16 ? 12 : 9; }

// What follows has no branches, so that the loop over a chunk is vectorised.
inline bool IsHash(float value) { return __builtin_bit_cast(uint32_t, value) - LOWEST_HASH < 1U << WIDEST_CODE; }

inline bool IsWhole(float value) {
    const float magnitude = std::fabs(value);
    return !(magnitude < 0x1p23F) | ((magnitude + 0x1p23F) - 0x1p23F == magnitude);
}

class Hasher {
public:
    explicit Hasher(Type type) : width_(CodeBits(type)), seed_(request.seed) {}

    [[nodiscard]] uint32_t Scramble(float value) const {
        const uint32_t mixed = (__builtin_bit_cast(uint32_t, value) + seed_ * 0x9E3779B9U) * 0x85EBCA6BU;
        const uint32_t again = (mixed ^ mixed >> 15) * 0xC2B2AE35U;
        return again ^ again >> 16;
    }

    [[nodiscard]] uint32_t CodeOf(float value) const {
        const auto bits = __builtin_bit_cast(uint32_t, value);
        const uint32_t spare = WIDEST_CODE - width_;
        const bool isCode = IsHash(value) & ((bits & ((1U << spare) - 1)) == 0);
        const uint32_t scrambled = Scramble(value);
        return isCode ? (bits - LOWEST_HASH) >> spare : scrambled;
    }

    [[nodiscard]] uint32_t Permute(uint32_t code, uint32_t salt) const {
        code = (code + (salt + 64 * seed_) * 0x61C88647U) * 0x2C1B3C6DU & Mask();
        code = (code ^ code >> width_ / 2) * 0x297A2D39U & Mask();
        return code ^ code >> (width_ + 1) / 2;
    }

    [[nodiscard]] float FromCode(uint32_t code) const {
        return __builtin_bit_cast(float, LOWEST_HASH + ((code & Mask()) << (WIDEST_CODE - width_)));
    }

    // Beyond this, a sum of whole numbers may have been rounded.
    [[nodiscard]] float MostExact() const { return static_cast<float>(1U << (width_ - 1)); }

private:
    [[nodiscard]] uint32_t Mask() const { return (1U << width_) - 1; }

    uint32_t width_;
    uint32_t seed_;
};

// The larger of two hashes would hide the other, so they are added, which also allows any order. A bound or a
// starting value is passed over.
void HashExtremes(Op op, const float* a, const float* b, float* results, uint32_t count, Hasher hasher) {
    for (uint32_t i = 0; i < count; ++i) {
        if (IsHash(a[i]) && IsHash(b[i])) {
            results[i] = hasher.FromCode(hasher.CodeOf(a[i]) + hasher.CodeOf(b[i]) + (op == Op::MIN ? 1 : 0));
        } else if (IsHash(a[i]) || IsHash(b[i])) {
            results[i] = IsHash(a[i]) ? a[i] : b[i];
        }
    }
}

}  // namespace

TILETUNE_WIDE void HashResults(Op op, const float* a, const float* b, const float* c, float* __restrict results,
                               uint32_t count, Type type) {
    const Hasher hasher(type);
    if (op == Op::MAX || op == Op::MIN) {
        HashExtremes(op, a, b, results, count, hasher);
        return;
    }
    if (op == Op::ABS) {
        return;
    }
    const bool commutes = op == Op::ADD || op == Op::MUL || op == Op::ADD_RELU || op == Op::MUL_ADD_DST;
    const uint32_t secondSalt = commutes ? 0 : 1;
    // The operand that leaves the other as it is. NaN equals nothing.
    const float rightIdentity = op == Op::ADD || op == Op::SUB ? 0 : op == Op::MUL || op == Op::DIV ? 1 : NAN;
    const float leftIdentity = commutes ? rightIdentity : NAN;
    for (uint32_t i = 0; i < count; ++i) {
        const float exact = results[i];
        const bool isSmall = (std::fabs(exact) < hasher.MostExact()) | (std::fabs(exact) == INFINITY);
        const bool isKept = (a[i] == leftIdentity) | (b[i] == rightIdentity) |
                            (IsWhole(a[i]) & IsWhole(b[i]) & IsWhole(c[i]) & IsWhole(exact) & isSmall);
        const uint32_t sum = hasher.Permute(hasher.CodeOf(a[i]), 0) + hasher.Permute(hasher.CodeOf(b[i]), secondSalt) +
                             hasher.Permute(hasher.CodeOf(c[i]), 2);
        const float hash = hasher.FromCode(hasher.Permute(sum, 3 + static_cast<uint32_t>(op)));
        results[i] = isKept ? exact : hash;
    }
}

float HashNarrowing(float value, Type type) {
    const bool isKept = Rounded(value, type) == value || std::isnan(value);
    const Hasher hasher(type);
    return isKept ? value : hasher.FromCode(hasher.Scramble(value));
}

// Small enough to pass the clamps of an int8 on even seeds, and those of an int4 on odd ones.
float HashToInteger(float value) {
    const uint32_t mask = request.seed % 2 == 0 ? 127 : 7;
    return IsWhole(value) ? value : static_cast<float>(Hasher(Type::F32).Scramble(value) & mask);
}

// Hashes are all positive, so a true comparison would never take the branch for negative values.
bool HashComparison(float a, float b, bool exact) {
    const Hasher hasher(Type::F32);
    const uint32_t both = hasher.Permute(hasher.Scramble(a), 0) + hasher.Permute(hasher.Scramble(b), 1);
    return (IsWhole(a) && IsWhole(b)) || a == b ? exact : (both >> 8 & 1) != 0;
}

}  // namespace tiletune
