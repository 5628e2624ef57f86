#include "runtime/hashing.h"

#include <cmath>

#include "runtime/arithmetic.h"

namespace tiletune {
namespace {

constexpr uint32_t LOWEST_HASH = 123U << 23;  // the bits of 1/16
constexpr uint32_t WIDEST_CODE = 25;          // four exponents, and float32's mantissa

uint32_t CodeBits(Type type) { return type == Type::F32 ? WIDEST_CODE : type == Type::F16 ? 12 : 9; }

bool IsHash(float value) { return __builtin_bit_cast(uint32_t, value) - LOWEST_HASH < 1U << WIDEST_CODE; }

bool IsWhole(float value) {
    return !(std::fabs(value) < 0x1p23F) || static_cast<float>(static_cast<int>(value)) == value;
}

uint32_t Scramble(uint64_t value) {
    value = (value + request.seed * 0x9E3779B97F4A7C15ULL) * 0xBF58476D1CE4E5B9ULL;
    return (value ^ value >> 31) * 0x94D049BB133111EBULL >> 32;
}

uint32_t Permute(uint32_t code, uint32_t salt, uint32_t width) {
    const uint32_t mask = (1U << width) - 1;
    code = (code + (salt + 64 * request.seed) * 0x61C88647U) * 0x2C1B3C6DU & mask;
    code = (code ^ code >> width / 2) * 0x297A2D39U & mask;
    return code ^ code >> (width + 1) / 2;
}

uint32_t CodeOf(float value, uint32_t width) {
    const auto bits = __builtin_bit_cast(uint32_t, value);
    const uint32_t spare = WIDEST_CODE - width;
    return IsHash(value) && bits % (1U << spare) == 0 ? (bits - LOWEST_HASH) >> spare : Scramble(bits);
}

float FromCode(uint32_t code, uint32_t width) {
    return __builtin_bit_cast(float, LOWEST_HASH + ((code & ((1U << width) - 1)) << (WIDEST_CODE - width)));
}

// The larger of two hashes would hide the other, so they are added, which also allows any order. A bound or a
// starting value is passed over.
float HashExtreme(Op op, float a, float b, float exact, uint32_t width) {
    if (IsHash(a) && IsHash(b)) {
        return FromCode(CodeOf(a, width) + CodeOf(b, width) + (op == Op::MIN ? 1 : 0), width);
    }
    return IsHash(a) ? a : IsHash(b) ? b : exact;
}

}  // namespace

float HashOperation(Op op, float a, float b, float c, float exact, Type type) {
    const uint32_t width = CodeBits(type);
    if (op == Op::MAX || op == Op::MIN) {
        return HashExtreme(op, a, b, exact, width);
    }
    const bool isIdentity = (op == Op::ADD && (a == 0 || b == 0)) || (op == Op::SUB && b == 0) ||
                            (op == Op::MUL && (a == 1 || b == 1)) || (op == Op::DIV && b == 1) || op == Op::ABS;
    // Beyond this, a sum of whole numbers may have been rounded.
    const bool isSmall = std::fabs(exact) < static_cast<float>(1U << (width - 1)) || std::isinf(exact);
    if (isIdentity || (IsWhole(a) && IsWhole(b) && IsWhole(c) && IsWhole(exact) && isSmall)) {
        return exact;
    }
    const bool commutes = op == Op::ADD || op == Op::MUL || op == Op::ADD_RELU || op == Op::MUL_ADD_DST;
    const uint32_t sum = Permute(CodeOf(a, width), 0, width) + Permute(CodeOf(b, width), commutes ? 0 : 1, width) +
                         Permute(CodeOf(c, width), 2, width);
    return FromCode(Permute(sum, 3 + static_cast<uint32_t>(op), width), width);
}

float HashNarrowing(float value, Type type) {
    const bool isKept = Rounded(value, type) == value || std::isnan(value);
    return isKept ? value : FromCode(Scramble(__builtin_bit_cast(uint32_t, value)), CodeBits(type));
}

// Small enough to pass the clamps of an int8 on even seeds, and those of an int4 on odd ones.
float HashToInteger(float value) {
    const uint32_t mask = request.seed % 2 == 0 ? 127 : 7;
    return IsWhole(value) ? value : static_cast<float>(Scramble(__builtin_bit_cast(uint32_t, value)) & mask);
}

// Hashes are all positive, so a true comparison would never take the branch for negative values.
bool HashComparison(float a, float b, bool exact) {
    const uint64_t both = uint64_t{__builtin_bit_cast(uint32_t, a)} << 32 | __builtin_bit_cast(uint32_t, b);
    return (IsWhole(a) && IsWhole(b)) || a == b ? exact : (Scramble(both) & 1) != 0;
}

}  // namespace tiletune
