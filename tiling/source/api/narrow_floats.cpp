#include "narrow_floats.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace Ops::Base {
bfloat16::bfloat16(float number) {
    uint32_t bits = 0;
    std::memcpy(&bits, &number, sizeof bits);
    value = std::isnan(number) ? 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

bfloat16::operator float() const {
    const uint32_t bits = static_cast<uint32_t>(value) << 16;
    float number = 0;
    std::memcpy(&number, &bits, sizeof number);
    return number;
}

fp16_t::fp16_t(const float& number) {
    constexpr float kLargest = 65504;
    const float size = std::fmin(std::fabs(number), kLargest);
    const int exponent = std::max(std::ilogb(size), -14);
    // A fraction that rounds up to 2 carries into the exponent.
    const int fraction = static_cast<int>(std::nearbyint(std::ldexp(size, 10 - exponent)));
    val = (std::signbit(number) ? 0x8000 : 0) + ((exponent + 14) << 10) + fraction;
}

float fp16_t::toFloat() const {
    const int exponent = val >> 10 & 31;
    const int fraction = (val & 1023) + (exponent == 0 ? 0 : 1024);
    return std::ldexp(static_cast<float>(val >> 15 != 0 ? -fraction : fraction), std::max(exponent, 1) - 25);
}
}  // namespace Ops::Base
