// 16-bit floats, with which a host rounds an attribute to the type of its kernel.
#pragma once

#include <cstdint>

namespace Ops::Base {
struct bfloat16 {
    uint16_t value = 0;

    bfloat16() = default;
    bfloat16(float number);
    operator float() const;
};

struct fp16_t {
    uint16_t val = 0;

    fp16_t() = default;
    fp16_t(const uint16_t& bits) : val(bits) {}
    fp16_t(const float& number);  // as in the toolkit, what is too large becomes the largest number
    fp16_t(const double& number) : fp16_t(static_cast<float>(number)) {}
    fp16_t(const int32_t& number) : fp16_t(static_cast<float>(number)) {}
    fp16_t& operator=(const fp16_t& other) = default;
    template <typename Number>
    fp16_t& operator=(const Number& number) {
        return *this = fp16_t(static_cast<float>(number));
    }
    float toFloat() const;
    operator float() const { return toFloat(); }
};
}  // namespace Ops::Base
