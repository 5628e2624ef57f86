// What instructions compute, on elements that lie back to back.
#pragma once

#include "runtime/launch.h"

// A hot loop is also compiled for AVX2, which g++ picks when the program starts.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define TILETUNE_WIDE [[gnu::target_clones("avx2", "default")]]
#else
#define TILETUNE_WIDE
#endif

namespace tiletune {

struct Target {
    void* data;
    Type type;
};

struct Source {
    const void* data;  // null for an operand that the operation lacks
    Type type;
};

constexpr uint32_t CHUNK = 256;  // elements that are computed at a time: no fewer than a repeat has

constexpr bool ReadsTarget(Op op) { return op >= Op::MUL_ADD_DST && op <= Op::DST_MUL_ADD_RELU; }

// arithmetic.cpp
void Calculate(Op op, Target target, Source a, Source b, uint64_t count);
float Combine(Op op, float a, float b, Type type);  // one step of a sum, a maximum or a minimum

// conversions.cpp. `count` is at most CHUNK, except in `Cast`.
void Cast(Target target, Source source, Rounding rounding, float scale, uint64_t count);
const float* AsFloats(Source source, uint32_t count, float* buffer);
void AsIntegers(Source source, uint32_t count, int64_t* buffer);
void PutFloats(Target target, const float* values, uint32_t count);
void PutIntegers(Target target, const int64_t* values, uint32_t count);
float Rounded(float value, Type type);

template <class T>
T Peek(const void* data, uint64_t index = 0) {
    T value;
    memcpy(&value, static_cast<const uint8_t*>(data) + index * sizeof(T), sizeof(T));
    return value;
}

template <class T>
void Poke(void* data, uint64_t index, T value) {
    memcpy(static_cast<uint8_t*>(data) + index * sizeof(T), &value, sizeof(T));
}

inline Source Skip(Source source, uint64_t count) {
    const auto* data = static_cast<const uint8_t*>(source.data);
    return {data == nullptr ? nullptr : data + count * BitsOf(source.type) / 8, source.type};
}

inline Target Skip(Target target, uint64_t count) {
    return {static_cast<uint8_t*>(target.data) + count * BitsOf(target.type) / 8, target.type};
}

}  // namespace tiletune
