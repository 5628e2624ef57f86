// Conversions between element types, in each of the device's roundings.
#include <algorithm>
#include <cmath>

#include "runtime/arithmetic.h"
#include "runtime/hashing.h"

namespace tiletune {
namespace {

template <class Visit>
void WithInteger(Type type, Visit visit) {
    switch (type) {
        case Type::I8:
            return visit(int8_t{});
        case Type::U8:
            return visit(uint8_t{});
        case Type::I16:
            return visit(int16_t{});
        case Type::U16:
            return visit(uint16_t{});
        case Type::I32:
            return visit(int32_t{});
        case Type::U32:
            return visit(uint32_t{});
        case Type::I64:
        case Type::U64:
            return visit(int64_t{});
        default:
            Refuse("vector arithmetic in float64");
    }
}

std::pair<int64_t, int64_t> RangeOf(Type type) {
    const bool isUnsigned = type == Type::U8 || type == Type::U16 || type == Type::U32;
    const int64_t highest = INT64_MAX >> (64 - BitsOf(type) - (isUnsigned ? 1 : 0));
    return {isUnsigned ? 0 : -highest - 1, highest};
}

float ToWhole(float value, Rounding rounding) {
    // Adding 2^23 rounds the fraction away, to even.
    const float magnitude = std::fabs(value);
    const float nearest = magnitude < 0x1p23F ? std::copysign((magnitude + 0x1p23F) - 0x1p23F, value) : value;
    switch (rounding) {
        case Rounding::CAST_FLOOR:
            return nearest > value ? nearest - 1 : nearest;
        case Rounding::CAST_CEIL:
            return std::copysign(nearest < value ? nearest + 1 : nearest, value);
        case Rounding::CAST_ROUND:
            return magnitude - std::fabs(nearest) == 0.5F ? nearest + std::copysign(1.0F, value) : nearest;
        case Rounding::CAST_TRUNC:
            return std::copysign(std::fabs(nearest) > magnitude ? std::fabs(nearest) - 1 : nearest, value);
        default:
            return nearest;
    }
}

uint32_t Encode(float value, Type type) {
    if (type == Type::F32) {
        return __builtin_bit_cast(uint32_t, value);
    }
    return type == Type::F16 ? FloatToHalf(value) : FloatToBfloat(value);
}

float Decode(uint32_t bits, Type type) {
    if (type == Type::F32) {
        return __builtin_bit_cast(float, bits);
    }
    return type == Type::F16 ? HalfToFloat(bits) : BfloatToFloat(bits);
}

// To a float of `type`. `Exact` holds the value without loss.
template <class Exact>
float ToNeighbour(Exact value, Type type, Rounding rounding) {
    const Exact magnitude = std::fabs(value);
    const uint32_t nearest = Encode(static_cast<float>(magnitude), type);
    const Exact found = Decode(nearest, type);
    const uint32_t below = nearest - (found > magnitude ? 1 : 0);
    uint32_t chosen = nearest;
    if (found == magnitude || std::isnan(value)) {
        chosen = nearest;
    } else if (rounding == Rounding::CAST_FLOOR || rounding == Rounding::CAST_CEIL) {
        chosen = below + ((value < 0) == (rounding == Rounding::CAST_FLOOR) ? 1 : 0);
    } else if (rounding == Rounding::CAST_TRUNC || rounding == Rounding::CAST_ODD) {
        chosen = below | (rounding == Rounding::CAST_ODD ? 1 : 0);
    } else if (rounding == Rounding::CAST_ROUND &&
               Decode(below + 1, type) - magnitude == magnitude - Decode(below, type)) {
        chosen = below + 1;
    }
    return std::signbit(value) ? -Decode(chosen, type) : Decode(chosen, type);
}

void CastFloats(Target target, const float* values, Type from, Rounding rounding, uint32_t count) {
    float floats[CHUNK];
    const bool toWhole = !IsFloat(target.type) || (target.type == from && rounding != Rounding::CAST_NONE);
    const bool narrows = BitsOf(target.type) == 16;
    if (toWhole || (narrows && (rounding > Rounding::CAST_RINT || IsHashing()))) {
        for (uint32_t at = 0; at < count; ++at) {
            if (IsHashing()) {
                floats[at] = toWhole ? HashToInteger(values[at]) : HashNarrowing(values[at], target.type);
            } else {
                floats[at] = toWhole ? ToWhole(values[at], rounding) : ToNeighbour(values[at], target.type, rounding);
            }
        }
        values = floats;
    }
    if (IsFloat(target.type)) {
        PutFloats(target, values, count);
        return;
    }
    int64_t integers[CHUNK];
    const auto [lowest, highest] = RangeOf(target.type);
    for (uint32_t at = 0; at < count; ++at) {
        const float value = std::isnan(values[at]) ? 0 : std::max(values[at], static_cast<float>(lowest));
        integers[at] = value >= static_cast<float>(highest) ? highest : static_cast<int64_t>(value);
    }
    PutIntegers(target, integers, count);
}

void CastIntegers(Target target, int64_t* values, Rounding rounding, float scale, uint32_t count) {
    if (!IsFloat(target.type)) {
        const auto [lowest, highest] = RangeOf(target.type);
        for (uint32_t at = 0; at < count; ++at) {
            values[at] = std::clamp(values[at], lowest, highest);
        }
        PutIntegers(target, values, count);
        return;
    }
    float floats[CHUNK];
    for (uint32_t at = 0; at < count; ++at) {
        floats[at] = rounding <= Rounding::CAST_RINT || scale != 1
                         ? static_cast<float>(values[at]) * scale
                         : ToNeighbour(static_cast<long double>(values[at]), target.type, rounding);
    }
    PutFloats(target, floats, count);
}

}  // namespace

float Rounded(float value, Type type) { return Decode(Encode(value, type), type); }

TILETUNE_WIDE const float* AsFloats(Source source, uint32_t count, float* __restrict buffer) {
    if (source.type == Type::F32) {
        return static_cast<const float*>(source.data);
    }
    if (source.type == Type::F16) {
        for (uint32_t at = 0; at < count; ++at) {
            buffer[at] = HalfToFloat(Peek<uint16_t>(source.data, at));
        }
    } else {
        for (uint32_t at = 0; at < count; ++at) {
            buffer[at] = BfloatToFloat(Peek<uint16_t>(source.data, at));
        }
    }
    return buffer;
}

TILETUNE_WIDE void PutFloats(Target target, const float* values, uint32_t count) {
    if (target.type == Type::F32) {
        memmove(target.data, values, count * sizeof(float));
        return;
    }
    uint16_t narrow[CHUNK];
    if (target.type == Type::F16) {
        for (uint32_t at = 0; at < count; ++at) {
            narrow[at] = FloatToHalf(values[at]);
        }
    } else {
        for (uint32_t at = 0; at < count; ++at) {
            narrow[at] = FloatToBfloat(values[at]);
        }
    }
    memcpy(target.data, narrow, count * sizeof(uint16_t));
}

void AsIntegers(Source source, uint32_t count, int64_t* buffer) {
    if (source.type == Type::I4) {
        for (uint32_t at = 0; at < count; ++at) {
            buffer[at] = Int4(Peek<uint8_t>(source.data, at / 2) >> at % 2 * 4);
        }
        return;
    }
    WithInteger(source.type, [&]<class T>(T) {
        for (uint32_t at = 0; at < count; ++at) {
            buffer[at] = Peek<T>(source.data, at);  // NOLINT(bugprone-signed-char-misuse)
        }
    });
}

void PutIntegers(Target target, const int64_t* values, uint32_t count) {
    if (target.type == Type::I4) {
        for (uint32_t at = 0; at < count; at += 2) {
            Poke<uint8_t>(target.data, at / 2, (values[at] & 0xF) | (at + 1 < count ? values[at + 1] * 16 : 0));
        }
        return;
    }
    WithInteger(target.type, [&]<class T>(T) {
        for (uint32_t at = 0; at < count; ++at) {
            Poke(target.data, at, static_cast<T>(values[at]));
        }
    });
}

void Cast(Target target, Source source, Rounding rounding, float scale, uint64_t count) {
    for (uint64_t done = 0; done < count; done += CHUNK) {
        const auto length = static_cast<uint32_t>(std::min<uint64_t>(CHUNK, count - done));
        if (IsFloat(source.type)) {
            float buffer[CHUNK];
            CastFloats(Skip(target, done), AsFloats(Skip(source, done), length, buffer), source.type, rounding, length);
        } else {
            int64_t buffer[CHUNK];
            AsIntegers(Skip(source, done), length, buffer);
            CastIntegers(Skip(target, done), buffer, rounding, scale, length);
        }
    }
}

void ConvertScalar(void* target, Type to, const void* source, Type from, Rounding rounding) {
    Cast({target, to}, {source, from}, rounding, 1, 1);
}

uint16_t NarrowScalar(float value, bool isBfloat) {
    const Type type = isBfloat ? Type::BF16 : Type::F16;
    return Encode(IsHashing() ? HashNarrowing(value, type) : value, type);
}

float WidenScalar(uint16_t bits, bool isBfloat) { return Decode(bits, isBfloat ? Type::BF16 : Type::F16); }

}  // namespace tiletune
