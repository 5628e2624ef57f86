// The 16-bit floats. They are classes because compilers disagree on whether, and how, they offer such types.
#pragma once

#include <cstdint>
#include <type_traits>

namespace tiletune {

// These four have no branches, so that the runtime's loops over them are vectorised.
constexpr float HalfToFloat(uint16_t bits) {
    const uint32_t shifted = (bits & 0x7FFFU) << 13;
    const uint32_t special = -static_cast<uint32_t>(shifted >= 0x0F800000U) & 0x70000000U;
    const uint32_t subnormal = -static_cast<uint32_t>(shifted < 0x00800000U);
    const float small = __builtin_bit_cast(float, shifted + 0x38800000U) - 0x1p-14F;
    const uint32_t magnitude =
        (subnormal & __builtin_bit_cast(uint32_t, small)) | (~subnormal & ((shifted + 0x38000000U) | special));
    return __builtin_bit_cast(float, magnitude | (bits & 0x8000U) << 16);
}

constexpr uint16_t FloatToHalf(float value) {
    const auto bits = __builtin_bit_cast(uint32_t, value);
    const auto magnitude = static_cast<int32_t>(bits & 0x7FFFFFFFU);
    const int32_t isLarge = -static_cast<int32_t>(magnitude >= 0x47800000);
    const int32_t isSmall = -static_cast<int32_t>(magnitude < 0x38800000);
    const int32_t finite = magnitude & ~isLarge;
    const int32_t normal = (finite - 0x38000000 + 0xFFF + (finite >> 13 & 1)) >> 13;
    // Adding a half leaves a subnormal's bits, rounded, at the end of the mantissa.
    const int32_t small = __builtin_bit_cast(int32_t, __builtin_bit_cast(float, finite) + 0.5F) - 0x3F000000;
    const int32_t large = 0x7C00 | (-static_cast<int32_t>(magnitude > 0x7F800000) & 0x3FF);
    const int32_t result = (isLarge & large) | (isSmall & small) | (~(isLarge | isSmall) & normal);
    return static_cast<uint16_t>(static_cast<uint32_t>(result) | (bits >> 16 & 0x8000U));
}

constexpr float BfloatToFloat(uint16_t bits) { return __builtin_bit_cast(float, static_cast<uint32_t>(bits) << 16); }

constexpr uint16_t FloatToBfloat(float value) {
    const auto bits = __builtin_bit_cast(uint32_t, value);
    const uint32_t isNan = -static_cast<uint32_t>(static_cast<int32_t>(bits & 0x7FFFFFFFU) > 0x7F800000);
    return static_cast<uint16_t>((isNan & 0x7FFFU) | (~isNan & ((bits + 0x7FFFU + (bits >> 16 & 1U)) >> 16)));
}

// The same at run time, where the runtime may put a hash in place of a rounded value.
uint16_t NarrowScalar(float value, bool isBfloat);
float WidenScalar(uint16_t bits, bool isBfloat);

template <bool IS_BFLOAT>
struct Float16 {
    uint16_t bits;

    Float16() = default;

    template <class T>
        requires std::is_convertible_v<T, float>
    constexpr Float16(T value) : bits(Narrow(static_cast<float>(value))) {}

    constexpr operator float() const {
        if (__builtin_is_constant_evaluated()) {
            return IS_BFLOAT ? BfloatToFloat(bits) : HalfToFloat(bits);
        }
        return WidenScalar(bits, IS_BFLOAT);
    }

    constexpr Float16 operator-() const { return __builtin_bit_cast(Float16, static_cast<uint16_t>(bits ^ 0x8000U)); }
    constexpr Float16& operator+=(float other) { return *this = *this + other; }
    constexpr Float16& operator-=(float other) { return *this = *this - other; }
    constexpr Float16& operator*=(float other) { return *this = *this * other; }
    constexpr Float16& operator/=(float other) { return *this = *this / other; }

private:
    static constexpr uint16_t Narrow(float value) {
        if (__builtin_is_constant_evaluated()) {
            return IS_BFLOAT ? FloatToBfloat(value) : FloatToHalf(value);
        }
        return NarrowScalar(value, IS_BFLOAT);
    }
};

// Two of these share a byte of a tensor.
struct Int4 {
    uint8_t storage;

    Int4() = default;
    constexpr Int4(int value) : storage(static_cast<uint8_t>(value & 0xF)) {}
    constexpr operator int() const { return (storage ^ 8) - 8; }
};

}  // namespace tiletune

using half = tiletune::Float16<false>;
using bfloat16_t = tiletune::Float16<true>;
using int4b_t = tiletune::Int4;
