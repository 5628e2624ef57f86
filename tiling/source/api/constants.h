// In a copy of a host, each named integer constant that can be a variable is read through this.
#pragma once

#include <cstdint>
#include <type_traits>

namespace tiletune {
// Notes that the call read this constant, and gives the value that the call's setting has for it, if any.
int64_t ReadConstant(int number, int64_t own, int64_t least, int64_t most);

// Takes the place of a static_assert, so that values which it forbids are refused.
bool Require(bool holds, const char* message = "");

// A reference, because hosts pass constants to std::min and keep what it returns.
template <int number, typename T>
const T& Constant(T own) {
    constexpr int bits = 8 * static_cast<int>(sizeof(T)) - (std::is_signed_v<T> ? 1 : 0);
    constexpr int64_t most = bits >= 63 ? INT64_MAX : (int64_t{1} << bits % 63) - 1;
    static T value;
    value = static_cast<T>(ReadConstant(number, static_cast<int64_t>(own), std::is_signed_v<T> ? -most - 1 : 0, most));
    return value;
}
}  // namespace tiletune
