// Helpers that run on the scalar unit.
#pragma once

#include "api/elementwise.h"

namespace AscendC {

constexpr uint32_t DivCeil(uint32_t a, uint32_t b) { return (a + b - 1) / b; }
constexpr uint32_t ConstCeil(uint32_t a, uint32_t b) { return DivCeil(a, b); }
constexpr uint32_t Ceil(uint32_t a, uint32_t b) { return DivCeil(a, b); }
constexpr uint32_t AlignUp(uint32_t a, uint32_t b) { return DivCeil(a, b) * b; }
constexpr int32_t CeilDivision(int32_t a, int32_t b) { return b == 0 ? 0 : (a + b - 1) / b; }

template <class T>
constexpr float ToFloat(const T& value) {
    return static_cast<float>(value);
}

constexpr bfloat16_t ToBfloat16(float value) { return value; }
constexpr bfloat16_t Cast(const float& value) { return value; }
constexpr float Cast(const bfloat16_t& value) { return value; }

template <class From, class To, RoundMode MODE>
To ScalarCast(From value) {
    To result;
    tiletune::ConvertScalar(&result, tiletune::TypeOf<To>(), &value, tiletune::TypeOf<From>(), MODE);
    return result;
}

template <class From, class To, RoundMode MODE>
To Cast(From value) {
    return ScalarCast<From, To, MODE>(value);
}

template <int BIT>
int64_t GetBitCount(uint64_t value) {
    return __builtin_popcountll(BIT == 1 ? value : ~value);
}

template <int BIT>
int64_t GetSFFValue(uint64_t value) {
    return __builtin_ffsll(static_cast<int64_t>(BIT == 1 ? value : ~value)) - 1;
}

template <int BIT>
int64_t ScalarGetCountOfValue(uint64_t value) {
    return GetBitCount<BIT>(value);
}

template <int BIT>
int64_t ScalarGetSFFValue(uint64_t value) {
    return GetSFFValue<BIT>(value);
}

inline int64_t CountLeadingZero(uint64_t value) { return value == 0 ? 64 : __builtin_clzll(value); }
inline int64_t ScalarCountLeadingZero(uint64_t value) { return CountLeadingZero(value); }
inline int64_t CountBitsCntSameAsSignBit(int64_t value) {
    return value == 0 || value == -1 ? -1 : __builtin_clrsbll(value);
}

template <class T>
T ReadGmByPassDCache(T* address) {
    T value;
    tiletune::ReadGlobal(address, &value, sizeof(T));
    return value;
}

template <class T>
void WriteGmByPassDCache(T* address, T value) {
    tiletune::WriteGlobal(address, &value, sizeof(T));
}

inline void Trap() { tiletune::Abort("the kernel calls Trap"); }

}  // namespace AscendC

extern "C" int printf(const char* format, ...);

// A kernel's debugging output is dropped: a search runs it thousands of times.
namespace AscendC {

using ::printf;

template <class... Arguments>
void PRINTF(const char* /*format*/, Arguments... /*arguments*/) {}

template <class Tensor, class... Arguments>
void DumpTensor(const Tensor& /*tensor*/, Arguments... /*arguments*/) {}

template <class Tensor, class... Arguments>
void DumpAccChkPoint(const Tensor& /*tensor*/, Arguments... /*arguments*/) {}

inline void PrintTimeStamp(uint32_t /*id*/) {}

}  // namespace AscendC
